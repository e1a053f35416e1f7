"""Write on a branch, merge atomically, read the past: on a year of real flights."""

from dataclasses import dataclass

import pytest
from pyiceberg.exceptions import ForbiddenError

from rig import flights, lake

UP_TO_NOVEMBER = range(1, 12)


@dataclass
class Year:
    before_merge: dict
    branch_head: str
    merge: dict


@pytest.fixture(scope="module")
def year(module_server):
    """Eleven months on main, tagged. December and the airlines came through a branch."""
    server = module_server
    flights.create(server.catalog()).append(flights.of_months(*UP_TO_NOVEMBER))
    server.cli("tag", "create", "v1.0")
    before_merge = lake.commit(server, "main")

    server.cli("branch", "create", "etl/december")
    etl = server.catalog("etl/december")
    etl.load_table(flights.TABLE).append(flights.of_months(12))
    etl.create_table("nyc.airlines", flights.airlines().schema).append(flights.airlines())

    assert lake.head(server) == before_merge["hash"]
    assert_is_before_merge(server.catalog())
    assert_is_whole_year(etl)

    server.cli("merge", "etl/december", "--into", "main")
    return Year(before_merge, lake.head(server, "etl/december"), lake.commit(server, "main"))


def assert_is_before_merge(catalog):
    assert catalog.list_tables("nyc") == [("nyc", "flights")]
    flights.assert_holds(catalog.load_table(flights.TABLE), flights.of_months(*UP_TO_NOVEMBER))


def assert_is_whole_year(catalog):
    assert catalog.list_tables("nyc") == [("nyc", "airlines"), ("nyc", "flights")]
    assert catalog.load_table("nyc.airlines").scan().to_arrow().to_pylist() == flights.airlines().to_pylist()
    flights.assert_holds(catalog.load_table(flights.TABLE), flights.everything())


def test_both_tables_appear_in_one_commit(module_server, year):
    assert year.merge["parents"] == [year.before_merge["hash"], year.branch_head]
    assert_is_whole_year(module_server.catalog())
    assert module_server.catalog().load_table(flights.TABLE).scan().count() == 336_776


def test_the_diff_of_the_merge_counts_december(module_server, year):
    changes = module_server.api("GET", "/v1/diff?from=v1.0&to=main")["changes"]
    added, changed = sorted(changes, key=lambda change: change["change"])
    assert (added["identifier"], added["change"]) == (lake.identifier("nyc.airlines"), "added")
    assert (changed["identifier"], changed["change"]) == (lake.identifier(flights.TABLE), "changed")
    assert changed["details"]["added"]["rows"] == len(flights.of_months(12))
    assert changed["details"]["removed"]["rows"] == 0
    assert changed["details"]["partitions"] == ["month=12"]


@pytest.mark.parametrize("form", ["v1.0", "main@{hash:.8}", "@{hash}", "main^1", "main*{commit-date}"])
def test_a_ref_reads_the_state_before_the_merge(module_server, year, form):
    assert_is_before_merge(module_server.catalog(form.format_map(year.before_merge)))


@pytest.mark.parametrize("form", ["main@{hash}", "main*{commit-date}"])
def test_a_ref_reads_the_merge(module_server, year, form):
    assert_is_whole_year(module_server.catalog(form.format_map(year.merge)))


def test_time_travel_on_main_never_shows_the_branch_before_it_was_merged(module_server, year):
    branch_written_at = lake.commit(module_server, "etl/december")["commit-date"]
    assert_is_before_merge(module_server.catalog(f"main*{branch_written_at}"))


@pytest.mark.parametrize("ref", ["v1.0", "main^1"])
def test_the_past_takes_no_write(module_server, year, ref):
    table = module_server.catalog(ref).load_table(flights.TABLE)
    with pytest.raises(ForbiddenError, match="branch"):
        table.append(flights.of_months(12).slice(0, 10))
    assert lake.head(module_server, ref) == year.before_merge["hash"]
    assert lake.head(module_server) == year.merge["hash"]
