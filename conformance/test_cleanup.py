"""PyIceberg sees one branch. Nothing that it cleans up there may break another ref."""

from datetime import UTC, datetime, timedelta

import pytest
from pyiceberg.exceptions import RESTError

from rig import lake, numbers, snapshots

ORDERS = "sales.orders"
DELETE_AFTER_COMMIT = {
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "1",
}


@pytest.fixture
def server(server):
    """The tag v1 holds row 1. The branches main and etl hold rows 1 and 2, in the same files."""
    numbers.create(server, "main", ORDERS, 1)
    lake.tag(server, "v1")
    numbers.append(server, "main", ORDERS, 2)
    lake.branch(server, "etl")
    return server


def files(server):
    return {path for path in server.data_dir.rglob("*") if path.suffix in {".json", ".avro", ".parquet"}}


def assert_other_refs_read_whole(server):
    """Reads through a new server too, since a cache could hide a deleted metadata file."""
    for _ in range(2):
        assert numbers.read(server, "v1", ORDERS) == [1]
        history = snapshots.history(server.catalog().load_table(ORDERS))
        assert [numbers.read(server, "main", ORDERS, snapshot) for snapshot in history] == [[1], [1, 2]]
        server.restart()


def set_properties(table, properties):
    table.transaction().set_properties(properties).commit_transaction()


def expire_all_but_current(table):
    table.maintenance.expire_snapshots().older_than(datetime.now(UTC) + timedelta(days=1)).commit()


def test_delete_after_commit_deletes_no_metadata_file(server):
    shared = files(server)
    table = server.catalog("etl").load_table(ORDERS)
    set_properties(table, DELETE_AFTER_COMMIT)
    for id in [3, 4, 5]:
        table.append(numbers.rows(id))

    assert numbers.read(server, "etl", ORDERS) == [1, 2, 3, 4, 5]
    assert shared <= files(server)
    assert_other_refs_read_whole(server)


def test_delete_after_commit_is_harmless_when_set_at_creation(server):
    table = server.catalog().create_table("sales.refunds", numbers.SCHEMA, properties=DELETE_AFTER_COMMIT)
    table.append(numbers.rows(1))
    lake.tag(server, "v2")
    shared = files(server)
    for id in [2, 3, 4]:
        table.append(numbers.rows(id))

    assert shared <= files(server)
    assert numbers.read(server, "v2", "sales.refunds") == [1]


def test_expiry_shortens_the_history_of_one_branch_only(server):
    table = server.catalog("etl").load_table(ORDERS)
    table.overwrite(numbers.rows(3))

    expire_all_but_current(table)

    assert len(server.catalog("etl").load_table(ORDERS).snapshots()) == 1
    assert numbers.read(server, "etl", ORDERS) == [3]
    assert_other_refs_read_whole(server)


def test_expiry_on_both_sides_does_not_block_a_union(server):
    for ref, id in [("etl", 3), ("main", 4)]:
        table = server.catalog(ref).load_table(ORDERS)
        table.append(numbers.rows(id))
        expire_all_but_current(table)
        assert len(table.snapshots()) == 1

    lake.merge(server, "etl")

    assert numbers.read(server, "main", ORDERS) == [1, 2, 3, 4]


def test_purge_removes_the_table_from_one_branch_only(server):
    server.catalog("etl").purge_table(ORDERS)

    assert not server.catalog("etl").table_exists(ORDERS)
    assert_other_refs_read_whole(server)


def test_gc_cannot_be_enabled(server):
    table = server.catalog("etl").load_table(ORDERS)
    before = lake.head(server, "etl")

    with pytest.raises(RESTError, match=r"gc\.enabled"):
        set_properties(table, {"gc.enabled": "true"})

    assert lake.head(server, "etl") == before
