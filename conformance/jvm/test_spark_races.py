"""A Spark job plans and writes its files, the branch moves, and only then does the job's commit arrive."""

import pytest

from jvm import tables
from jvm.audit import audit
from jvm.commit_gate import CommitGate
from jvm.tables import COPY_ON_WRITE, FLAVOURS, MERGE_ON_READ, SEED, compact, insert, insert_with_pyiceberg

# How Iceberg's client words it when its own validation, or the catalog's, stops a commit.
STOPPED = "ValidationException|CommitFailedException|Cannot commit|Cannot determine history"


@pytest.mark.parametrize("target", ["unchanged", "appended"])
@pytest.mark.parametrize(("version", "mode"), [(2, COPY_ON_WRITE), (2, MERGE_ON_READ), (3, MERGE_ON_READ)])
def test_compaction_across_a_merge_brings_no_deleted_row_back(spark, lake, main, fork, version, mode, target):
    tables.create(main, version, mode)
    insert(main, *SEED)
    dev = fork()
    dev.sql("DELETE FROM db.t WHERE id = 1")
    added = [(5, "b", "main")] if target == "appended" else []
    if added:
        insert(main, *added)

    with CommitGate(lake.server.uri, lambda: lake.merge(dev.ref, granularity="partition")) as gate:
        racer = spark.at(lake.server, "main", {"uri": gate.uri})
        with pytest.raises(Exception, match=STOPPED):
            compact(racer)

    assert main.rows() == [*SEED[1:], *added]
    assert compact(main)
    assert main.rows() == [*SEED[1:], *added]


@pytest.mark.parametrize("version", [2, 3])
def test_compaction_across_a_merge_of_equality_deletes_commits(spark, lake, main, fork, version):
    tables.create(main, version)
    insert(main, *SEED)
    dev = fork()
    dev.upsert(1, "a", None)
    # The compacted files get main's sequence number, which is then above the delete's old one.
    added = [(5, "b", "main"), (6, "b", "main")]
    for row in added:
        insert(main, row)

    with CommitGate(lake.server.uri, lambda: lake.merge(dev.ref, granularity="partition")) as gate:
        assert compact(spark.at(lake.server, "main", {"uri": gate.uri})) == 4

    assert lake.snapshots("main")[-1]["summary"]["operation"] == "replace"
    assert main.rows() == [*SEED[1:], *added]
    audit(lake, main)


@pytest.mark.parametrize("branch", ["unchanged", "appended"])
def test_compaction_across_a_fast_forward_brings_no_deleted_row_back(spark, lake, main, fork, branch):
    tables.create(main, 2, MERGE_ON_READ)
    insert(main, *SEED)
    dev = fork()
    main.sql("DELETE FROM db.t WHERE id = 1")
    added = [(5, "b", "dev")] if branch == "appended" else []
    if added:
        insert(dev, *added)

    with CommitGate(lake.server.uri, lambda: lake.fast_forward(dev.ref, "partition")) as gate:
        racer = spark.at(lake.server, dev.ref, {"uri": gate.uri})
        with pytest.raises(Exception, match=STOPPED):
            compact(racer)

    assert dev.rows() == [*SEED[1:], *added]


@pytest.mark.parametrize(("version", "mode"), FLAVOURS)
def test_an_update_across_a_merge_brings_no_deleted_row_back(spark, lake, main, fork, version, mode):
    tables.create(main, version, mode)
    insert(main, *SEED)
    dev = fork()
    dev.sql("DELETE FROM db.t WHERE id = 1")
    insert(main, (5, "b", "main"))

    with CommitGate(lake.server.uri, lambda: lake.merge(dev.ref, granularity="partition")) as gate:
        racer = spark.at(lake.server, "main", {"uri": gate.uri})
        with pytest.raises(Exception, match=STOPPED):
            racer.sql("UPDATE db.t SET v = 'raced' WHERE id = 1")

    assert main.rows() == [*SEED[1:], (5, "b", "main")]


def test_an_append_across_a_union_commits(spark, lake, main, fork):
    tables.create(main, version=3)
    insert(main, *SEED)
    dev = fork()
    insert(dev, (5, "a", "dev"))
    insert(main, (6, "a", "main"))

    with CommitGate(lake.server.uri, lambda: lake.merge(dev.ref)) as gate:
        insert(spark.at(lake.server, "main", {"uri": gate.uri}), (7, "a", "raced"))

    assert main.rows() == [*SEED, (5, "a", "dev"), (6, "a", "main"), (7, "a", "raced")]
    audit(lake, main)


def test_compaction_with_partial_progress_beside_an_append_commits(spark, lake, main, fork):
    tables.create(main)
    insert(main, *SEED)
    dev = fork()
    options = "map('rewrite-all', 'true', 'partial-progress.enabled', 'true', 'partial-progress.max-commits', '2')"

    with CommitGate(lake.server.uri, lambda: insert_with_pyiceberg(lake.server, dev.ref, (5, "a", "new"))) as gate:
        racer = spark.at(lake.server, dev.ref, {"uri": gate.uri})
        racer.sql(f"CALL system.rewrite_data_files(table => 'db.t', options => {options})")

    operations = [snapshot["summary"]["operation"] for snapshot in lake.snapshots(dev.ref)]
    assert operations == ["append", "append", "replace", "replace"]
    assert dev.rows() == [*SEED, (5, "a", "new")]
