"""Revert, cherry-pick, reset, restore-table and fast-forward: PyIceberg reads the result, and writes on."""

import pytest

from rig import lake, numbers, snapshots

ORDERS, REFUNDS = "sales.orders", "sales.refunds"


@pytest.fixture
def server(server):
    numbers.create(server, "main", ORDERS, 1)
    numbers.create(server, "main", REFUNDS, 10)
    return server


def state(server, ref="main"):
    names = server.catalog(ref).list_tables("sales")
    return {name: numbers.read(server, ref, f"sales.{name}") for _, name in names}


def run_on(server, branch, *command):
    """Runs a command that must add exactly one commit to the branch."""
    before = lake.head(server, branch)
    server.cli("checkout", branch)
    server.cli(*command)
    assert lake.commit(server, branch)["parents"][0] == before


def test_revert_undoes_one_commit_and_keeps_later_ones(server):
    numbers.append(server, "main", ORDERS, 2)
    numbers.append(server, "main", REFUNDS, 11)

    run_on(server, "main", "revert", "main^1")

    assert state(server) == {"orders": [1], "refunds": [10, 11]}
    numbers.append(server, "main", ORDERS, 3)
    assert state(server) == {"orders": [1, 3], "refunds": [10, 11]}


def test_a_reverted_merge_can_be_brought_back(server):
    lake.branch(server, "etl")
    numbers.append(server, "etl", ORDERS, 2)
    numbers.create(server, "etl", "sales.forecasts", 20)
    numbers.append(server, "main", ORDERS, 3)
    lake.merge(server, "etl")

    run_on(server, "main", "revert", "main")
    assert state(server) == {"orders": [1, 3], "refunds": [10]}

    run_on(server, "main", "revert", "main")
    assert state(server) == {"forecasts": [20], "orders": [1, 2, 3], "refunds": [10]}


def test_revert_keeps_later_appends_to_the_table(server):
    numbers.append(server, "main", ORDERS, 2)
    numbers.append(server, "main", ORDERS, 3)

    run_on(server, "main", "revert", "main^1")

    assert state(server) == {"orders": [1, 3], "refunds": [10]}


def test_cherry_pick_takes_one_commit_and_a_later_merge_the_rest(server):
    lake.branch(server, "etl")
    numbers.append(server, "etl", REFUNDS, 11)
    numbers.append(server, "etl", ORDERS, 2)

    run_on(server, "main", "cherry-pick", "etl")
    assert state(server) == {"orders": [1, 2], "refunds": [10]}

    lake.merge(server, "etl")
    assert state(server) == {"orders": [1, 2], "refunds": [10, 11]}


def test_cherry_pick_keeps_the_targets_appends_to_the_table(server):
    lake.branch(server, "etl")
    numbers.append(server, "etl", ORDERS, 2)
    numbers.append(server, "main", ORDERS, 3)

    run_on(server, "main", "cherry-pick", "etl")

    assert state(server) == {"orders": [1, 2, 3], "refunds": [10]}


def test_reset_rolls_the_lake_back_and_can_be_undone(server):
    lake.tag(server, "good")
    numbers.append(server, "main", ORDERS, 2)
    numbers.create(server, "main", "sales.forecasts", 20)
    server.catalog().purge_table(REFUNDS)

    run_on(server, "main", "reset", "good")
    assert state(server) == {"orders": [1], "refunds": [10]}

    run_on(server, "main", "reset", "main^1")
    numbers.append(server, "main", ORDERS, 3)
    assert state(server) == {"forecasts": [20], "orders": [1, 2, 3]}


def test_a_merge_does_not_bring_back_rows_that_a_reset_dropped(server):
    numbers.append(server, "main", ORDERS, 2)
    lake.branch(server, "etl")
    numbers.append(server, "etl", ORDERS, 3)
    run_on(server, "main", "reset", "main^1")

    for granularity in ["table", "partition"]:
        (conflict,) = lake.refused_merge(server, "etl", granularity=granularity)
        assert conflict["reason"] == "both-changed"


@pytest.mark.parametrize("flag", ["--from", "--snapshot-id", "--table-tag"])
def test_restore_table_puts_back_one_table_only(server, flag):
    orders = server.catalog().load_table(ORDERS)
    good = orders.current_snapshot().snapshot_id
    orders.manage_snapshots().create_tag(good, "audited").commit()
    earlier = {"--from": f"main@{lake.head(server)}", "--snapshot-id": str(good), "--table-tag": "audited"}
    orders.overwrite(numbers.rows(-1))
    numbers.append(server, "main", REFUNDS, 11)

    run_on(server, "main", "restore-table", ORDERS, flag, earlier[flag])

    numbers.append(server, "main", ORDERS, 2)
    assert state(server) == {"orders": [1, 2], "refunds": [10, 11]}


def test_restore_table_brings_back_a_purged_table(server):
    server.catalog().purge_table(ORDERS)

    run_on(server, "main", "restore-table", ORDERS, "--from", "main^1")

    assert state(server) == {"orders": [1], "refunds": [10]}


def test_fast_forward_goes_on_top_of_the_branchs_snapshots(server):
    lake.branch(server, "etl")
    own = server.catalog("etl").load_table(ORDERS)
    own.append(numbers.rows(2), {"flink.max-committed-checkpoint-id": "7"})
    numbers.append(server, "main", ORDERS, 3)
    numbers.append(server, "main", REFUNDS, 11)

    run_on(server, "etl", "fast-forward")

    assert state(server, "etl") == {"orders": [1, 2, 3], "refunds": [10, 11]}
    assert state(server) == {"orders": [1, 3], "refunds": [10, 11]}
    assert snapshots.history(server.catalog("etl").load_table(ORDERS))[:-1] == snapshots.history(own)

    assert lake.merge(server, "etl")["warnings"] == []
    assert state(server) == {"orders": [1, 2, 3], "refunds": [10, 11]}
    assert server.catalog().load_table(ORDERS).current_snapshot().summary["flink.max-committed-checkpoint-id"] == "7"
