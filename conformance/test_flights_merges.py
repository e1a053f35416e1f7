"""Merges of a table that changed on both sides, on real flights."""

import pyarrow.compute as pc
import pytest

from rig import flights, lake, snapshots


def load(server, ref="main"):
    return server.catalog(ref).load_table(flights.TABLE)


def with_delay(rows, minutes):
    delays = pc.add(rows["dep_delay"], minutes)
    return rows.set_column(rows.schema.get_field_index("dep_delay"), "dep_delay", delays)


def split(rows, parts):
    size = -(-len(rows) // parts)
    return [rows.slice(start, size) for start in range(0, len(rows), size)]


def test_twenty_branches_append_to_one_month_and_all_merge(server):
    on_main, *on_branches = split(flights.of_months(6), 21)
    flights.create(server.catalog()).append(on_main)
    branches = [f"feed/{number}" for number in range(20)]
    for name, rows in zip(branches, on_branches, strict=True):
        lake.branch(server, name)
        load(server, name).append(rows)

    seen = []
    for name in branches:
        seen.append(load(server).current_snapshot().snapshot_id)
        assert lake.merge(server, name)["warnings"] == []

    merged = load(server)
    flights.assert_holds(merged, flights.of_months(6))
    snapshots.assert_totals_add_up(merged)
    assert snapshots.history(merged)[:-1] == seen
    assert snapshots.operations(merged) == ["append"] * 21
    sequence_numbers = [merged.snapshot_by_id(id).sequence_number for id in snapshots.history(merged)]
    assert sequence_numbers == sorted(set(sequence_numbers))

    # A plain scan also passes merges that an incremental reader would miss.
    increment = merged.incremental_append_scan(from_snapshot_id_exclusive=seen[-1]).to_arrow()
    assert sorted(increment["id"].to_pylist()) == on_branches[-1]["id"].to_pylist()


def test_an_overwrite_of_march_merges_by_partition_with_a_main_that_compacted_it(server):
    early_april, late_april = split(flights.of_months(4), 2)
    table = flights.create(server.catalog())
    for rows in [flights.of_months(2), *split(flights.of_months(3), 3), early_april]:
        table.append(rows)

    lake.branch(server, "fix/march")
    corrected_march = with_delay(flights.of_months(3), 5)
    load(server, "fix/march").overwrite(corrected_march, "month == 3")

    table.append(late_april)
    snapshots.compact_partition(table, "month == 3")
    assert snapshots.operations(table)[-2:] == ["append", "replace"]
    assert len(table.scan("month == 3").plan_files()) == 1

    (conflict,) = lake.refused_merge(server, "fix/march")
    assert (conflict["identifier"], conflict["reason"]) == (lake.identifier(flights.TABLE), "both-changed")

    (change,) = lake.merge(server, "fix/march", granularity="partition")["changes"]
    assert change["resolution"] == "partition"
    merged = load(server)
    flights.assert_holds(merged, flights.of_months(2, 4), corrected_march)
    snapshots.assert_totals_add_up(merged)
    assert table.current_snapshot().snapshot_id in snapshots.history(merged)
    assert snapshots.operations(merged)[-2:] == ["delete", "append"]


def test_two_overwrites_of_one_empty_month_conflict(server):
    flights.create(server.catalog()).append(flights.of_months(11))
    first, second = flights.of_months(12), with_delay(flights.of_months(12), 5)
    for name, rows in [("first", first), ("second", second)]:
        lake.branch(server, name)
        snapshots.overwrite_partition(load(server, name), "month == 12", rows)
        assert snapshots.operations(load(server, name)) == ["append", "overwrite"]
    lake.merge(server, "first")

    for on_conflict in ["fail", "union-appends"]:
        (conflict,) = lake.refused_merge(server, "second", granularity="table", on_conflict=on_conflict)
        assert conflict["reason"] == "both-changed"
        (conflict,) = lake.refused_merge(server, "second", granularity="partition", on_conflict=on_conflict)
        assert (conflict["reason"], conflict["partitions"]) == ("both-changed", ["month=12"])
    flights.assert_holds(load(server), flights.of_months(11), first)

    december = {"identifier": lake.identifier(flights.TABLE), "take": "source", "partitions": ["month=12"]}
    (warning,) = lake.merge(server, "second", granularity="partition", resolutions=[december])["warnings"]
    assert (warning["code"], warning["rows"]) == ("rows-discarded", len(first))
    flights.assert_holds(load(server), flights.of_months(11), second)


def test_plain_overwrite_of_an_empty_month_is_an_append_whose_rows_show_the_rerun(server):
    flights.create(server.catalog()).append(flights.of_months(11))
    for name in ["first", "second"]:
        lake.branch(server, name)
        with pytest.warns(UserWarning, match="did not match any records"):
            load(server, name).overwrite(flights.of_months(12), "month == 12")
    lake.branch(server, "append")
    load(server, "append").append(flights.of_months(12))
    assert load(server, "second").current_snapshot().summary == load(server, "append").current_snapshot().summary

    lake.merge(server, "first")
    (conflict,) = lake.refused_merge(server, "second", granularity="partition", on_conflict="fail")
    assert conflict["partitions"] == ["month=12"]
    (conflict,) = lake.refused_merge(server, "second")
    assert (conflict["reason"], conflict["count"]) == ("duplicate-rows", len(flights.of_months(12)))


def test_a_corrupted_table_is_restored_aside_replayed_and_swapped_in_with_one_commit(server):
    table = flights.create(server.catalog())
    table.append(flights.of_months(1, 2))
    last_good = lake.head(server)
    corrupted_february = with_delay(flights.of_months(2), -9999)
    table.overwrite(corrupted_february, "month == 2")
    table.append(flights.of_months(3))

    server.cli("branch", "create", "repair")
    server.cli("checkout", "repair")
    server.cli("restore-table", flights.TABLE, "--from", f"main@{last_good}")
    flights.assert_holds(load(server, "repair"), flights.of_months(1, 2))
    load(server, "repair").append(flights.of_months(3))

    # Other work on main goes on meanwhile, and survives the swap.
    server.catalog().create_table("nyc.airlines", flights.airlines().schema).append(flights.airlines())
    lake.merge(server, "repair")

    flights.assert_holds(load(server), flights.of_months(1, 2, 3))
    flights.assert_holds(load(server, "main^1"), flights.of_months(1, 3), corrupted_february)
    assert server.catalog().load_table("nyc.airlines").scan().count() == len(flights.airlines())
