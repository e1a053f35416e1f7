"""What Spark's time travel and incremental scans see of a merge, an undo and a fast-forward."""

import time
from datetime import UTC, datetime

import pytest

from jvm import tables
from jvm.audit import audit
from jvm.commit_gate import CommitGate
from jvm.tables import COPY_ON_WRITE, FLAVOURS, MERGE_ON_READ, SEED, insert, row_ids

DRAFT, RIGHT = (5, "a", "draft"), (6, "a", "right")


def now_ms():
    return time.time_ns() // 1_000_000


def rows_at(spark, ms):
    moment = datetime.fromtimestamp(ms / 1000, UTC).isoformat(" ", "milliseconds")
    return sorted(spark.sql(f"SELECT * FROM db.t TIMESTAMP AS OF '{moment}'"))


def correct_a_draft(dev):
    """Returns a time at which the branch showed the draft."""
    insert(dev, DRAFT)
    drafted = now_ms()
    dev.sql("DELETE FROM db.t WHERE id = 5")
    insert(dev, RIGHT)
    assert DRAFT in rows_at(dev, drafted)
    return drafted


def assert_no_snapshot_has_the_draft(spark):
    for (snapshot,) in spark.sql("SELECT snapshot_id FROM db.t.snapshots"):
        assert DRAFT not in spark.sql(f"SELECT * FROM db.t VERSION AS OF {snapshot}")


@pytest.mark.parametrize(("version", "mode"), FLAVOURS)
def test_main_never_shows_a_draft(lake, main, fork, version, mode):
    tables.create(main, version, mode)
    insert(main, *SEED)
    start = lake.snapshot_id("main")
    dev = fork()
    drafted = correct_a_draft(dev)
    dev.sql("UPDATE db.t SET v = 'dev' WHERE id = 3")
    before_merge = now_ms() - 1

    lake.merge(dev.ref)

    merged = [*SEED[:2], (3, "b", "dev"), SEED[3], RIGHT]
    assert main.rows() == merged
    assert rows_at(main, drafted) == rows_at(main, before_merge) == SEED
    published = lake.snapshots("main")[1:]
    assert [snapshot["summary"]["operation"] for snapshot in published] == ["overwrite", "append"]
    for snapshot in published:
        assert rows_at(main, snapshot["timestamp-ms"]) in (SEED, merged), "time travel shows half of the merge"
    assert rows_at(main, published[-1]["timestamp-ms"]) == merged
    assert main.appended(after=start) == [RIGHT]
    assert_no_snapshot_has_the_draft(main)
    if version == 3:
        assert row_ids(main) == row_ids(dev)
    audit(lake, main)


@pytest.mark.parametrize(("version", "mode"), [(2, COPY_ON_WRITE), (3, MERGE_ON_READ)])
def test_a_table_that_the_branch_created_begins_at_the_merge(lake, main, fork, version, mode):
    dev = fork()
    tables.create(dev, version, mode)
    insert(dev, *SEED)
    drafted = correct_a_draft(dev)

    lake.merge(dev.ref)

    assert main.rows() == [*SEED, RIGHT]
    assert [snapshot["summary"]["operation"] for snapshot in lake.snapshots("main")] == ["append"]
    with pytest.raises(Exception, match="Cannot find a snapshot older than"):
        rows_at(main, drafted)
    assert_no_snapshot_has_the_draft(main)
    if version == 3:
        assert row_ids(main) == row_ids(dev)
    insert(main, (7, "a", "later"))
    audit(lake, main)


@pytest.mark.parametrize(("version", "mode"), FLAVOURS)
def test_a_reset_goes_on_top_and_keeps_row_ids_and_deletes(lake, main, version, mode):
    tables.create(main, version, mode)
    insert(main, *SEED)
    main.sql("DELETE FROM db.t WHERE id = 1")
    main.upsert(3, "b", "upserted")
    lake.tag("good")
    good, ids = main.rows(), row_ids(main) if version == 3 else {}
    main.sql("INSERT OVERWRITE db.t VALUES (9, 'a', 'bad'), (10, 'b', 'bad')")
    before = lake.snapshots("main")

    lake.server.cli("reset", "good")

    assert main.rows() == good
    assert not ids or row_ids(main) == ids
    assert lake.snapshots("main")[: len(before)] == before
    assert rows_at(main, before[-1]["timestamp-ms"]) == [(9, "a", "bad"), (10, "b", "bad")]
    insert(main, RIGHT)
    assert main.appended(after=before[-1]["snapshot-id"]) == [RIGHT]
    audit(lake, main)


@pytest.mark.parametrize("version", [2, 3])
def test_an_append_and_an_incremental_reader_go_on_through_a_fast_forward(spark, lake, main, fork, version):
    tables.create(main, version)
    insert(main, *SEED)
    dev = fork()
    insert(dev, (5, "a", "dev"))
    offset = lake.snapshot_id(dev.ref)
    insert(main, (6, "a", "main"))

    with CommitGate(lake.server.uri, lambda: lake.fast_forward(dev.ref)) as gate:
        insert(spark.at(lake.server, dev.ref, {"uri": gate.uri}), (7, "a", "raced"))

    assert dev.appended(after=offset) == [(6, "a", "main"), (7, "a", "raced")]
    assert dev.rows() == [*SEED, (5, "a", "dev"), (6, "a", "main"), (7, "a", "raced")]
    audit(lake, dev)


@pytest.mark.parametrize("mode", [COPY_ON_WRITE, MERGE_ON_READ])
def test_only_an_update_that_clashes_with_a_fast_forward_fails(spark, lake, main, fork, mode):
    tables.create(main, mode=mode)
    insert(main, *SEED)
    dev = fork()
    insert(dev, (5, "c", "dev"))

    def update_during_a_fast_forward(condition):
        with CommitGate(lake.server.uri, lambda: lake.fast_forward(dev.ref, "partition")) as gate:
            spark.at(lake.server, dev.ref, {"uri": gate.uri}).sql(f"UPDATE db.t SET v = 'raced' WHERE {condition}")

    main.sql("DELETE FROM db.t WHERE id = 1")
    update_during_a_fast_forward("p = 'c'")
    main.sql("DELETE FROM db.t WHERE id = 3")
    with pytest.raises(Exception, match="ValidationException"):
        update_during_a_fast_forward("id = 3")

    assert dev.rows() == [SEED[1], SEED[3], (5, "c", "raced")]
