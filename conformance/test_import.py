"""Importing tables that PyIceberg wrote elsewhere, and handing their folders to GC."""

import json
import time
from collections import Counter
from pathlib import Path

import pytest

from rig import lake, numbers, old_catalog, programs
from rig.old_catalog import CLIENT_ID, SECRET, TOKEN, WAREHOUSE, OldCatalog, refusal
from rig.paths import binary
from rig.server import Server

OWN_TOKEN = "the-token-for-icefork"


@pytest.fixture
def old(tmp_path):
    catalog = OldCatalog(tmp_path / "old")
    catalog.sql.create_namespace("sales", {"owner": "finance"})
    catalog.create("sales.orders", 1, 2)
    catalog.create("sales.refunds", 10)
    return catalog


@pytest.fixture
def server(tmp_path, old):
    with Server(tmp_path / "server", "--allow-location", str(old.folder)) as running:
        yield running


@pytest.fixture
def front(old):
    with old_catalog.serve(old) as running:
        yield running


def import_files(server, old, *flags, expect=0):
    tables = [old.argument(".".join(name)) for name in old.sql.list_tables("sales")]
    return json.loads(server.cli("import", "--json", *tables, *flags, expect=expect).stdout)


def import_from(server, front, *flags, expect=0, **variables):
    """Returns all that was printed, in which no secret may be."""
    variables = variables or {"ICEFORK_FROM_CREDENTIAL": f"{CLIENT_ID}:{SECRET}"}
    source = ["--from", front.uri, "--from-warehouse", WAREHOUSE]
    environment = programs.environment(server.uri, ICEFORK_TOKEN=OWN_TOKEN, **variables)
    printed = programs.run(binary(), "import", "--into", "main", *source, *flags, env=environment, expect=expect)
    assert SECRET not in printed
    assert TOKEN not in printed
    assert not any(OWN_TOKEN in headers for headers in front.headers_seen)
    return printed


def dotted(identifier):
    return ".".join([*identifier["namespace"], *filter(None, [identifier.get("name")])])


def statuses(report):
    return {dotted(entry["identifier"]): entry["status"] for entry in report["entries"] if entry["kind"] != "namespace"}


def failures(report):
    return {dotted(failure["identifier"]): failure["message"] for failure in report["failures"]}


def collect(server, *flags):
    time.sleep(0.1)  # GC spares a file of the last clock tick.
    server.cli("gc", "--apply", "--min-file-age", "0s", *flags)


def test_metadata_files_land_in_one_commit_and_no_file_is_copied_or_changed(server, old, tmp_path):
    first_snapshot = old.sql.load_table("sales.orders").current_snapshot().snapshot_id
    old.append("sales.orders", 3)
    listed = tmp_path / "tables.csv"
    listed.write_text("name,location\n" + old.argument("sales.orders").replace("=", ",", 1) + "\n")
    server.api("PUT", "/v1/branches/main/rules", {"merge-only": True})
    before, files = lake.head(server), old.files()
    command = ["import", "--list", str(listed), old.argument("sales.refunds")]

    assert "Would import into main: 1 namespace, 2 tables added" in server.cli(*command, "--dry-run").stdout
    assert (lake.head(server), old.files(), server.api("GET", "/v1/runs")["runs"]) == (before, files, [])

    assert "Importing: 3 of 3" in server.cli(*command).stderr
    assert lake.commit(server, "main")["parents"][0] == before
    assert [run["state"] for run in server.api("GET", "/v1/runs")["runs"]] == ["committed"]
    assert numbers.read(server, "main", "sales.orders") == [1, 2, 3]
    assert numbers.read(server, "main", "sales.orders", first_snapshot) == [1, 2]
    assert numbers.read(server, "main", "sales.refunds") == [10]
    assert files.items() <= old.files().items()
    assert [path.name.endswith(".metadata.json") for path in old.files().keys() - files.keys()] == [True, True]
    assert not [path for path in (server.data_dir / "warehouse").rglob("[!.]*") if path.is_file()]


def test_every_failure_is_listed_and_nothing_lands(server, old, tmp_path):
    outside = old.create("sales.outside", 1, location=f"file://{tmp_path}/elsewhere")
    damaged = old.create("sales.damaged", 1)
    Path(damaged.current_snapshot().manifest_list.removeprefix("file://")).unlink()
    numbers.create(server, "main", "sales.refunds", 99)
    before, files = lake.head(server), old.files()
    twin = old.argument("sales.orders").replace("sales.orders=", "sales.twin=")

    found = failures(import_files(server, old, twin, f"sales.lost=file://{old.folder}/lost.metadata.json", expect=1))

    assert found.keys() == {"sales.outside", "sales.damaged", "sales.refunds", "sales.twin", "sales.lost"}
    assert outside.metadata_location in found["sales.outside"]
    assert "--allow-location" in found["sales.outside"]
    assert "current snapshot cannot be read" in found["sales.damaged"]
    assert found["sales.refunds"] == "another table has this name"
    assert "the same table as sales.orders" in found["sales.twin"]
    assert "does not exist" in found["sales.lost"]
    assert (lake.head(server), old.files()) == (before, files)


def test_repeating_it_updates_what_moved_on_and_discards_no_write(server, old):
    old.create("sales.still", 20)
    old.create("sales.both", 30)
    import_files(server, old)
    old.append("sales.orders", 3)
    old.append("sales.both", 31)
    numbers.append(server, "main", "sales.refunds", 11)
    numbers.append(server, "main", "sales.both", 32)
    before = lake.head(server)

    assert failures(import_files(server, old, expect=3)).keys() == {"sales.both"}
    assert lake.head(server) == before

    assert statuses(import_files(server, old, "--take", "sales.both=target")) == {
        "sales.both": "kept",
        "sales.orders": "updated",
        "sales.refunds": "kept",
        "sales.still": "unchanged",
    }
    rows = {name: numbers.read(server, "main", f"sales.{name}") for name in ["orders", "refunds", "both"]}
    assert rows == {"orders": [1, 2, 3], "refunds": [10, 11], "both": [30, 32]}

    assert statuses(import_files(server, old, "--take", "sales=source"))["sales.both"] == "replaced"
    assert numbers.read(server, "main", "sales.both") == [30, 31]
    assert numbers.read(server, "main", "sales.refunds") == [10, 11]
    assert "run-id" not in import_files(server, old)


def test_another_icefork_is_a_source(tmp_path):
    with (
        Server(tmp_path / "source") as source,
        Server(tmp_path / "new", "--allow-location", str(source.data_dir)) as new,
    ):
        lake.branch(source, "etl/prod")
        source.catalog("etl/prod").create_namespace("sales.eu", {"region": "west"})
        numbers.create(source, "etl/prod", "sales.eu.a+b c/d", 1, 2)
        numbers.create(source, "etl/prod", "sales.scratch", 3)
        numbers.create(source, "etl/prod", "hr.people", 4)
        query = {"type": "sql", "sql": "SELECT 1", "dialect": "spark"}
        version = {"version-id": 1, "timestamp-ms": 0, "schema-id": 0, "summary": {}, "default-namespace": ["sales"]}
        schema = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}
        view = {"name": "recent", "schema": schema, "view-version": version | {"representations": [query]}}
        views = "/v1/namespaces/sales@etl%2Fprod/views"
        source.api("POST", views, view)
        command = ["import", "--json", "--from", source.uri, "--from-warehouse", "etl/prod"]
        command += ["--namespace", "sales", "--exclude", "sales.scratch"]

        assert statuses(json.loads(new.cli(*command).stdout)) == {"sales.eu.a+b c/d": "added", "sales.recent": "added"}
        assert new.catalog().list_namespaces() == [("sales",)]
        assert new.catalog().load_namespace_properties("sales.eu")["region"] == "west"
        assert numbers.read(new, "main", "sales.eu.a+b c/d") == [1, 2]

        changed = source.api(
            "POST", f"{views}/recent", {"updates": [{"action": "set-properties", "updates": {"a": "b"}}]}
        )
        assert statuses(json.loads(new.cli(*command).stdout))["sales.recent"] == "updated"
        assert new.api("GET", "/v1/namespaces/sales/views/recent")["metadata"] == changed["metadata"]


def test_a_catalog_with_oauth_a_prefix_pages_and_a_hiccup(server, old, front):
    old.create("sales.eu.a+b c", 5)
    hiccups = [refusal(503, "busy")]
    front.intercept = lambda path: hiccups.pop() if hiccups and path == "sales/tables/orders" else None

    assert "2 namespaces, 3 tables added" in import_from(server, front)
    assert not hiccups
    assert server.catalog().load_namespace_properties("sales")["owner"] == "finance"
    assert numbers.read(server, "main", "sales.orders") == [1, 2]
    assert numbers.read(server, "main", "sales.eu.a+b c") == [5]
    assert "Already up to date" in import_from(server, front, ICEFORK_FROM_TOKEN=TOKEN)


def test_a_refused_secret_is_not_printed_even_if_the_source_quotes_it(server, front):
    assert "answered 401" in import_from(server, front, expect=1, ICEFORK_FROM_CREDENTIAL=f"stranger:{SECRET}")
    assert "Bearer [hidden]" in import_from(server, front, expect=1, ICEFORK_FROM_TOKEN=TOKEN + "x")
    assert "answered 401" in import_from(server, front, expect=1, ICEFORK_FROM_TOKEN="")


def test_failures_of_the_source_are_all_listed(server, old, front):
    old.create("hr.people", 1)
    broken = {"sales/tables/orders": refusal(500, "disk on fire"), "hr/tables": refusal(403, "not yours")}
    front.intercept = broken.get
    before = lake.head(server)

    printed = import_from(server, front, expect=1)

    assert all(text in printed for text in ["2 failures", "sales.orders", "disk on fire", "hr", "not yours"])
    assert lake.head(server) == before


def on_second_reading(front, action):
    """Acts once the run has all the tables, and before it commits."""
    visits = Counter()

    def intercept(path):
        visits[path] += 1
        return action() if (path, visits[path]) == ("sales", 2) else None

    front.intercept = intercept


def test_a_source_that_fails_or_changes_midway_leaves_main_alone(server, old, front):
    before = lake.head(server)
    on_second_reading(front, lambda: refusal(403, "access was revoked"))
    assert "access was revoked" in import_from(server, front, expect=1)

    def change():
        old.append("sales.orders", 3)
        old.create("sales.late", 4)
        old.sql.drop_table("sales.refunds")

    on_second_reading(front, change)
    lines = [" ".join(line.split()) for line in import_from(server, front, expect=1).splitlines()]
    for name, how in {"orders": "changed", "late": "created", "refunds": "dropped"}.items():
        assert f"sales.{name} it was {how} at the source during the import" in lines
    assert lake.head(server) == before
    assert [run["state"] for run in server.api("GET", "/v1/runs")["runs"]] == ["failed", "failed"]

    on_second_reading(front, lambda: old.append("sales.orders", 5))
    assert "warning: sales.orders: it was changed" in import_from(server, front, "--allow-changes")
    assert numbers.read(server, "main", "sales.orders") == [1, 2, 3]
    assert "1 table updated" in import_from(server, front)
    assert numbers.read(server, "main", "sales.orders") == [1, 2, 3, 5]


def test_a_write_to_main_during_the_import_is_not_discarded(server, old, front):
    import_from(server, front)
    old.append("sales.orders", 3)
    on_second_reading(front, lambda: numbers.append(server, "main", "sales.orders", 4))

    assert "sales.orders" in import_from(server, front, expect=3)
    assert numbers.read(server, "main", "sales.orders") == [1, 2, 4]


def test_gc_stays_out_until_adoption_and_then_deletes_exactly_what_was_listed(server, old):
    orders = old.sql.load_table("sales.orders")
    expired = orders.current_snapshot().snapshot_id
    overwritten = Path(next(iter(orders.scan().plan_files())).file.file_path.removeprefix("file://"))
    orders.overwrite(numbers.rows(3))
    orders.maintenance.expire_snapshots().by_id(expired).commit()
    old.create("hr.people", 1)
    import_files(server, old)
    numbers.append(server, "main", "sales.orders", 4)
    files = old.files()

    stale = json.loads(server.cli("adopt", "--json").stdout)["token"]
    orphan = overwritten.with_name("orphan.parquet")
    orphan.write_text("left by a failed job")
    assert "List them again" in server.cli("adopt", "--confirm", stale, expect=1).stderr
    assert f"would delete file://{orphan}" in server.cli("adopt").stdout
    collect(server)
    assert old.files().keys() == files.keys() | {orphan}

    listing = json.loads(server.cli("adopt", "--json").stdout)
    assert not any("refusal" in folder for folder in listing["folders"])
    garbage = [file for folder in listing["folders"] for file in folder.get("garbage", [])]
    listed = {Path(file["location"].removeprefix("file://")) for file in garbage}
    assert listed >= {overwritten, orphan}
    assert "Adopted 4 folders" in server.cli("adopt", "--confirm", listing["token"]).stdout
    assert old.files().keys() >= listed
    collect(server)

    left = old.files()
    (owner_mark,) = left.keys() - files.keys()
    assert owner_mark.name.startswith(".icefork-owner-")
    del left[owner_mark]
    assert left == {path: digest for path, digest in files.items() if path not in listed}
    assert numbers.read(server, "main", "sales.orders") == [3, 4]
    assert numbers.read(server, "main", "sales.refunds") == [10]
    assert old.sql.load_table("hr.people").scan().to_arrow()["id"].to_pylist() == [1]
    server.cli("verify")
