"""A schema-only branch has every table and no rows, and merging it never empties the target's."""

import pytest

from rig import flights, lake, numbers

ORDERS, REFUNDS = "sales.orders", "sales.refunds"


@pytest.fixture
def server(server):
    numbers.create(server, "main", ORDERS, 1, 2)
    numbers.create(server, "main", REFUNDS, 3)
    server.cli("branch", "create", "dev", "--schema-only")
    return server


def test_a_table_keeps_its_schema_and_partitioning_and_has_no_rows(server):
    original = flights.create(server.catalog())
    original.append(flights.of_months(1))
    server.cli("branch", "create", "test", "--schema-only")

    emptied = server.catalog("test").load_table(flights.TABLE)
    assert (emptied.schema(), emptied.spec()) == (original.schema(), original.spec())
    assert emptied.scan().count() == 0

    emptied.append(flights.of_months(2))
    flights.assert_holds(emptied, flights.of_months(2))
    flights.assert_holds(original.refresh(), flights.of_months(1))


@pytest.mark.parametrize("source", ["dev", "child", "snapshot", "hash"])
def test_tables_that_it_did_not_write_stay_out_of_a_merge(server, source):
    numbers.create(server, "dev", "sales.forecasts", 4)
    numbers.append(server, "main", REFUNDS, 5)
    lake.branch(server, "child", "dev")
    lake.tag(server, "snapshot", "dev")

    outcome = lake.merge(server, f"@{lake.head(server, 'dev')}" if source == "hash" else source)

    assert [change["identifier"] for change in outcome["changes"]] == [lake.identifier("sales.forecasts")]
    assert numbers.read(server, "main", ORDERS) == [1, 2]
    assert numbers.read(server, "main", REFUNDS) == [3, 5]
    assert numbers.read(server, "main", "sales.forecasts") == [4]


@pytest.mark.parametrize(("take", "orders", "discarded"), [("target", [1, 2], [1]), ("source", [9], [2])])
def test_a_table_that_it_wrote_needs_a_resolution(server, take, orders, discarded):
    numbers.append(server, "dev", ORDERS, 9)
    for granularity in ["table", "partition"]:
        (conflict,) = lake.refused_merge(server, "dev", granularity=granularity)
        assert (conflict["identifier"], conflict["reason"]) == (lake.identifier(ORDERS), "schema-only")

    outcome = lake.merge(server, "dev", resolutions=[{"identifier": lake.identifier(ORDERS), "take": take}])

    assert numbers.read(server, "main", ORDERS) == orders
    assert numbers.read(server, "main", REFUNDS) == [3]
    assert [warning["rows"] for warning in outcome["warnings"] if warning["code"] == "rows-discarded"] == discarded


def test_merging_it_twice_with_a_fast_forward_between_empties_nothing(server):
    numbers.create(server, "dev", "sales.forecasts", 4)
    lake.merge(server, "dev")
    numbers.append(server, "main", ORDERS, 5)
    server.api("POST", "/v1/branches/dev/fast-forward", {})
    numbers.append(server, "dev", "sales.forecasts", 6)

    lake.merge(server, "dev")

    assert numbers.read(server, "main", ORDERS) == [1, 2, 5]
    assert numbers.read(server, "main", REFUNDS) == [3]
    assert numbers.read(server, "main", "sales.forecasts") == [4, 6]
