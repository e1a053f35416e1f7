"""Row diffs and previews of what PyIceberg and DuckDB wrote."""

import json
import math
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlencode
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icefork
from rig import duck, lake, numbers
from rig.server import Server

ORDERS = "sales.orders"


def diff(server, expect=None, **query):
    query = {"from": "main", "to": "etl", "table": ORDERS} | query
    return server.api("GET", f"/v1/diff/rows?{urlencode(query)}", expect=expect)


def preview(server, expect=None, **query):
    return server.api("GET", f"/v1/rows?{urlencode({'table': ORDERS} | query)}", expect=expect)


def counts(answer):
    return answer["added"], answer["removed"], answer["changed"]


def in_duckdb(server, ref, *statements):
    with duck.connect(server, ref) as connection:
        connection.execute("USE icefork.sales")
        for statement in statements:
            connection.execute(statement)


def totals(*pairs):
    schema = pa.schema([("id", pa.int64()), ("total", pa.decimal128(9, 2))])
    return pa.Table.from_pylist([{"id": id, "total": total and Decimal(total)} for id, total in pairs], schema)


def test_copy_on_write_in_each_format(server):
    server.catalog().create_namespace("sales")
    old = totals((1, "9.50"), (2, "20.00"), (4, "1.00"))
    server.catalog().create_table(ORDERS, old.schema).append(old)
    lake.branch(server, "etl")
    server.catalog("etl").load_table(ORDERS).overwrite(totals((1, "9.00"), (2, None), (3, "24.00"), (4, "1.00")))
    server.catalog().load_table(ORDERS).append(totals((5, "5.00")))

    def printed(*options):
        return server.cli("diff", "main...etl", "--key", "id", *options).stdout.splitlines()

    assert printed("--rows") == [
        "sales.orders   1 added, 2 changed   key id",
        "  total   2 changed   sum 29.50 → 33.00   nulls 0 → 1",
        "",
        "      id   total",
        "  ~   1    9.50 → 9.00",
        "  ~   2    20.00 → null",
        "  +   3    24.00",
    ]
    assert printed("--format", "markdown", "--limit", "1") == [
        "### `sales.orders`: 1 added, 2 changed; key `id`",
        "",
        "- `total`: 2 changed, sum 29.50 → 33.00, nulls 0 → 1",
        "",
        "|  | `id` | `total` |",
        "| --- | --- | --- |",
        "| ~ | 1 | 9.50 → 9.00 |",
        "",
        "2 more rows not shown: raise --limit, or use --format csv.",
    ]
    assert printed("--table", ORDERS, "--format", "csv", "--filter", "id > 1") == [
        'change,"id","total"',
        "before,2,20.00",
        "after,2,",
        "added,3,24.00",
    ]
    (table,) = json.loads("".join(printed("--json")))["tables"]
    assert (table["identifier"], counts(table)) == (lake.identifier(ORDERS), (1, 0, 2))
    assert counts(diff(server)) == (3, 3, 0), "no key, and no merge base"
    shown = server.cli("show", ORDERS, "etl", "--filter", "total IS NOT NULL", "--limit", "2").stdout
    assert shown.splitlines() == ["id   total", "1    9.00", "3    24.00"]

    numbers.create(server, "etl", "sales.refunds", 1)
    assert "choose it with --table" in server.cli("diff", "main...etl", "--format", "csv", expect=2).stderr
    assert ORDERS not in server.cli("diff", "main...etl", "--table", "sales.refunds").stdout
    assert 'no column "key"' in server.cli("diff", "main...etl", "--key", "key", expect=1).stderr


@pytest.mark.parametrize("version", [2, 3])
def test_merge_on_read_in_pages(server, version):
    server.catalog().create_namespace("sales")
    in_duckdb(
        server,
        "main",
        "CREATE TABLE orders (id BIGINT, total DOUBLE) "
        f"WITH ('format-version' = {version}, 'icefork.merge.key' = 'id')",
        "INSERT INTO orders SELECT i, i FROM range(30000) numbers(i)",
    )
    lake.branch(server, "etl")
    in_duckdb(server, "etl", "DELETE FROM orders WHERE id < 400", "UPDATE orders SET total = -1 WHERE id >= 19000")

    first = diff(server, pageSize=401)
    in_duckdb(server, "etl", "DELETE FROM orders WHERE id = 19001")
    second = diff(server, pageSize=1, pageToken=first["next-page-token"])

    assert counts(first) == counts(second) == (0, 400, 11000)
    assert [row["before"]["id"] for row in first["rows"]] == [*range(400), 19000]
    assert second["rows"] == [
        {"change": "changed", "before": {"id": 19001, "total": 19001}, "after": {"id": 19001, "total": -1}}
    ]
    total = first["columns"][1]
    assert (total["changed"], total["after"]) == (11000, {"nulls": 0, "min": -1, "max": -1, "sum": -11000})
    assert preview(server, ref="etl", filter="id <= 400")["rows"] == [{"id": 400, "total": 400}]
    assert len(server.cli("diff", "main", "etl", "--format", "csv").stdout.splitlines()) == 1 + 401 + 2 * 10999
    diff(server, expect=400, pageToken=server.api("GET", "/v1/commits?pageSize=1")["next-page-token"])


def test_duckdb_reads_the_deletion_vectors_of_a_merge_in_several_files(server):
    server.catalog().create_namespace("sales")
    in_duckdb(
        server,
        "main",
        "CREATE TABLE orders (id BIGINT, a INT, b INT) "
        "WITH ('format-version' = 3, 'icefork.merge.key' = 'id', 'write.merge.mode' = 'merge-on-read')",
        "INSERT INTO orders SELECT i, 0, 0 FROM range(150000) numbers(i)",
    )
    lake.branch(server, "etl")
    in_duckdb(server, "etl", "UPDATE orders SET a = 1 WHERE id % 10 = 0 OR id BETWEEN 100 AND 20000")
    in_duckdb(server, "main", "UPDATE orders SET b = 1 WHERE id % 15 = 0")

    lake.merge(server, "etl", granularity="row")

    with duck.connect(server, "main") as connection:
        found = connection.sql("SELECT count(*), count(DISTINCT id), sum(a), sum(b) FROM icefork.sales.orders")
        assert found.fetchall() == [(150000, 150000, 32910, 10000)]


def test_a_row_is_the_same_whichever_engine_wrote_it(server):
    row = {
        "id": 1,
        "price": Decimal("-1.50"),
        "seen": datetime(2025, 5, 19, 6, 11, 33, 7, UTC),
        "score": float("nan"),
        "token": UUID(int=5).bytes,
        "place": {"city": "Köln", "zip": None},
        "tags": ["a", None],
        "sizes": [("b", 2), ("a", 1)],
    }
    schema = pa.schema(
        {
            "id": pa.int64(),
            "price": pa.decimal128(9, 2),
            "seen": pa.timestamp("us", "UTC"),
            "score": pa.float32(),
            "token": pa.uuid(),
            "place": pa.struct({"city": pa.string(), "zip": pa.int32()}),
            "tags": pa.large_list(pa.large_string()),
            "sizes": pa.map_(pa.string(), pa.int32()),
        }
    )
    server.catalog().create_namespace("sales")
    server.catalog().create_table(ORDERS, schema).append(pa.Table.from_pylist([row, {"id": 2}], schema))
    lake.branch(server, "etl")
    in_duckdb(server, "etl", "UPDATE orders SET sizes = MAP {'a': 1, 'b': 2} WHERE id = 1")

    assert server.api("GET", "/v1/diff?to=etl")["changes"][0]["details"]["added"]["rows"] == 1
    assert counts(diff(server)) == (0, 0, 0)
    assert preview(server, filter="id = 1")["rows"] == [
        {
            "id": 1,
            "price": "-1.50",
            "seen": "2025-05-19T06:11:33.000007+00:00",
            "score": "NaN",
            "token": str(UUID(int=5)),
            "place": {"city": "Köln", "zip": None},
            "tags": ["a", None],
            "sizes": {"keys": ["a", "b"], "values": [1, 2]},
        }
    ]

    server.catalog("etl").drop_table(ORDERS)
    removed = icefork.connect(server.uri).diff_rows("main", "etl", ORDERS).to_pylist()
    assert math.isnan(removed[0]["before"].pop("score"))
    del row["score"]
    assert removed == [
        {"change": "removed", "before": row | {"sizes": [("a", 1), ("b", 2)]}, "after": None},
        {"change": "removed", "before": dict.fromkeys(schema.names) | {"id": 2}, "after": None},
    ]


def test_python_gets_every_page_as_arrow(server):
    server.catalog().create_namespace("sales")
    in_duckdb(
        server,
        "main",
        "CREATE TABLE orders AS SELECT i id, true ok, DATE '1969-12-31' AS day, TIME '01:02:03.5' AS clock, "
        "TIMESTAMP '2025-05-19 06:11:33' AS seen, 'a'::BLOB AS raw FROM range(10002) numbers(i)",
    )
    lake.branch(server, "etl")
    in_duckdb(server, "etl", "UPDATE orders SET ok = false")
    client = icefork.connect(server.uri)

    changed = client.diff_rows("main", "etl", ORDERS, key="id", filter="id > 0")

    assert changed["change"].to_pylist() == ["changed"] * 10001
    for side, ref in [("before", "main"), ("after", "etl")]:
        scanned = server.catalog(ref).load_table(ORDERS).scan("id > 0").to_arrow().sort_by("id")
        assert changed[side].to_pylist() == scanned.to_pylist()
    assert client.diff_rows("main", "main", ORDERS).schema == changed.schema

    server.catalog("etl").drop_table(ORDERS)
    in_duckdb(server, "etl", "CREATE TABLE orders AS SELECT 1 AS day")
    with pytest.raises(ValueError, match="does not fit the newer version's column types"):
        client.diff_rows("main", "etl", ORDERS)


def test_branches_that_merged_each_other_have_a_combined_base(server):
    numbers.create(server, "main", ORDERS, 1)
    lake.branch(server, "etl")
    numbers.append(server, "main", ORDERS, 2)
    numbers.append(server, "etl", ORDERS, 3)
    lake.tag(server, "earlier")
    lake.merge(server, "etl")
    lake.merge(server, "earlier", "etl")
    assert counts(diff(server)) == (0, 0, 0)

    numbers.append(server, "main", ORDERS, 4)
    numbers.append(server, "etl", ORDERS, 5)
    assert diff(server, **{"merge-base": "true"})["rows"] == [{"change": "added", "after": {"id": 5}}]


def test_tables_that_were_renamed_added_and_dropped(server):
    numbers.create(server, "main", ORDERS, 1, 2)
    numbers.create(server, "main", "sales.old", 7)
    lake.branch(server, "etl")
    numbers.append(server, "etl", ORDERS, 3)
    server.catalog("etl").rename_table(ORDERS, "sales.final")
    server.catalog("etl").drop_table("sales.old")
    numbers.create(server, "etl", "sales.new", 8, 9)

    expected = {ORDERS: (1, 0, 0), "sales.final": (1, 0, 0), "sales.old": (0, 1, 0), "sales.new": (2, 0, 0)}
    assert {name: counts(diff(server, table=name)) for name in expected} == expected
    diff(server, expect=404, table="sales.missing")
    diff(server, expect=400, table="orders")


def test_added_files_are_read_only_below_an_allowed_location(tmp_path):
    for folder in ["lake", "allowed", "private"]:
        (tmp_path / folder).mkdir()
        pq.write_table(numbers.rows(1), tmp_path / folder / "a.parquet")
    with Server(tmp_path / "lake", "--allow-location", str(tmp_path / "allowed")) as server:
        table = numbers.create(server, "main", ORDERS)
        table.add_files([(tmp_path / "allowed/a.parquet").as_uri()])
        assert preview(server)["rows"] == [{"id": 1}]

        table.add_files([(tmp_path / "private/a.parquet").as_uri()])
        assert "is not below the warehouse" in preview(server, expect=400)["error"]["message"]


def test_the_work_limit(tmp_path):
    with Server(tmp_path, "--row-work-limit", "100") as server:
        numbers.create(server, "main", ORDERS, 1)
        assert "raise the server's --row-work-limit" in preview(server, expect=413)["error"]["message"]


def test_a_page_that_fails_its_checksum_is_refused(server):
    rows = pa.table({"id": range(100_000), "names": [[f"name {n}"] for n in range(100_000)]})
    catalog = server.catalog()
    catalog.create_namespace("sales")
    catalog.create_table(ORDERS, rows.schema)
    lake.branch(server, "etl")
    orders = server.catalog("etl").load_table(ORDERS)
    path = Path(orders.properties["write.data.path"].removeprefix("file://")) / "checked.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    # With such small pages, some reads end within a header.
    small_pages = {"data_page_size": 1, "write_batch_size": 7}
    pq.write_table(rows, path, write_page_checksum=True, compression="none", use_dictionary=False, **small_pages)
    orders.add_files([path.as_uri()])
    assert counts(diff(server)) == (100_000, 0, 0)

    content = path.read_bytes()
    path.write_bytes(content.replace(b"name 99991", b"name 00000"))
    assert "does not match its checksum" in diff(server, expect=400, key="id")["error"]["message"]
