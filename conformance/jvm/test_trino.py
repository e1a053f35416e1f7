"""Trino loses nothing on a branch, main sees none of it, and a merge brings all of it."""

from datetime import UTC, datetime

import pytest
from trino.exceptions import TrinoQueryError

from jvm.lake import Lake
from jvm.tables import SEED, values
from rig.server import Server


@pytest.fixture
def main(trino, lake):
    catalog = trino.at(lake.server, "main")
    catalog.sql(f"CREATE TABLE db.t (id, p, v) WITH (partitioning = ARRAY['p']) AS {values(SEED)}")
    return catalog


@pytest.fixture
def dev(trino, lake, main):
    lake.branch("etl/log")
    return trino.at(lake.server, "etl/log")


def test_create_as_select_and_insert(lake, main, dev):
    dev.sql("CREATE SCHEMA marts")
    dev.sql("CREATE TABLE marts.a AS SELECT * FROM db.t WHERE p = 'a'")
    dev.sql("CREATE TABLE marts.empty (n bigint)")
    dev.sql("INSERT INTO marts.a VALUES (5, 'a', 'new')")
    dev.sql("ALTER TABLE marts.a RENAME TO marts.b")
    assert ("marts",) not in main.sql("SHOW SCHEMAS")

    lake.merge("etl/log")

    assert main.sql("SHOW TABLES IN marts") == [("b",), ("empty",)]
    assert main.rows("marts.b") == [*SEED[:2], (5, "a", "new")]


def test_create_or_replace_keeps_no_old_row(lake, main, dev):
    dev.sql("CREATE OR REPLACE TABLE db.t (n bigint, p varchar)")
    dev.sql("INSERT INTO db.t VALUES (7, 'a'), (8, 'b')")
    assert dev.rows() == [(7, "a"), (8, "b")]
    dev.sql("CREATE OR REPLACE TABLE db.t AS SELECT n + 1 AS m, p FROM db.t")
    assert (dev.rows(), main.rows()) == ([(8, "a"), (9, "b")], SEED)

    lake.merge("etl/log")

    assert main.rows() == [(8, "a"), (9, "b")]


def test_trino_cannot_write_a_table_replaced_without_its_partition_column(dev):
    """A replace keeps the old spec, as the format asks, and Trino's Iceberg library then cannot type it."""
    dev.sql("CREATE OR REPLACE TABLE db.t (n bigint)")

    with pytest.raises(TrinoQueryError, match="Type cannot be null") as failure:
        dev.sql("INSERT INTO db.t VALUES 7, 8")

    assert "PartitionSpec.partitionType" in str(failure.value.failure_info)


def test_merge_into_update_and_delete(lake, main, dev):
    dev.sql("DELETE FROM db.t WHERE id = 1")
    dev.sql("UPDATE db.t SET v = 'updated' WHERE id = 3")
    dev.sql(
        "MERGE INTO db.t t USING (VALUES (4, 'b', 'merged'), (5, 'c', 'new')) s (id, p, v) ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.p, s.v)"
    )
    expected = [(2, "a", "old"), (3, "b", "updated"), (4, "b", "merged"), (5, "c", "new")]
    assert (dev.rows(), main.rows()) == (expected, SEED)
    main.sql("INSERT INTO db.t VALUES (6, 'd', 'main')")

    lake.merge("etl/log", granularity="partition")

    assert main.rows() == [*expected, (6, "d", "main")]


def test_union_after_optimize_and_analyze(lake, main, dev):
    dev.sql("INSERT INTO db.t VALUES (5, 'a', 'dev')")
    dev.sql("ANALYZE db.t")
    main.sql("INSERT INTO db.t VALUES (6, 'a', 'main')")
    main.sql("ALTER TABLE db.t EXECUTE optimize")
    assert main.sql('SELECT count(*) FROM db."t$files"') == [(2,)]
    before = lake.snapshot_id("main")

    lake.merge("etl/log")

    assert main.rows() == [*SEED, (5, "a", "dev"), (6, "a", "main")]
    changes = f"TABLE(system.table_changes('db', 't', {before}, {lake.snapshot_id('main')}))"
    assert main.sql(f"SELECT id, _change_type FROM {changes}") == [(5, "insert")]
    assert main.sql("SHOW STATS FOR db.t")[-1][4] == 6


def test_schema_and_partition_evolution(lake, main, dev):
    dev.sql("ALTER TABLE db.t ADD COLUMN n integer")
    dev.sql("ALTER TABLE db.t ALTER COLUMN id SET DATA TYPE bigint")
    dev.sql("ALTER TABLE db.t RENAME COLUMN v TO label")
    dev.sql("ALTER TABLE db.t SET PROPERTIES partitioning = ARRAY['p', 'bucket(n, 2)']")
    dev.sql("INSERT INTO db.t VALUES (5000000000, 'c', 'new', 7)")
    main.sql("INSERT INTO db.t VALUES (5, 'a', 'main')")

    lake.merge("etl/log")

    merged = main.sql("SELECT id, label, n FROM db.t WHERE id > 3 ORDER BY id")
    assert merged == [(4, "old", None), (5, "main", None), (5000000000, "new", 7)]
    assert main.sql("SELECT id FROM db.t WHERE n = 7") == [(5000000000,)]


def test_views_branch_and_merge(lake, main, dev):
    main.sql("""CREATE VIEW "db@etl/log".keys AS SELECT id FROM db.t WHERE p = 'a'""")
    main.sql("""CREATE OR REPLACE VIEW "db@etl/log".keys AS SELECT id FROM db.t WHERE p = 'b'""")
    dev.sql("ALTER VIEW db.keys RENAME TO db.b_keys")
    main.sql("INSERT INTO db.t VALUES (5, 'b', 'main')")
    assert main.sql("SHOW TABLES IN db") == [("t",)]

    lake.merge("etl/log")

    assert main.rows("db.b_keys") == [(3,), (4,), (5,)]
    main.sql("DROP VIEW db.b_keys")
    assert sorted(dev.sql("SHOW TABLES IN db")) == [("b_keys",), ("t",)]


def test_a_merged_view_reads_the_tables_of_the_target(lake, main):
    lake.branch("ETL/v1.0")
    schema = '"db@ETL/v1.0"'
    main.sql(f"USE {schema}")
    main.sql("CREATE VIEW bare AS SELECT * FROM t")
    main.sql("USE db")
    for text in ("first", f"{schema}.t"):
        main.sql(f"CREATE OR REPLACE VIEW {schema}.named AS SELECT count(*) AS n, '{text}' AS text FROM {schema}.t")
        lake.merge("ETL/v1.0")
    lake.delete_branch("ETL/v1.0")
    main.sql("INSERT INTO db.t VALUES (5, 'b', 'main')")

    assert main.rows("db.bare") == [*SEED, (5, "b", "main")]
    assert main.rows("db.named") == [(5, f"{schema}.t")]


def test_a_view_through_the_catalog_of_a_branch_is_refused_until_replaced(lake, main, dev):
    dev.sql("CREATE VIEW db.all_rows AS SELECT * FROM db.t")

    refusal = lake.server.cli("merge", "etl/log", "--into", "main", expect=3).stderr
    assert f"reads etl/log through Trino's catalog \"{dev.name}\". Replace it from main's catalog" in refusal
    main.sql('CREATE OR REPLACE VIEW "db@etl/log".all_rows AS SELECT * FROM db.t')
    lake.merge("etl/log")
    dev.sql("INSERT INTO db.t VALUES (5, 'b', 'dev')")

    assert main.rows("db.all_rows") == SEED


def test_a_merged_view_reads_through_the_catalog_that_the_server_was_given(trino, tmp_path):
    with Server(tmp_path, "--trino-catalog", "main=published") as server:
        lake, main = Lake(server), trino.at(server, "main", name="published")
        main.sql("CREATE SCHEMA db")
        main.sql("CREATE TABLE db.t AS SELECT 1 AS n")
        lake.branch("dev")
        dev = trino.at(server, "dev")
        dev.sql(f"CREATE VIEW db.v AS SELECT * FROM db.t UNION ALL SELECT * FROM {dev.name}.db.t")
        lake.merge("dev")
        dev.sql("INSERT INTO db.t VALUES 2")

        assert (main.rows("db.v"), dev.rows("db.v")) == ([(1,), (1,)], [(1,), (1,), (2,), (2,)])


def test_nested_namespaces(lake, main, dev):
    dev.sql('CREATE SCHEMA "db.marts"')
    dev.sql('CREATE TABLE "db.marts".t AS SELECT * FROM db.t')

    assert lake.server.catalog("etl/log").list_tables("db.marts") == [("db", "marts", "t")]
    assert main.rows('"db.marts@etl/log".t') == SEED


def test_time_travel_and_metadata_tables(lake, dev):
    dev.sql("INSERT INTO db.t VALUES (5, 'c', 'new')")
    first, _ = lake.snapshots("etl/log")
    then = datetime.fromtimestamp(first["timestamp-ms"] / 1000, UTC)

    assert dev.rows(f"db.t FOR VERSION AS OF {first['snapshot-id']}") == SEED
    assert dev.rows(f"db.t FOR TIMESTAMP AS OF from_iso8601_timestamp('{then.isoformat()}')") == SEED
    sizes = {"snapshots": 2, "history": 2, "files": 3, "manifests": 2, "partitions": 3, "refs": 1}
    assert {name: dev.sql(f'SELECT count(*) FROM db."t${name}"')[0][0] for name in sizes} == sizes


def test_namespace_at_ref_reads_lists_and_writes(lake, main, dev):
    lake.tag("V1.0")
    main.sql("""INSERT INTO "db@etl/log".t VALUES (5, 'a', 'new')""")
    main.sql('CREATE TABLE "db@etl/log".copy AS SELECT * FROM db.t')

    assert main.sql('SELECT * FROM "db@etl/log".t EXCEPT SELECT * FROM db.t') == [(5, "a", "new")]
    assert main.sql('SHOW TABLES IN "db@etl/log"') == [("copy",), ("t",)]
    assert main.sql("SHOW TABLES IN db") == [("t",)]
    assert dev.rows("db.copy") == SEED
    now = f"main*{datetime.now(UTC).isoformat()}"
    for ref in ["V1.0", "main", now, f"@{lake.head('main')[:8]}"]:
        assert dev.rows(f'"db@{ref}".t') == SEED
    with pytest.raises(TrinoQueryError, match="read-only, since it is a tag"):
        main.sql("""INSERT INTO "db@V1.0".t VALUES (6, 'a', 'new')""")
    assert main.rows('"db@V1.0".t') == SEED
