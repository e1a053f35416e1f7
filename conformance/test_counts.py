"""The figures that are shown for what DuckDB and PyIceberg wrote."""

import re

import pytest
import requests

from rig import duck, lake, numbers

ORDERS = "sales.orders"


def in_duckdb(server, ref, *statements):
    with duck.connect(server, ref) as connection:
        connection.execute("USE icefork.sales")
        return [connection.execute(statement).fetchall() for statement in statements][-1]


def listed(server, ref):
    (entry,) = server.api("GET", f"/v1/entries?ref={ref}")["entries"]
    assert not {"rows-at-most", "uncounted"} & entry.keys()
    return entry


def page_text(server, path):
    return " ".join(re.sub(r"<[^>]*>", " ", requests.get(server.uri + path, timeout=60).text).split())


@pytest.mark.parametrize("format_version", [2, 3], ids=["v2", "v3"])
def test_deletes_and_updates_of_duckdb_are_counted(server, format_version):
    server.catalog().create_namespace("sales")
    in_duckdb(
        server,
        "main",
        f"CREATE TABLE orders (id BIGINT, total BIGINT) WITH ('format-version' = {format_version})",
        "INSERT INTO orders SELECT range, 0 FROM range(1000)",
    )
    lake.branch(server, "etl")
    in_duckdb(server, "etl", "DELETE FROM orders WHERE id < 400")
    assert (listed(server, "main")["rows"], listed(server, "etl")["rows"]) == (1000, 600)
    assert re.search(r"removed +400 rows\n", server.cli("diff", "main...etl").stdout)

    in_duckdb(server, "etl", "UPDATE orders SET total = 1 WHERE id >= 500")
    assert re.search(r"sales.orders +table +600 +[1-9].* kB", server.cli("tables", "etl").stdout)
    (change,) = server.api("GET", "/v1/diff?from=main&to=etl")["changes"]
    assert (change["details"]["added"]["rows"], change["details"]["removed"]["rows"]) == (500, 900)
    shown = page_text(server, f"/ui/table?ref=etl&name={ORDERS}&tab=snapshots")
    assert re.search(r"Rows 600 Size [1-9]\S* kB .* \+500 \u2212500 600 .* \u2212400 600 .* \+1,000 1,000 ", shown)
    later = server.api("POST", "/v1/branches", {"name": "later", "from": "etl"}, expect=201)
    assert later["storage"]["pinned-bytes"] == listed(server, "etl")["bytes"]
    # In version 3, DuckDB's summary still counts the deletion vector that the update replaced.
    server.cli("verify")


def test_a_merge_after_duckdb_and_pyiceberg_writes_true_totals(server):
    server.catalog().create_namespace("sales")
    in_duckdb(server, "main", "CREATE TABLE orders AS FROM range(1000) numbers(id)")
    in_duckdb(server, "main", "DELETE FROM orders WHERE id < 400")
    lake.branch(server, "etl")
    numbers.append(server, "etl", ORDERS, 2000)
    in_duckdb(server, "main", "INSERT INTO orders VALUES (3000)")
    lake.merge(server, "etl")

    table = server.catalog().load_table(ORDERS)
    snapshot = table.current_snapshot()
    files = [e.data_file for m in snapshot.manifests(table.io) for e in m.fetch_manifest_entry(table.io)]
    size = sum(file.file_size_in_bytes for file in files)
    totals = [int(snapshot.summary[f"total-{name}"]) for name in ["records", "position-deletes", "files-size"]]
    assert totals == [1002, 400, size]
    assert (listed(server, "main")["rows"], listed(server, "main")["bytes"]) == (602, size)
