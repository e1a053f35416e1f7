"""Everyday branching, and the ways in which it went wrong in other catalogs."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyiceberg.types import StringType

from rig import lake, numbers
from rig.server import PATIENCE_SECONDS

ORDERS = "sales.orders"


def test_tables_created_on_each_side_of_an_empty_lake_both_survive(server):
    lake.branch(server, "etl")
    numbers.create(server, "main", ORDERS, 1)
    numbers.create(server, "etl", "sales.refunds", 2)

    lake.merge(server, "etl")

    assert numbers.read(server, "main", ORDERS) == [1]
    assert numbers.read(server, "main", "sales.refunds") == [2]


def test_the_second_branch_to_create_a_table_conflicts(server):
    server.catalog().create_namespace("sales")
    for name, id in [("first", 1), ("second", 2)]:
        lake.branch(server, name)
        numbers.create(server, name, ORDERS, id)
    server.cli("merge", "first", "--into", "main")
    merged = lake.head(server)

    (conflict,) = lake.refused_merge(server, "second")
    assert (conflict["identifier"], conflict["reason"]) == (lake.identifier(ORDERS), "both-created")
    assert ORDERS in server.cli("merge", "second", "--into", "main", expect=3).stderr

    assert lake.head(server) == merged
    assert numbers.read(server, "main", ORDERS) == [1]
    assert numbers.read(server, "second", ORDERS) == [2]


@pytest.mark.parametrize("at_base", [[], [1]], ids=["empty", "with-rows"])
def test_appends_on_two_branches_both_merge(server, at_base):
    numbers.create(server, "main", ORDERS, *at_base)
    for name, id in [("first", 2), ("second", 3)]:
        lake.branch(server, name)
        numbers.append(server, name, ORDERS, id)

    lake.merge(server, "first")
    (change,) = lake.merge(server, "second")["changes"]

    assert change["resolution"] == "union"
    assert numbers.read(server, "main", ORDERS) == [*at_base, 2, 3]


def test_merging_again_and_then_the_other_way_doubles_nothing(server):
    numbers.create(server, "main", ORDERS, 1)
    lake.branch(server, "etl")
    numbers.append(server, "etl", ORDERS, 2)
    numbers.append(server, "main", ORDERS, 3)
    lake.merge(server, "etl")
    assert server.api("POST", "/v1/branches/main/merge", {"source": "etl"})["status"] == "up-to-date"

    numbers.append(server, "etl", ORDERS, 4)
    lake.merge(server, "etl")
    assert numbers.read(server, "main", ORDERS) == [1, 2, 3, 4]

    lake.merge(server, "main", into="etl")
    assert numbers.read(server, "etl", ORDERS) == [1, 2, 3, 4]

    numbers.append(server, "etl", ORDERS, 5)
    lake.merge(server, "etl")
    assert numbers.read(server, "main", ORDERS) == [1, 2, 3, 4, 5]


def test_criss_cross_merges_double_nothing(server):
    numbers.create(server, "main", ORDERS, 1)
    lake.branch(server, "etl")
    numbers.append(server, "etl", ORDERS, 2)
    numbers.append(server, "main", ORDERS, 3)
    main_before = lake.head(server)
    lake.merge(server, "etl")
    lake.merge(server, f"@{main_before}", into="etl")
    numbers.append(server, "etl", ORDERS, 4)
    numbers.append(server, "main", ORDERS, 5)

    lake.merge(server, "etl")

    assert numbers.read(server, "main", ORDERS) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("dropper", "writer", "dropping_side", "writing_side"),
    [("etl", "main", "source", "target"), ("main", "etl", "target", "source")],
)
def test_a_conflict_says_which_side_dropped_the_table(server, dropper, writer, dropping_side, writing_side):
    numbers.create(server, "main", ORDERS, 1)
    lake.branch(server, "etl")
    numbers.append(server, writer, ORDERS, 2)
    server.catalog(dropper).drop_table(ORDERS)

    (conflict,) = lake.refused_merge(server, "etl")

    assert conflict["reason"] == "deleted-and-changed"
    assert "dropped" in conflict[dropping_side]
    assert "dropped" not in conflict[writing_side]
    assert f"{dropper} dropped" in conflict["message"]
    assert numbers.read(server, writer, ORDERS) == [1, 2]


def test_a_write_follows_a_rename_on_the_other_side(server):
    numbers.create(server, "main", ORDERS, 1)
    lake.branch(server, "etl")
    numbers.append(server, "etl", ORDERS, 2)
    server.catalog().rename_table(ORDERS, "sales.purchases")

    lake.merge(server, "etl")

    assert server.catalog().list_tables("sales") == [("sales", "purchases")]
    assert numbers.read(server, "main", "sales.purchases") == [1, 2]


def test_a_column_added_on_one_side_merges_with_appends_on_both(server):
    numbers.create(server, "main", ORDERS, 1)
    lake.branch(server, "etl")
    evolved = server.catalog("etl").load_table(ORDERS)
    evolved.update_schema().add_column("note", StringType()).commit()
    evolved.append(numbers.rows(2).append_column("note", [["late"]]))
    numbers.append(server, "main", ORDERS, 3)

    lake.merge(server, "etl")

    merged = server.catalog().load_table(ORDERS).scan().to_arrow().sort_by("id")
    assert merged.to_pydict() == {"id": [1, 2, 3], "note": [None, "late", None]}


def test_a_writer_that_loaded_the_table_before_a_merge_does_not_undo_it(server):
    stale = numbers.create(server, "main", ORDERS, 1)
    lake.branch(server, "etl")
    numbers.append(server, "etl", ORDERS, 2)
    stale.append(numbers.rows(3))
    lake.merge(server, "etl")

    stale.append(numbers.rows(4))

    assert numbers.read(server, "main", ORDERS) == [1, 2, 3, 4]


def test_a_merge_finishes_while_eight_writers_commit_to_other_tables(server):
    numbers.create(server, "main", ORDERS, 1)
    lake.branch(server, "etl")
    numbers.append(server, "etl", ORDERS, 2)
    numbers.append(server, "main", ORDERS, 3)
    busy = {f"busy.t{number}": numbers.create(server, "main", f"busy.t{number}") for number in range(8)}
    all_writing = threading.Barrier(len(busy) + 1, timeout=PATIENCE_SECONDS)
    merged = threading.Event()

    def write(table):
        table.append(numbers.rows(0))
        all_writing.wait()
        written = 1
        while not merged.is_set():
            table.append(numbers.rows(written))
            written += 1
        return written

    # The writers stop only after the merge has answered, so a merge that they can starve fails.
    with ThreadPoolExecutor(len(busy)) as pool:
        writers = {name: pool.submit(write, table) for name, table in busy.items()}
        try:
            all_writing.wait()
            outcome = server.api("POST", "/v1/branches/main/merge", {"source": "etl"})
        finally:
            merged.set()

    assert outcome["status"] == "applied"
    assert numbers.read(server, "main", ORDERS) == [1, 2, 3]
    for name, writer in writers.items():
        assert numbers.read(server, "main", name) == list(range(writer.result()))


def test_a_branch_with_a_slash_works_on_every_route(server):
    """The last level of etl/log is a word that a router could take for a route."""
    path = "/v1/branches/etl%2Flog"
    numbers.create(server, "main", ORDERS, 1)
    lake.branch(server, "etl/log")
    server.api("HEAD", path, expect=204)
    assert server.api("GET", path)["name"] == "etl/log"

    def after(action, request):
        assert server.api("POST", f"{path}/{action}", request)["status"] == "applied"
        return numbers.read(server, "etl/log", ORDERS)

    numbers.append(server, "etl/log", ORDERS, 2)
    appended = lake.head(server, "etl/log")
    assert after("revert", {"commit": "etl/log"}) == [1]
    assert after("cherry-pick", {"commit": f"etl/log@{appended}"}) == [1, 2]
    assert after("restore-table", {"table": lake.identifier(ORDERS), "from": "etl/log^1"}) == [1]
    assert after("reset", {"to": "etl/log^1"}) == [1, 2]
    numbers.create(server, "main", "sales.refunds")
    assert after("fast-forward", {}) == [1, 2]
    numbers.append(server, "main", "sales.refunds", 3)
    assert after("merge", {"source": "main"}) == [1, 2]

    tip = lake.head(server, "etl/log")
    assert server.api("GET", "/v1/commits?ref=etl/log")["commits"][0]["hash"] == tip
    assert server.api("GET", "/v1/entries?ref=etl/log")["hash"] == tip
    assert server.api("GET", "/v1/diff?to=etl/log")["to"] == tip
    assert json.loads(server.cli("branch", "show", "etl/log", "--json").stdout)["hash"] == tip
    assert numbers.read(server, "main", "sales@etl/log.orders") == [1, 2]

    server.cli("sql", 'MERGE BRANCH "etl/log" INTO main')
    assert numbers.read(server, "main", ORDERS) == [1, 2]
    assert server.api("PATCH", path, {"name": "etl/log/old"})["hash"] == tip
    server.api("DELETE", f"{path}%2Fold", expect=204)
    assert [branch["name"] for branch in server.api("GET", "/v1/branches")["branches"]] == ["main"]
