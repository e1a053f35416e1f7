"""After a merge, every engine reads the same rows on main."""

import pytest
from trino.exceptions import TrinoQueryError

from jvm import tables
from jvm.tables import MERGE_ON_READ, SEED, insert
from rig import duck


def pyiceberg_rows(lake):
    return sorted(tuple(row.values()) for row in lake.server.catalog().load_table("db.t").scan().to_arrow().to_pylist())


def duckdb_rows(lake):
    with duck.connect(lake.server, "main") as connection:
        return sorted(connection.sql("SELECT * FROM icefork.db.t").fetchall())


def test_four_engines_write_on_four_branches(lake, main, fork, trino):
    tables.create(main, 2, MERGE_ON_READ)
    insert(main, *SEED)
    for branch in ("trino", "pyiceberg", "duckdb"):
        lake.branch(branch)
    fork("spark").sql("UPDATE db.t SET v = 'spark' WHERE id = 1")
    trino.at(lake.server, "trino").sql("UPDATE db.t SET v = 'trino' WHERE id = 3")
    tables.insert_with_pyiceberg(lake.server, "pyiceberg", (5, "c", "pyiceberg"))
    with duck.connect(lake.server, "duckdb") as connection:
        connection.sql("INSERT INTO icefork.db.t VALUES (6, 'c', 'duckdb')")
    insert(main, (7, "c", "main"))

    for branch in ("spark", "trino", "pyiceberg", "duckdb"):
        lake.merge(branch, granularity="partition")

    expected = [(1, "a", "spark"), SEED[1], (3, "b", "trino"), SEED[3]]
    expected += [(5, "c", "pyiceberg"), (6, "c", "duckdb"), (7, "c", "main")]
    assert main.rows() == expected
    assert trino.at(lake.server, "main").rows() == expected
    assert pyiceberg_rows(lake) == expected
    assert duckdb_rows(lake) == expected


def test_deletion_vectors(lake, main, fork, trino):
    tables.create(main, 3, MERGE_ON_READ)
    insert(main, *SEED)
    fork("dev").sql("DELETE FROM db.t WHERE id = 1")
    main.sql("DELETE FROM db.t WHERE id = 3")

    lake.merge("dev", granularity="partition")

    assert main.rows() == pyiceberg_rows(lake) == duckdb_rows(lake) == [SEED[1], SEED[3]]
    with pytest.raises(TrinoQueryError, match="Unexpected PUFFIN file format"):
        trino.at(lake.server, "main").rows()


def test_equality_deletes(lake, main, fork, trino):
    tables.create(main)
    insert(main, *SEED)
    fork("dev").upsert(1, "a", "dev")
    main.upsert(3, "b", None)

    lake.merge("dev", granularity="partition")

    expected = [(1, "a", "dev"), SEED[1], SEED[3]]
    assert main.rows() == trino.at(lake.server, "main").rows() == duckdb_rows(lake) == expected
    with pytest.raises(ValueError, match="equality deletes"):
        pyiceberg_rows(lake)


def test_duckdb_reads_deletion_vectors_that_share_a_file(lake, main):
    main.sql(
        "CREATE TABLE db.t (id bigint, part bigint) USING iceberg PARTITIONED BY (part) "
        "TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read')"
    )
    main.sql("INSERT INTO db.t SELECT id, id DIV 50000 FROM range(200000)")
    main.sql("DELETE FROM db.t WHERE id % 11 = 0 OR id BETWEEN 100 AND 20000")
    assert main.sql("SELECT count(*) > count(DISTINCT file_path) FROM db.t.delete_files") == [(True,)]
    with duck.connect(lake.server, "main") as connection:
        for _ in range(3):
            shown = connection.sql("SELECT id FROM icefork.db.t ORDER BY id").fetchall()
            assert shown == [(id,) for id in range(200000) if id % 11 and not 100 <= id <= 20000]
