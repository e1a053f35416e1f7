"""Spark's streams and write-audit-publish keep their place in a table, whatever Icefork does to it."""

import pytest

from jvm import tables
from jvm.audit import audit
from jvm.streams import Reader, Writer
from jvm.tables import SEED, insert


def batch(number):
    return [(100 * (number + 1) + n, "s", "streamed") for n in range(10)]


def expire(lake):
    lake.server.cli("expire-snapshots", "--older-than", "0s")


@pytest.mark.parametrize("target", ["unchanged", "appended", "absent"])
def test_a_stream_that_wrote_on_a_branch_writes_nothing_twice_on_main(spark, lake, main, fork, tmp_path, target):
    if target != "absent":
        tables.create(main)
    dev = fork()
    if target == "absent":
        tables.create(dev)
    writer = Writer(spark, tmp_path)
    writer.write(dev, *batch(0), *batch(1))
    writer.write(dev, *batch(2))
    others = SEED if target == "appended" else []
    if others:
        insert(main, *others)

    lake.merge(dev.ref)
    writer.replay(main)

    assert main.rows() == [*others, *batch(0), *batch(1), *batch(2)]


def test_a_stream_whose_rows_a_resolution_discarded_writes_them_again(spark, lake, main, fork, tmp_path):
    tables.create(main)
    insert(main, *SEED)
    dev = fork()
    writer = Writer(spark, tmp_path)
    writer.write(dev, *batch(0))
    main.sql("INSERT OVERWRITE db.t PARTITION (p = 's') VALUES (5, 'main')")
    take = {"identifier": {"namespace": ["db"], "name": "t"}, "take": "target", "partitions": ["p=s"]}
    lake.merge(dev.ref, granularity="partition", resolutions=[take])
    insert(dev, (6, "a", "dev"))
    lake.merge(dev.ref, granularity="row")

    writer.replay(main)

    assert main.rows() == [*SEED, (5, "s", "main"), (6, "a", "dev"), *batch(0)]


def stage(spark, wap_id, *rows):
    spark.sql(f"SET spark.wap.id = {wap_id}")
    try:
        insert(spark, *rows)
    finally:
        spark.sql("RESET spark.wap.id")


def publish(spark, wap_id):
    spark.sql(f"CALL system.publish_changes('db.t', '{wap_id}')")


def test_what_a_branch_published_is_not_published_again_on_main(lake, main, fork):
    tables.create(main)
    main.sql("ALTER TABLE db.t SET TBLPROPERTIES ('write.wap.enabled' = 'true')")
    insert(main, *SEED)
    dev = fork()
    loads = {"monday": batch(0), "tuesday": batch(1), "unaudited": batch(2)}
    for wap_id, rows in loads.items():
        stage(dev, wap_id, *rows)
    # The first is fast-forwarded and keeps its wap.id. The second is picked, and gets a published-wap-id.
    publish(dev, "monday")
    publish(dev, "tuesday")
    insert(main, (5, "a", "main"))
    published = [*SEED, (5, "a", "main"), *batch(0), *batch(1)]

    def retry_the_loads():
        for wap_id in ("monday", "tuesday"):
            stage(main, wap_id, *loads[wap_id])
            with pytest.raises(Exception, match=f"published already: {wap_id}"):
                publish(main, wap_id)

    lake.merge(dev.ref)
    retry_the_loads()
    assert main.rows() == published

    stage(main, "unaudited", *loads["unaudited"])
    publish(main, "unaudited")
    expire(lake)
    retry_the_loads()
    assert main.rows() == [*published, *batch(2)]


def test_a_writer_and_a_reader_run_on_main_through_merges_undos_and_expiry(spark, lake, main, fork, tmp_path):
    tables.create(main, version=3)
    insert(main, *SEED)
    writer, reader = Writer(spark, tmp_path / "writer"), Reader(spark, main, tmp_path / "reader")
    appended, batches = list(SEED), map(batch, range(10))

    def stream():
        rows = next(batches)
        writer.write(main, *rows)
        appended.extend(rows)
        return rows

    def check(*shown):
        writer.replay(main)
        assert main.rows() == sorted(shown)
        assert reader.read() == sorted(appended)
        audit(lake, main)

    dev = fork()
    streamed = stream()
    assert reader.read() == appended

    insert(dev, (5, "a", "draft"))
    dev.sql("DELETE FROM db.t WHERE id IN (1, 5)")
    right = (5, "a", "right")
    insert(dev, right)
    lake.merge(dev.ref, granularity="partition")
    lake.fast_forward(dev.ref)
    later = (6, "b", "later")
    insert(dev, later)
    lake.merge(dev.ref)
    appended += [right, later]
    kept = [*SEED[1:], right, later]
    check(*kept, *streamed)

    bad = (7, "s", "bad")
    insert(main, bad)
    appended.append(bad)
    bad_load = lake.head("main")
    streamed += stream()
    lake.server.cli("revert", bad_load)
    check(*kept, *streamed)

    # The restore takes a batch away, which is not written again, and brings back rows, which are not read again.
    lake.tag("good")
    stream()
    main.sql("DELETE FROM db.t WHERE p = 'b'")
    lake.server.cli("restore-table", "db.t", "--from", "good")
    main.sql("DELETE FROM db.t WHERE p = 'a'")
    lake.server.cli("revert", "main")
    last = (8, "a", "last")
    insert(main, last)
    appended.append(last)
    check(*kept, last, *streamed)

    expire(lake)
    assert len(lake.snapshots("main")) == 2, "the last insert, and an empty append with the writer's mark"
    check(*kept, last, *streamed)

    streamed += stream()
    assert main.rows() == sorted([*kept, last, *streamed])
    assert reader.read() == sorted(appended)


def test_a_writer_keeps_its_place_when_pyiceberg_expires_snapshots(spark, lake, main, tmp_path):
    tables.create(main)
    writer = Writer(spark, tmp_path)
    writer.write(main, *batch(0))
    streamed = lake.snapshot_id("main")
    insert(main, *SEED)

    table = lake.server.catalog().load_table("db.t")
    table.maintenance.expire_snapshots().by_id(streamed).commit()
    writer.replay(main)

    assert table.snapshot_by_id(streamed) is None
    assert main.rows() == [*SEED, *batch(0)]
