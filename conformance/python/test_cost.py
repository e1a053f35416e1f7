"""What a branch is projected to cost, against what PyIceberg then writes."""

import pyarrow.compute as pc
import pytest

import icefork
from rig import flights, snapshots

MARCH = {"type": "eq", "term": "month", "value": 3}


@pytest.fixture(scope="module")
def loaded(module_server):
    flights.create(module_server.catalog()).append(flights.of_months(*range(1, 12)))
    return module_server


def data_bytes(table):
    return {path: file.file_size_in_bytes for path, file in snapshots.live_files(table).items()}


@pytest.mark.parametrize(
    ("name", "plan", "write"),
    [
        (
            "append",
            lambda: icefork.PlannedWrite(flights.TABLE, "append", rows=len(flights.of_months(12))),
            lambda table: table.append(flights.of_months(12)),
        ),
        (
            "overwrite",
            lambda: icefork.PlannedWrite(flights.TABLE, "overwrite", filter=MARCH),
            lambda table: table.overwrite(flights.of_months(3), "month = 3"),
        ),
        (
            "rewrite",
            lambda: icefork.PlannedWrite(flights.TABLE, "overwrite"),
            lambda table: table.overwrite(flights.everything().filter(pc.field("month") < 12)),
        ),
    ],
)
def test_a_projection_is_within_a_tenth_of_what_is_written(loaded, name, plan, write):
    before = data_bytes(loaded.catalog().load_table(flights.TABLE))
    cost = icefork.connect(loaded.uri).create_branch(name, write_plan=[plan()]).storage
    table = loaded.catalog(name).load_table(flights.TABLE)
    write(table)

    written = sum(size for path, size in data_bytes(table).items() if path not in before)
    reported = loaded.api("GET", f"/v1/storage?branch={name}")["branches"][0]["written-bytes"]
    print(f"{name}: projected {cost.projected_delta_bytes}, data written {written}, with metadata {reported}")
    assert cost.pinned_bytes == sum(before.values())
    assert cost.projected_delta_bytes == pytest.approx(written, rel=0.1)
    assert cost.projected_delta_bytes == pytest.approx(reported, rel=0.1)


def test_a_branch_is_kept_archived_and_restored(lake):
    assert lake.create_branch("dev").archive_at is not None
    assert lake.keep_branch("dev").archive_at is None
    assert lake.archive_branch("dev").state == "archived"
    assert [branch.name for branch in lake.branches()] == ["main"]
    assert lake.restore_branch("dev").state == "active"
