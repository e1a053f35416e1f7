"""Spark loses nothing on a branch, main sees none of it, and a merge brings all of it."""

import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from jvm import connect, tables
from jvm.spark import local_settings, runtime_jar
from jvm.tables import FLAVOURS, MERGE_ON_READ, POSITION_DELETES, SEED, compact, insert


@pytest.fixture
def dev(main, fork):
    """A branch of a lake whose db.t holds SEED."""
    tables.create(main)
    insert(main, *SEED)
    return fork()


def test_the_printed_command_starts_a_working_shell(lake, dev, tmp_path):
    shell, *flags = connect.spark_command(lake.server, dev.ref)
    local = [f"--conf={key}={value}" for key, value in local_settings(tmp_path).items()]
    script = "INSERT INTO db.t VALUES (5, 'a', 'new'); SELECT 'rows', count(*) FROM db.t"
    scripts = Path(sys.executable).parent

    done = subprocess.run(
        [scripts / shell, *flags, *local, "--jars", runtime_jar(), "-e", script],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
    )

    assert "rows\t5" in done.stdout, done.stderr
    assert dev.rows() == [*SEED, (5, "a", "new")]


def test_create_as_select_and_insert(lake, main, dev):
    dev.sql("CREATE NAMESPACE db.marts")
    dev.sql("CREATE TABLE db.marts.a USING iceberg PARTITIONED BY (p) AS SELECT * FROM db.t WHERE p = 'a'")
    dev.sql("INSERT INTO db.marts.a VALUES (5, 'a', 'new')")
    assert main.sql("SHOW NAMESPACES IN db") == []

    lake.merge(dev.ref)

    assert main.sql("SHOW NAMESPACES IN db") == [("db.marts",)]
    assert main.rows("db.marts.a") == [*SEED[:2], (5, "a", "new")]


def test_create_or_replace_keeps_no_old_row(lake, main, dev):
    dev.sql("CREATE OR REPLACE TABLE db.t (n bigint) USING iceberg")
    dev.sql("INSERT INTO db.t VALUES (7), (8)")
    assert dev.rows() == [(7,), (8,)]
    dev.sql("CREATE OR REPLACE TABLE db.t USING iceberg AS SELECT n + 1 AS m FROM db.t")
    assert (dev.rows(), main.rows()) == ([(8,), (9,)], SEED)

    outcome = lake.merge(dev.ref)

    assert main.rows() == [(8,), (9,)]
    assert "table-replaced" in [warning["code"] for warning in outcome["warnings"]]


@pytest.mark.parametrize(("version", "mode"), FLAVOURS)
def test_merge_into_update_and_delete(lake, main, fork, version, mode):
    tables.create(main, version, mode)
    insert(main, *SEED)
    dev = fork()

    dev.sql("DELETE FROM db.t WHERE id = 1")
    dev.sql("UPDATE db.t SET v = 'updated' WHERE id = 3")
    dev.sql(
        "MERGE INTO db.t t USING (VALUES (4, 'b', 'merged'), (5, 'c', 'new') AS s(id, p, v)) s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )

    expected = [(2, "a", "old"), (3, "b", "updated"), (4, "b", "merged"), (5, "c", "new")]
    assert (dev.rows(), main.rows()) == (expected, SEED)
    deletes = [(POSITION_DELETES, "PUFFIN" if version == 3 else "PARQUET")] if mode == MERGE_ON_READ else []
    assert dev.sql("SELECT DISTINCT content, file_format FROM db.t.delete_files") == deletes
    lake.merge(dev.ref)
    assert main.rows() == expected


def test_schema_and_partition_evolution(lake, main, dev):
    dev.sql("ALTER TABLE db.t ADD COLUMN at timestamp")
    dev.sql("ALTER TABLE db.t ALTER COLUMN id TYPE bigint")
    dev.sql("ALTER TABLE db.t RENAME COLUMN v TO label")
    dev.sql("ALTER TABLE db.t REPLACE PARTITION FIELD p WITH days(at)")
    dev.sql("ALTER TABLE db.t WRITE ORDERED BY id")
    dev.sql("INSERT INTO db.t VALUES (5000000000, 'c', 'new', timestamp '2025-05-19 06:00:00')")
    insert(main, (5, "a", "main"))

    lake.merge(dev.ref)

    assert main.sql("SELECT id, label, year(at) FROM db.t WHERE id > 3 ORDER BY id") == [
        (4, "old", None),
        (5, "main", None),
        (5000000000, "new", 2025),
    ]
    assert main.sql("SELECT id FROM db.t WHERE at >= timestamp '2025-05-19'") == [(5000000000,)]
    assert main.sql("SELECT spec_id, count(*) FROM db.t.files GROUP BY 1 ORDER BY 1") == [(0, 3), (1, 1)]
    main.sql("ALTER TABLE db.t DROP COLUMN label")
    assert main.sql("SELECT * FROM db.t WHERE id = 5") == [(5, "a", None)]


def test_views_branch_and_merge(lake, main, dev):
    dev.sql("CREATE VIEW db.keys AS SELECT id FROM db.t WHERE p = 'a'")
    dev.sql("CREATE OR REPLACE VIEW db.keys AS SELECT id FROM db.t WHERE p = 'b'")
    dev.sql("ALTER VIEW db.keys SET TBLPROPERTIES ('team' = 'sales')")
    dev.sql("ALTER VIEW db.keys RENAME TO db.b_keys")
    insert(main, (5, "b", "main"))
    assert main.sql("SHOW VIEWS IN db") == []

    lake.merge(dev.ref)

    assert main.rows("db.b_keys") == [(3,), (4,), (5,)]
    assert ("team", "sales") in main.sql("SHOW TBLPROPERTIES db.b_keys")
    main.sql("DROP VIEW db.b_keys")
    assert main.sql("SHOW VIEWS IN db") == []
    assert dev.rows("db.b_keys") == [(3,), (4,)]


def test_time_travel_and_metadata_tables(lake, dev):
    insert(dev, (5, "a", "new"))
    insert(dev, (6, "c", "new"))
    first, second, _ = lake.snapshots(dev.ref)
    dev.sql(f"ALTER TABLE db.t CREATE TAG first AS OF VERSION {first['snapshot-id']}")
    then = datetime.fromtimestamp(second["timestamp-ms"] / 1000, UTC)

    assert dev.rows(f"db.t VERSION AS OF {first['snapshot-id']}") == SEED
    assert dev.rows("db.t VERSION AS OF 'first'") == SEED
    assert dev.rows(f"db.t TIMESTAMP AS OF '{then}'") == [*SEED, (5, "a", "new")]
    sizes = {"snapshots": 3, "history": 3, "files": 4, "manifests": 3, "partitions": 3, "refs": 2, "all_data_files": 4}
    assert {name: dev.sql(f"SELECT count(*) FROM db.t.{name}")[0][0] for name in sizes} == sizes
    assert dev.sql("SELECT count(DISTINCT latest_snapshot_id) FROM db.t.metadata_log_entries") == [(3,)]

    dev.sql(f"CALL system.rollback_to_snapshot('db.t', {first['snapshot-id']})")
    assert dev.rows() == SEED


def test_table_level_branch_is_published(lake, main, dev):
    dev.sql("ALTER TABLE db.t CREATE BRANCH audit")
    dev.sql("INSERT INTO db.t.branch_audit VALUES (5, 'a', 'new')")
    lake.merge(dev.ref)
    assert main.rows() == SEED

    main.sql("CALL system.fast_forward('db.t', 'main', 'audit')")

    assert main.rows() == [*SEED, (5, "a", "new")]


def test_rewrite_data_files(main, dev):
    insert(dev, (5, "a", "new"))

    assert compact(dev) == 3

    assert dev.sql("SELECT count(*) FROM db.t.files") == [(2,)]
    assert (dev.rows(), main.rows()) == ([*SEED, (5, "a", "new")], SEED)


def test_v3_appends_advance_the_next_row_id(lake, main):
    tables.create(main, version=3)
    insert(main, *SEED)
    assert lake.metadata("main")["next-row-id"] == 4
    insert(main, (5, "a", "new"))
    assert lake.metadata("main")["next-row-id"] == 5
    assert sorted(tables.row_ids(main).values()) == [0, 1, 2, 3, 4]


def test_a_renamed_table_and_its_successor_share_nothing(lake, main, dev):
    dev.sql("ALTER TABLE db.t RENAME TO db.b")
    tables.create(dev)
    insert(dev, (5, "a", "new"))
    assert lake.metadata(dev.ref, "t")["location"] != lake.metadata(dev.ref, "b")["location"]

    dev.sql("ALTER TABLE db.b SET TBLPROPERTIES ('gc.enabled' = 'false')")
    dev.sql("DROP TABLE db.b")

    assert (dev.rows(), main.rows()) == ([(5, "a", "new")], SEED)


@pytest.mark.parametrize("name", ["a b", "a/b", "a+b", "größe"])
def test_awkward_names(lake, main, fork, name):
    dev = fork()
    dev.sql(f"CREATE NAMESPACE `{name}`")
    dev.sql(f"CREATE TABLE `{name}`.`{name}` USING iceberg AS SELECT 1 AS n")
    lake.merge(dev.ref)
    assert main.rows(f"`{name}`.`{name}`") == [(1,)]


def test_namespace_at_ref_reads_lists_and_writes(lake, main, dev):
    lake.tag("v1.0")
    main.sql("INSERT INTO `db@etl/log`.t VALUES (5, 'a', 'new')")
    main.sql("CREATE TABLE `db@etl/log`.copy USING iceberg AS SELECT * FROM db.t")

    assert main.sql("SELECT * FROM `db@etl/log`.t EXCEPT SELECT * FROM db.t") == [(5, "a", "new")]
    assert sorted(name for _, name, _ in main.sql("SHOW TABLES IN `db@etl/log`")) == ["copy", "t"]
    assert [name for _, name, _ in main.sql("SHOW TABLES IN db")] == ["t"]
    assert main.sql("SELECT count(*) FROM `db@etl/log`.t.snapshots") == [(2,)]
    assert dev.rows("db.copy") == SEED
    for ref in ["main", "v1.0", "etl/log^2", f"@{lake.head('main')[:8]}"]:
        assert dev.rows(f"`db@{ref}`.t") == SEED


def test_a_merged_view_reads_the_target_unless_it_names_a_fixed_ref(lake, main, dev):
    lake.tag("v1.0")
    dev.sql("CREATE VIEW db.pinned AS SELECT * FROM `db@v1.0`.t")
    dev.sql("CREATE VIEW db.plain AS SELECT * FROM db.t")
    dev.sql("CREATE VIEW db.named AS SELECT * FROM `db@etl/log`.t WHERE v != 'it\\'s `db@other`.t'")
    main.sql("USE `db@etl/log`")
    main.sql("CREATE VIEW bare AS SELECT * FROM t")

    outcome = lake.merge(dev.ref)
    insert(dev, (5, "a", "dev"))
    insert(main, (6, "a", "main"))

    assert [warning["code"] for warning in outcome["warnings"]] == ["view-names-ref"]
    assert main.rows("db.pinned") == SEED
    for view in ("plain", "named", "bare"):
        assert main.rows(f"db.{view}") == [*SEED, (6, "a", "main")], view


def test_a_tag_takes_no_write(spark, lake, dev):
    lake.tag("v1.0")
    tag = spark.at(lake.server, "v1.0")

    with pytest.raises(Exception, match="Forbidden"):
        insert(tag, (5, "a", "new"))

    assert tag.rows() == SEED
