"""`engine=spark` gives the server's own diffs, merges and conflicts, where the server's limit refuses them."""

import json
import os
import random
from contextlib import contextmanager
from pathlib import Path

import pytest

import icefork
from icefork._spark import write
from jvm import tables
from jvm.tables import COPY_ON_WRITE, MERGE_ON_READ, SEED, insert
from rig.server import Server

ODD = "`it's.a ``name`"
COLUMNS = (
    f"id int, p string, {ODD} string, x double, m map<string, float>, s struct<at: timestamp, tags: array<binary>>, "
    "d decimal(9, 2)"
)
# The values that a history gives to each column. Two of the maps are equal.
VALUES = {
    "p": ["'a'", "'b'", "'c'", "NULL"],
    ODD: ["'x'", "'y'", "NULL"],
    "x": ["double('NaN')", "0D", "-0D", "1.5D", "NULL"],
    "m": ["map('a', 0.1F, 'b', float('NaN'))", "map('b', float('NaN'), 'a', 0.1F)", "map('a', float(NULL))", "NULL"],
    "s": [
        "named_struct('at', timestamp'2025-05-19 06:11:33.000001', 'tags', array(x'0A', NULL))",
        "named_struct('at', NULL, 'tags', NULL)",
        "NULL",
    ],
    "d": ["9.50", "-1", "NULL"],
}
FLAVOURS = [(2, COPY_ON_WRITE, "id"), (3, MERGE_ON_READ, "id"), (2, MERGE_ON_READ, ""), (3, COPY_ON_WRITE, "")]
SEEDS = range(*map(int, os.environ.get("ICEFORK_TEST_SEEDS", "0:4").split(":")))


def taking(side):
    return {"resolutions": [icefork.Resolution("db.t", take=side, rows=True)]}


@contextmanager
def past_the_limit(spark, server):
    """Yields the same lake from a server that may read no file."""
    server.stop()
    with Server(server.data_dir.parent, "--row-work-limit", "1") as limited:
        spark.at(limited, "main")
        yield icefork.connect(limited.uri)
    server.restart()


def ordered(rows):
    """Returns rows as text, in which NaN equals NaN."""
    return sorted(json.dumps(row, sort_keys=True, default=repr) for row in rows)


def try_merge(lake, into, **options):
    """Returns the conflicts, or else the changes and warnings. It checks what became of the branches."""
    heads = {branch.name: branch.hash for branch in lake.branches()}
    try:
        outcome = lake.merge("dev", into=into, granularity="row", **options)
    except icefork.MergeConflictError as error:
        found = [(c.identifier, c.reason, c.count, ordered(map(vars, c.rows))) for c in error.conflicts]
    else:
        assert lake.get_commit(into).parents == (heads[into], heads["dev"])
        heads[into] = outcome.hash
        # Past its limit the server cannot move appended rows to files of their own, so the two ways differ in that.
        warnings = [(w.code, w.side, w.rows) for w in outcome.warnings if w.code != "appends-in-overwrite"]
        found = [(c.identifier, c.change) for c in outcome.changes], warnings
    assert {branch.name: branch.hash for branch in lake.branches()} == heads
    return found


def merge_both_ways(spark, server, *attempts):
    """Tries each set of options until one merges dev: into `twin` by the server, and into main by Spark."""

    def until_merged(lake, into, **engine):
        results = []
        for options in attempts:
            results.append(try_merge(lake, into, **options, **engine))
            if isinstance(results[-1], tuple):
                break
        return results

    lake = icefork.connect(server.uri)
    lake.create_branch("twin", "main")
    expected = until_merged(lake, "twin")
    with past_the_limit(spark, server) as lake:
        with pytest.raises(icefork.IceforkError, match="engine=spark"):
            lake.merge("dev", into="main", granularity="row")
        assert until_merged(lake, "main", engine=spark.session) == expected
    assert icefork.connect(server.uri).diff_rows("twin", "main", "db.t").to_pylist() == []
    return [result[0][1] if isinstance(result, list) else "merged" for result in expected]


def random_rows(dice, ids):
    rows = (", ".join([str(id), *map(dice.choice, VALUES.values())]) for id in ids)
    return " UNION ALL ".join(f"SELECT {row}" for row in rows)


def write_randomly(dice, side, old_ids, new_ids):
    for step in dice.sample(["insert", "update", "update", "delete", "compact"], 4):
        some = f"id IN {tuple(dice.sample(old_ids, 2 if step == 'delete' else 4))}"
        column = dice.choice(list(VALUES))
        if step == "insert":
            side.sql(f"INSERT INTO db.t {random_rows(dice, dice.sample(new_ids, 2))}")
        elif step == "update":
            side.sql(f"UPDATE db.t SET {column} = {dice.choice(VALUES[column])} WHERE {some}")
        elif step == "delete":
            side.sql(f"DELETE FROM db.t WHERE {some}")
        else:
            tables.compact(side)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_histories(spark, server, main, fork, seed):
    dice = random.Random(seed)
    version, mode, key = FLAVOURS[seed % len(FLAVOURS)]
    modes = ", ".join(f"'write.{command}.mode' = '{mode}'" for command in ("delete", "update", "merge"))
    main.sql(
        f"CREATE TABLE db.t ({COLUMNS}) USING iceberg PARTITIONED BY (p) "
        f"TBLPROPERTIES ('format-version' = '{version}', 'icefork.merge.key' = '{key}', {modes})"
    )
    main.sql(f"INSERT INTO db.t {random_rows(dice, range(12))}")
    dev = fork("dev")
    # Without a key, nothing merges once both sides have changed one row.
    old_ids = {dev: range(12), main: range(12)} if key else {dev: range(6), main: range(6, 12)}
    for side in (dev, main):
        write_randomly(dice, side, old_ids[side], range(12, 16))
    side = dice.choice([dev, main])
    side.sql("ALTER TABLE db.t ADD COLUMN added long")
    side.sql(f"UPDATE db.t SET added = 7 WHERE id = {dice.choice(old_ids[side])}")

    lake = icefork.connect(server.uri)
    expected = lake.diff_rows("main", "dev", "db.t", merge_base=True)
    found = lake.diff_rows("main", "dev", "db.t", merge_base=True, engine=spark.session)
    assert (found.schema, ordered(found.to_pylist())) == (expected.schema, ordered(expected.to_pylist()))
    assert merge_both_ways(spark, server, {}, taking(dice.choice(["source", "target"])))[-1] == "merged"


def test_a_diff_opens_only_the_files_that_differ(spark, server, main, fork):
    main.sql("CREATE TABLE db.t (id int, x double, at timestamp) USING iceberg")
    main.sql("INSERT INTO db.t VALUES (0, 9, NULL), (9, 9, NULL)")
    ((shared,),) = main.sql("SELECT file_path FROM db.t.files")
    dev = fork("dev")
    dev.sql("ALTER TABLE db.t ALTER COLUMN id TYPE long")
    dev.sql(
        "INSERT INTO db.t VALUES (1, double('NaN'), NULL), (2, 5, NULL), (3, 0, timestamp'2025-05-19'), (4, 0, NULL)"
    )
    dev.sql("ALTER TABLE db.t RENAME TO db.u")
    Path(shared.removeprefix("file:")).unlink()
    query = {
        "old": "dev",
        "new": "main",
        "table": "db.t",
        "filter": "x > 1 OR (at = '2025-05-19' AND id NOT IN (7, 8))",
    }

    expected = icefork.connect(server.uri).diff_rows(**query)
    assert [row["before"]["id"] for row in expected.to_pylist()] == [2, 3]
    with past_the_limit(spark, server) as lake:
        with pytest.raises(icefork.IceforkError, match="engine=spark"):
            lake.diff_rows(**query)
        assert lake.diff_rows(**query, engine=spark.session) == expected
        with pytest.raises(icefork.IceforkError, match="has no column"):
            lake.diff_rows(**query, key="id; DROP", engine=spark.session)


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_key_that_is_there_twice(spark, server, main, fork, side):
    tables.create(main)
    insert(main, *SEED)
    dev = fork("dev")
    insert(dev, (1, "b", "again"))
    dev.sql("UPDATE db.t SET v = 'dev' WHERE id = 3")
    main.sql("UPDATE db.t SET v = 'main' WHERE id IN (1, 3)")
    attempts = {"key": "id"}, {"key": "id", **taking(side)}
    assert merge_both_ways(spark, server, *attempts) == ["duplicate-keys", "merged"]


def test_a_key_that_is_there_twice_is_no_conflict_with_a_compaction(spark, server, main, fork):
    main.sql(
        f"CREATE TABLE db.t (id int NOT NULL, {ODD} string, v string) USING iceberg "
        "TBLPROPERTIES ('format-version' = '3')"
    )
    insert(main, *SEED)
    dev = fork("dev")
    insert(dev, (1, "a", "again"))
    # The file now stores a row id of dev's own, so the files alone do not merge.
    dev.sql("UPDATE db.t SET v = 'new' WHERE v = 'again'")
    tables.compact(main)
    assert merge_both_ways(spark, server, {"key": "id"}) == ["merged"]


def test_without_a_key_two_updates_of_a_row_conflict(spark, server, main, fork):
    tables.create(main)
    insert(main, *SEED)
    for side in (fork("dev"), main):
        side.sql(f"UPDATE db.t SET v = '{side.ref}' WHERE id = 1")
    assert merge_both_ways(spark, server, {}) == ["rows"]


def test_equal_rows_merge_by_count(spark, server, main, fork):
    tables.create(main, 2, MERGE_ON_READ)
    insert(main, *SEED, SEED[0], SEED[0])
    dev = fork("dev")
    dev.sql(f"INSERT OVERWRITE db.t {tables.values(SEED[:3])}")
    main.sql(f"INSERT OVERWRITE db.t {tables.values([SEED[0], SEED[0], *SEED[2:]])}")
    assert merge_both_ways(spark, server, {}) == ["merged"]
    assert spark.at(server, "main").rows() == [SEED[0], SEED[2]]


@pytest.mark.parametrize(("beside_a_stream", "side"), [(False, "source"), (True, "source"), (False, "target")])
def test_a_rerun_that_differs_in_its_stamp(spark, server, main, fork, beside_a_stream, side):
    main.sql("CREATE TABLE db.t (id int, loaded_at timestamp) USING iceberg")
    dev = fork("dev")
    dev.sql("INSERT INTO db.t SELECT id, timestamp'2025-05-19 01:00:00' FROM range(1, 5)")
    main.sql("INSERT INTO db.t SELECT id, timestamp'2025-05-19 02:00:00' FROM range(2, 6)")
    if beside_a_stream:
        main.sql("INSERT INTO db.t SELECT /*+ COALESCE(1) */ id, timestamp_seconds(id) FROM range(10, 14)")
    assert merge_both_ways(spark, server, {}, taking(side)) == ["duplicate-rows", "merged"]


def test_conflicts_of_both_engines_and_a_resolution_of_their_namespace(spark, server, main, fork):
    tables.create(main)
    dev = fork("dev")
    for side, rows in ((dev, SEED[:2]), (main, SEED[1:])):
        insert(side, *rows)
        side.sql("CREATE TABLE db.u (id int) USING iceberg")
    attempts = {}, {"resolutions": [icefork.Resolution("db.*", take="source")]}
    assert merge_both_ways(spark, server, *attempts) == ["duplicate-rows", "merged"]


def test_a_uuid_as_identifier_and_a_default_value(spark, server, main, fork):
    def field(id, name, type, **more):
        return {"id": id, "name": name, "type": type, "required": id == 1, **more}

    shipped = field(2, "shipped", {"type": "struct", "fields": [field(3, "day", "date")]})
    schema = {"type": "struct", "fields": [field(1, "id", "uuid"), shipped], "identifier-field-ids": [1]}
    table = {"name": "t", "schema": schema, "properties": {"format-version": "3"}}
    server.api("POST", "/v1/namespaces/db/tables", table)
    main.sql("INSERT INTO db.t SELECT uuid(), NULL FROM range(2)")
    dev = fork("dev")
    schema["fields"].append(field(4, "code", "fixed[1]", **{"initial-default": "0A"}))
    updates = [{"action": "add-schema", "schema": schema}, {"action": "set-current-schema", "schema-id": -1}]
    server.api("POST", "/v1/namespaces/db@dev/tables/t", {"requirements": [], "updates": updates})
    dev.sql("UPDATE db.t SET code = x'0B'")
    main.sql("UPDATE db.t SET shipped = named_struct('day', date'2025-05-19')")

    lake = icefork.connect(server.uri)
    found, expected = (
        lake.diff_rows("main", "dev", "db.t", filter="shipped.day IS NULL OR code = '0a'", engine=engine)
        for engine in (spark.session, None)
    )
    assert ordered(found.to_pylist()) == ordered(expected.to_pylist())
    assert merge_both_ways(spark, server, {}) == ["merged"]


def test_crosswise_merges_are_refused_and_another_table_matches_by_name(spark, server, main, fork):
    tables.create(main)
    dev = fork("dev")
    insert(dev, SEED[0])
    insert(main, SEED[1])
    lake = icefork.connect(server.uri)
    before = lake.pin("main")
    lake.merge("dev", into="main")
    lake.merge(before, into="dev")
    with pytest.raises(icefork.IceforkError, match="crosswise"):
        lake.diff_rows("main", "dev", "db.t", merge_base=True, engine=spark.session)

    dev.sql("DROP TABLE db.t")
    dev.sql("CREATE TABLE db.t USING iceberg AS SELECT 'old' AS v, 1 AS id")
    expected = [{"change": "removed", "before": {"v": "old", "id": 2}, "after": None}]
    assert lake.diff_rows("main", "dev", "db.t", engine=spark.session).to_pylist() == expected


@pytest.fixture
def diverged(server, main, fork):
    """Main and dev have each changed a cell of row 1, and dev has inserted row 5."""
    tables.create(main, 3, MERGE_ON_READ)
    main.sql("ALTER TABLE db.t SET TBLPROPERTIES ('icefork.merge.key' = 'id')")
    insert(main, *SEED[:2])
    main.sql("CREATE TABLE db.log (id int) USING iceberg")
    dev = fork("dev")
    dev.sql("UPDATE db.t SET v = 'dev' WHERE id = 1")
    insert(dev, (5, "b", "dev"))
    main.sql("UPDATE db.t SET p = 'c' WHERE id = 1")
    return dev


def test_both_branches_are_written_during_the_job(spark, server, main, diverged, monkeypatch):
    # The update makes the job start again, and the appends do not.
    writes = [
        lambda: main.sql("UPDATE db.t SET v = 'main' WHERE id = 2"),
        lambda: (insert(main, (6, "b", "stream")), insert(diverged, (7, "b", "later"))),
    ]
    real_write = write.write
    monkeypatch.setattr(write, "write", lambda *arguments: (real_write(*arguments), writes.pop(0)()))
    diverged.sql("INSERT INTO db.log VALUES (1)")
    main.sql("INSERT INTO db.log VALUES (2)")
    ids = tables.row_ids(main)
    lake = icefork.connect(server.uri)

    lake.merge("dev", into="main", granularity="row", engine=spark.session)

    merged = [(1, "c", "dev"), (2, "a", "main"), (5, "b", "dev"), (6, "b", "stream")]
    assert (writes, main.rows(), main.rows("db.log")) == ([], merged, [(1,), (2,)])
    assert ids.items() <= tables.row_ids(main).items()
    assert len(set(tables.row_ids(main).values())) == len(merged)
    assert [branch.name for branch in lake.branches()] == ["dev", "main"]

    lake.merge("dev", into="main", granularity="row")
    lake.merge("main", into="dev", granularity="row")
    assert main.rows() == diverged.rows() == [*merged, (7, "b", "later")]


def test_a_dry_run_and_refusals_change_nothing(spark, server, main, diverged):
    lake = icefork.connect(server.uri)

    def refused(error, text):
        before = lake.branches()
        with pytest.raises(error, match=text):
            lake.merge("dev", into="main", granularity="row", engine=spark.session)
        assert lake.branches() == before

    before = lake.branches()
    outcome = lake.merge("dev", into="main", granularity="row", dry_run=True, delete_source=True, engine=spark.session)
    assert (outcome.dry_run, [change.resolution for change in outcome.changes]) == (True, ["row"])
    assert lake.branches() == before

    lake.report_check("dev", "totals", passed=False)
    refused(icefork.RuleViolationError, "totals")
    lake.report_check("dev", "totals", passed=True)

    below_five = icefork.Contract("db.t", columns=[icefork.ColumnContract("id", max=4)])
    lake.set_rules("main", icefork.Rules(required_checks=["tests"], contracts=[below_five]))
    refused(icefork.RuleViolationError, "tests")
    lake.report_check("dev", "tests", passed=True)
    refused(icefork.RuleViolationError, "db.t")

    lake.delete_rules("main")
    main.sql("ALTER TABLE db.t ADD COLUMN one int")
    diverged.sql("ALTER TABLE db.t ADD COLUMN another int")
    refused(icefork.IceforkError, "Spark cannot merge db.t")


def test_a_diff_after_a_column_was_added_without_a_write(spark, server, main, fork):
    tables.create(main)
    insert(main, *SEED)
    dev = fork()
    insert(dev, (5, "a", "new"))
    dev.sql("ALTER TABLE db.t ADD COLUMN n int")

    changes = icefork.connect(server.uri).diff_rows("main", dev.ref, "db.t", engine=spark.session)

    assert [row["after"]["id"] for row in changes.to_pylist()] == [5]
