"""PyIceberg checks the server's plans against its own, and is offered none, since it cannot read them all."""

import pyarrow
import pyarrow.compute as pc
import pytest
from pydantic import ValidationError
from pyiceberg.catalog.rest import RestCatalog

from rig import flights, lake, numbers, snapshots

FILTERS = [
    "true",
    "false",
    "month == 3",
    "month != 3",
    "month in (1, 4)",
    "month not in (1, 4)",
    "month >= 2 and day < 8",
    "month == 1 or day > 28",
    "not (month <= 2)",
    "day == 31",
    "dep_delay > 900",
    "dep_time is null",
    "year is null",
    "origin == 'JFK'",
    "dest like 'ZZ%'",
    "time_hour >= '2013-03-20T00:00:00+00:00'",
]


@pytest.fixture(scope="module")
def server(module_server):
    """Four months, each in two files. April reached main through a union, and `etl` has no January."""
    table = flights.create(module_server.catalog())
    first_quarter, april = flights.of_months(1, 2, 3), flights.of_months(4)
    table.append(first_quarter.filter(pc.field("day") <= 15))
    table.append(first_quarter.filter(pc.field("day") > 15))
    lake.branch(module_server, "etl")
    etl = module_server.catalog("etl").load_table(flights.TABLE)
    table.append(april.slice(0, 10_000))
    etl.append(april.slice(10_000))
    lake.tag(module_server, "before-union")
    lake.merge(module_server, "etl")
    etl.delete("month == 1")
    return module_server


class Disguised(RestCatalog):
    def _config_headers(self, session):
        super()._config_headers(session)
        session.headers["User-Agent"] = "another client"


def planned_by_server(server, ref="main", table=flights.TABLE):
    catalog = Disguised("icefork", uri=server.uri, warehouse=ref, **{"scan-planning-mode": "server"})
    # PyIceberg quietly plans by itself unless the server advertises the route.
    assert catalog.supports_server_side_planning()
    return catalog.load_table(table)


def planned_by_client(server, ref="main"):
    return server.catalog(ref, {"scan-planning-mode": "client"}).load_table(flights.TABLE)


def plan(scan):
    files = [task.file for task in scan.plan_files()]
    return sorted((file.file_path, file.partition[0], file.record_count, file.file_size_in_bytes) for file in files)


def ids(scan):
    return sorted(scan.to_arrow()["id"].to_pylist())


@pytest.mark.parametrize("row_filter", FILTERS)
def test_both_choose_the_same_files_and_rows(server, row_filter):
    remote = planned_by_server(server).scan(row_filter, selected_fields=("id",))
    local = planned_by_client(server).scan(row_filter, selected_fields=("id",))
    assert plan(remote) == plan(local)
    assert ids(remote) == ids(local)


def test_a_whole_scan_reads_every_row(server):
    flights.assert_holds(planned_by_server(server), flights.of_months(1, 2, 3, 4))


@pytest.mark.parametrize(("ref", "files"), [("main", 8), ("etl", 5), ("before-union", 7)])
def test_a_plan_is_of_its_ref(server, ref, files):
    remote = plan(planned_by_server(server, ref).scan())
    assert remote == plan(planned_by_client(server, ref).scan())
    assert len(remote) == files


def test_every_earlier_snapshot_can_be_planned(server):
    remote, local = planned_by_server(server), planned_by_client(server)
    plans = [plan(remote.scan(snapshot_id=id)) for id in snapshots.history(local)]
    assert plans == [plan(local.scan(snapshot_id=id)) for id in snapshots.history(local)]
    assert [len(files) for files in plans] == [3, 6, 7, 8]


def test_a_filter_can_ignore_letter_case(server):
    assert len(plan(planned_by_server(server).scan("MONTH == 3", case_sensitive=False))) == 2


def test_a_long_plan_comes_whole_through_its_pages(server):
    numbers.create_scattered(server, "wide.scattered", 1001)
    scan = planned_by_server(server, table="wide.scattered").scan()
    assert server.api("POST", "/v1/namespaces/wide/tables/scattered/plan", {})["plan-tasks"]
    assert sorted(task.file.partition[0] for task in scan.plan_files()) == list(range(1001))


def test_pyiceberg_reads_a_null_partition_when_told_to_let_the_server_plan(server):
    rows = pyarrow.table({"id": [1, 2], "p": ["a", None]})
    catalog = server.catalog("main", {"scan-planning-mode": "server"})
    catalog.create_namespace("sparse")
    table = catalog.create_table("sparse.t", rows.schema)
    with table.update_spec() as spec:
        spec.add_identity("p")
    table.append(rows)

    assert ids(table.scan()) == [1, 2]
    with pytest.raises(ValidationError, match="partition"):
        ids(planned_by_server(server, table="sparse.t").scan())
