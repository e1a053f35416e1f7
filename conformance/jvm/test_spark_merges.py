"""Merges of what Spark and the Java library wrote, one rule at a time."""

import pytest

from jvm import tables
from jvm.audit import audit
from jvm.lake import Refused
from jvm.tables import FLAVOURS, MERGE_ON_READ, SEED, compact, insert, row_ids


def sequence_numbers(spark):
    """Returns the data sequence number of each key's file."""
    return dict(
        spark.sql(
            "SELECT id, sequence_number FROM (SELECT id, _file FROM db.t) "
            "JOIN db.t.entries ON _file = data_file.file_path AND status < 2"
        )
    )


@pytest.mark.parametrize("version", [2, 3])
def test_union_after_both_sides_were_compacted(lake, main, fork, version):
    tables.create(main, version)
    insert(main, *SEED)
    dev = fork()
    added = [(5, "a", "dev"), (6, "c", "dev")]
    insert(dev, added[0])
    insert(dev, added[1])
    assert compact(dev) == 4
    insert(main, (7, "a", "main"))
    assert compact(main) == 3
    before = lake.snapshots("main")
    ids = row_ids(main) if version == 3 else {}

    outcome = lake.merge(dev.ref)

    assert [change["resolution"] for change in outcome["changes"]] == ["union"]
    assert main.rows() == [*SEED, *added, (7, "a", "main")]
    assert main.appended(after=before[-1]["snapshot-id"]) == added
    after = lake.snapshots("main")
    assert after[: len(before)] == before
    assert {snapshot["summary"]["operation"] for snapshot in after[len(before) :]} == {"append"}
    numbers = sequence_numbers(main)
    assert before[-1]["sequence-number"] < numbers[5] <= numbers[6]
    assert not ids or ids.items() <= row_ids(main).items()

    insert(main, (8, "a", "later"))
    audit(lake, main)


@pytest.mark.parametrize(("version", "mode"), FLAVOURS)
def test_partition_merge_of_deletes_and_updates(lake, main, fork, version, mode):
    tables.create(main, version, mode)
    insert(main, *SEED)
    dev = fork()
    dev.sql("DELETE FROM db.t WHERE id = 1")
    dev.sql("UPDATE db.t SET v = 'dev' WHERE id = 2")
    insert(dev, (5, "a", "dev"))
    main.sql("DELETE FROM db.t WHERE id = 3")
    insert(main, (6, "b", "main"))
    ids = row_ids(main) if version == 3 else {}
    with pytest.raises(Refused, match="both-changed"):
        lake.merge(dev.ref)

    lake.merge(dev.ref, granularity="partition")

    expected = [(2, "a", "dev"), (4, "b", "old"), (5, "a", "dev"), (6, "b", "main")]
    assert main.rows() == expected
    assert "overwrite" in [snapshot["summary"]["operation"] for snapshot in lake.snapshots("main")]
    if version == 3:
        merged = row_ids(main)
        assert [merged[key] for key in (2, 4, 6)] == [ids[key] for key in (2, 4, 6)]
    audit(lake, main)

    # Spark must be able to build on what the merge wrote.
    main.sql("DELETE FROM db.t WHERE id = 5")
    compact(main)
    assert main.rows() == [row for row in expected if row[0] != 5]
    audit(lake, main)


@pytest.mark.parametrize(("version", "mode"), FLAVOURS)
def test_deletes_from_one_file_on_both_sides_conflict(lake, main, fork, version, mode):
    tables.create(main, version, mode)
    insert(main, *SEED)
    dev = fork()
    dev.sql("DELETE FROM db.t WHERE id = 1")
    main.sql("DELETE FROM db.t WHERE id = 2")

    with pytest.raises(Refused, match="p=a"):
        lake.merge(dev.ref, granularity="partition")

    take = {"identifier": {"namespace": ["db"], "name": "t"}, "take": "source", "partitions": ["p=a"]}
    insert(main, (5, "b", "main"))
    lake.merge(dev.ref, granularity="partition", resolutions=[take])
    assert main.rows() == [*SEED[1:], (5, "b", "main")]
    audit(lake, main)


@pytest.mark.parametrize("version", [2, 3])
def test_equality_deletes_keep_their_order(lake, main, fork, version):
    tables.create(main, version)
    insert(main, *SEED)
    dev = fork()
    insert(dev, (5, "a", "dev"))
    dev.upsert(5, "a", None)
    dev.upsert(1, "a", None)
    insert(dev, (1, "a", "again"))
    dev.upsert(2, "a", "upserted")
    for key in (1, 5):
        insert(main, (key, "b", "main"))
    main.upsert(3, "b", None)
    last = lake.snapshots("main")[-1]["sequence-number"]

    lake.merge(dev.ref, granularity="partition")

    assert main.rows() == [(1, "a", "again"), (1, "b", "main"), (2, "a", "upserted"), (4, "b", "old"), (5, "b", "main")]
    merged = main.sql(
        "SELECT sequence_number FROM db.t.entries WHERE data_file.content = 2 AND data_file.partition.p = 'a'"
    )
    assert len(set(merged)) == 3
    assert min(merged) > (last,)
    audit(lake, main)


def test_the_targets_older_equality_delete_spares_merged_rows(lake, main, fork):
    tables.create(main, partitioning="")
    insert(main, *SEED)
    main.upsert(1, "a", None)
    dev = fork()
    insert(dev, (1, "a", "again"))
    insert(main, (5, "a", "main"))

    lake.merge(dev.ref)

    assert main.rows() == [(1, "a", "again"), *SEED[1:], (5, "a", "main")]


@pytest.mark.parametrize("deleter", ["source", "target"])
@pytest.mark.parametrize("partitioning", ["p", ""], ids=["same-partition", "unpartitioned"])
def test_an_equality_delete_beside_an_append_conflicts(lake, main, fork, partitioning, deleter):
    tables.create(main, partitioning=partitioning)
    insert(main, *SEED)
    dev = fork()
    deleting, appending = (dev, main) if deleter == "source" else (main, dev)
    deleting.upsert(1, "a", None)
    insert(appending, (1, "a", "new"))

    with pytest.raises(Refused, match="both-changed"):
        lake.merge(dev.ref, granularity="partition")


def test_an_equality_delete_under_an_older_unpartitioned_spec_touches_every_partition(lake, main, fork):
    tables.create(main, partitioning="")
    insert(main, *SEED)
    main.sql("ALTER TABLE db.t ADD PARTITION FIELD p")
    dev = fork()
    dev.upsert(1, "a", None)
    insert(main, (1, "b", "main"))

    with pytest.raises(Refused, match="both-changed"):
        lake.merge(dev.ref, granularity="partition")


def test_two_overwrites_of_an_empty_partition_are_no_union(lake, main, fork):
    tables.create(main)
    insert(main, *SEED)
    dev = fork()
    for spark in (main, dev):
        spark.sql("INSERT OVERWRITE db.t PARTITION (p = 'c') VALUES (5, 'daily')")

    with pytest.raises(Refused, match="p=c"):
        lake.merge(dev.ref, granularity="partition")


def test_columns_added_on_both_sides_conflict(lake, main, fork):
    tables.create(main)
    dev = fork()
    for spark, column in ((main, "x"), (dev, "y")):
        spark.sql(f"ALTER TABLE db.t ADD COLUMN {column} int")
        spark.sql("INSERT INTO db.t VALUES (1, 'a', 'new', 7)")

    with pytest.raises(Refused) as refusal:
        lake.merge(dev.ref)

    assert refusal.value.reasons == ["schema"]


def test_position_deletes_do_not_enter_a_v3_table(lake, main, fork):
    tables.create(main, 2, MERGE_ON_READ)
    insert(main, *SEED)
    dev = fork()
    dev.sql("DELETE FROM db.t WHERE id = 1")
    main.sql("ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '3')")
    insert(main, (5, "b", "main"))

    with pytest.raises(Refused):
        lake.merge(dev.ref, granularity="partition")
