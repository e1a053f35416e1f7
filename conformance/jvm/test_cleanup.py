"""Spark and Trino see one branch. Nothing that they clean up there may break another ref."""

import os

import pytest

from jvm import tables
from jvm.tables import SEED, insert

EXPIRE = "CALL system.expire_snapshots(table => 'db.t', older_than => timestamp '2999-01-01')"
NO_RETENTION = {"iceberg.expire-snapshots.min-retention": "0s", "iceberg.remove-orphan-files.min-retention": "0s"}
ROWS = {"v1": SEED, "main": [*SEED, (5, "a", "main")], "other": [*SEED, (6, "a", "other")]}


@pytest.fixture
def dev(lake, main, fork):
    """A branch that no longer needs any file of the refs in ROWS, and has never heard of some."""
    tables.create(main)
    insert(main, *SEED)
    lake.tag("v1")
    dev, other = fork(), fork("other")
    insert(main, ROWS["main"][-1])
    insert(other, ROWS["other"][-1])
    dev.sql("INSERT OVERWRITE db.t VALUES (7, 'a', 'dev')")
    return dev


def files(lake):
    return {path for path in lake.server.data_dir.rglob("[!.]*") if path.suffix in {".json", ".avro", ".parquet"}}


@pytest.fixture
def assert_unharmed(lake, main, dev):
    before = files(lake)
    # Orphan removal spares young files, which would hide what it does to old ones.
    for path in before:
        os.utime(path, (0, 0))

    def check():
        assert before <= files(lake)
        assert {ref: main.rows(f"`db@{ref}`.t") for ref in ROWS} == ROWS

    return check


@pytest.mark.parametrize("statement", [EXPIRE, "CALL system.remove_orphan_files('db.t')", "DROP TABLE db.t PURGE"])
def test_spark_refuses_by_default(dev, assert_unharmed, statement):
    with pytest.raises(Exception, match="GC is disabled"):
        dev.sql(statement)
    assert_unharmed()


def test_the_catalog_refuses_to_enable_gc(dev, assert_unharmed):
    with pytest.raises(Exception, match="icefork expire-snapshots"):
        dev.sql("ALTER TABLE db.t SET TBLPROPERTIES ('gc.enabled' = 'true')")
    with pytest.raises(Exception, match="GC is disabled"):
        dev.sql(EXPIRE)
    assert_unharmed()


def test_spark_drop(dev, assert_unharmed):
    dev.sql("DROP TABLE db.t")
    assert dev.sql("SHOW TABLES IN db") == []
    assert_unharmed()


def test_spark_delete_after_commit(dev, assert_unharmed):
    dev.sql(
        "ALTER TABLE db.t SET TBLPROPERTIES ('write.metadata.delete-after-commit.enabled' = 'true', "
        "'write.metadata.previous-versions-max' = '1')"
    )
    insert(dev, (8, "a", "dev"))
    assert_unharmed()


def test_spark_cannot_expire_a_table_that_was_created_with_gc_enabled(main):
    main.sql("CREATE TABLE db.t USING iceberg TBLPROPERTIES ('gc.enabled' = 'true') AS SELECT 1 AS n")
    with pytest.raises(Exception, match="GC is disabled"):
        main.sql(EXPIRE)


def test_trino_orphan_removal(lake, trino, dev, assert_unharmed):
    branch = trino.at(lake.server, dev.ref, NO_RETENTION)
    branch.sql("ALTER TABLE db.t EXECUTE remove_orphan_files(retention_threshold => '0s')")
    assert_unharmed()


def test_trino_orphan_removal_on_a_table_that_trino_created(lake, trino):
    main = trino.at(lake.server, "main", NO_RETENTION)
    main.sql("CREATE TABLE db.t AS SELECT 1 AS n")
    lake.branch("etl/log")
    main.sql('INSERT INTO "db@etl/log".t VALUES 2')
    before = files(lake)
    for path in before:
        os.utime(path, (0, 0))

    main.sql("ALTER TABLE db.t EXECUTE remove_orphan_files(retention_threshold => '0s')")

    assert before <= files(lake)
    assert main.rows('"db@etl/log".t') == [(1,), (2,)]


def test_trino_orphan_removal_on_a_registered_table_with_files_in_its_location(lake, trino, main):
    folder = f"file://{lake.server.data_dir}/warehouse/plain"
    main.sql(
        f"CREATE TABLE db.old USING iceberg LOCATION '{folder}' TBLPROPERTIES ('write.data.path' = '{folder}/data', "
        f"'write.metadata.path' = '{folder}/metadata') AS SELECT 1 AS n"
    )
    old = lake.server.api("POST", "/v1/namespaces/db/tables/old/unregister")
    lake.server.api("POST", "/v1/namespaces/db/register", {"name": "t", "metadata-location": old["metadata-location"]})
    lake.branch("dev")
    in_trino = trino.at(lake.server, "main", NO_RETENTION)
    in_trino.sql('INSERT INTO "db@dev".t VALUES 2')
    before = files(lake)
    for path in before:
        os.utime(path, (0, 0))

    in_trino.sql("ALTER TABLE db.t EXECUTE remove_orphan_files(retention_threshold => '0s')")

    assert before <= files(lake)
    assert in_trino.rows('"db@dev".t') == [(1,), (2,)]


def test_trino_expiry_is_refused(lake, trino, dev, assert_unharmed):
    branch = trino.at(lake.server, dev.ref, NO_RETENTION)
    with pytest.raises(Exception, match="GC is disabled"):
        branch.sql("ALTER TABLE db.t EXECUTE expire_snapshots(retention_threshold => '0s')")
    assert_unharmed()


def test_trino_drop(lake, trino, dev, assert_unharmed):
    branch = trino.at(lake.server, dev.ref)
    branch.sql("DROP TABLE db.t")
    assert branch.sql("SHOW TABLES IN db") == []
    branch.sql("DROP SCHEMA db")
    assert_unharmed()
