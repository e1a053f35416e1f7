"""DuckDB on a branch, and what it and PyIceberg read after the merge."""

import duckdb
import pytest

from rig import duck, flights, lake, numbers, snapshots
from rig.server import Server

BRANCH = "etl/log"
ORDERS = "sales.orders"


@pytest.fixture
def server(server):
    server.catalog().create_namespace("sales")
    lake.branch(server, BRANCH)
    return server


def run(server, ref, *statements):
    """Returns the rows of the last statement. Names resolve in the namespace `sales` of the ref."""
    with duck.connect(server, ref) as connection:
        connection.execute("USE icefork.sales")
        return [connection.execute(statement).fetchall() for statement in statements][-1]


def assert_both_read(server, ref, expected):
    assert run(server, ref, "FROM orders ORDER BY id") == expected
    scanned = server.catalog(ref).load_table(ORDERS).scan().to_arrow().sort_by("id")
    assert [tuple(row.values()) for row in scanned.to_pylist()] == expected


def create_orders(format_version, partitioning=""):
    return (
        f"CREATE TABLE orders (id BIGINT, region VARCHAR) {partitioning} WITH ('format-version' = {format_version})",
        "INSERT INTO orders VALUES (1, 'east'), (2, 'east'), (3, 'west'), (4, 'west')",
    )


def catch_up(server):
    server.api("POST", "/v1/branches/etl%2Flog/fast-forward", {})


def test_a_table_created_from_a_query_reaches_main_by_merge(server):
    run(server, BRANCH, "CREATE TABLE orders AS FROM range(3) numbers(id)")
    assert run(server, BRANCH, "SHOW TABLES") == [("orders",)]
    assert run(server, "main", "SHOW TABLES") == []

    lake.merge(server, BRANCH)

    assert_both_read(server, "main", [(0,), (1,), (2,)])


def test_a_table_can_be_created_from_a_query_with_its_files_in_its_location(tmp_path):
    with Server(tmp_path, "--files-in-table-location") as server:
        server.catalog().create_namespace("sales")
        run(server, "main", "CREATE TABLE orders AS FROM range(3) numbers(id)")
        assert_both_read(server, "main", [(0,), (1,), (2,)])


def test_namespaces_and_tables_are_created_renamed_and_dropped_on_the_branch_only(server):
    run(server, "main", *create_orders(2), "CREATE TABLE refunds (id BIGINT)")
    catch_up(server)
    before = lake.head(server)

    run(
        server,
        BRANCH,
        "CREATE SCHEMA icefork.staging",
        "CREATE SCHEMA icefork.scratch",
        "DROP SCHEMA icefork.scratch",
        "DROP TABLE refunds",
        "ALTER TABLE orders RENAME TO purchases",
    )
    assert lake.head(server) == before

    lake.merge(server, BRANCH)
    assert server.catalog().list_namespaces() == [("sales",), ("staging",)]
    assert run(server, "main", "SHOW TABLES") == [("purchases",)]
    assert numbers.read(server, "main", "sales.purchases") == [1, 2, 3, 4]


@pytest.mark.parametrize("partitioning", ["", "PARTITIONED BY (region)"], ids=["unpartitioned", "partitioned"])
@pytest.mark.parametrize("format_version", [2, 3], ids=["v2", "v3"])
def test_insert_update_delete_and_merge_into(server, format_version, partitioning):
    run(server, "main", *create_orders(format_version, partitioning))
    catch_up(server)

    run(
        server,
        BRANCH,
        "INSERT INTO orders VALUES (5, 'north')",
        "UPDATE orders SET region = 'south' WHERE id = 1",
        "DELETE FROM orders WHERE id = 3",
        """MERGE INTO orders USING (VALUES (5, 'west'), (6, 'east')) news(id, region) ON orders.id = news.id
           WHEN MATCHED THEN UPDATE SET region = news.region
           WHEN NOT MATCHED THEN INSERT VALUES (news.id, news.region)""",
    )
    assert_both_read(server, "main", [(1, "east"), (2, "east"), (3, "west"), (4, "west")])

    lake.merge(server, BRANCH)
    assert_both_read(server, "main", [(1, "south"), (2, "east"), (4, "west"), (5, "west"), (6, "east")])


@pytest.mark.parametrize("format_version", [2, 3], ids=["v2", "v3"])
def test_a_deleted_draft_is_published_as_one_append(server, format_version):
    run(server, BRANCH, *create_orders(format_version), "DELETE FROM orders WHERE id > 1")

    lake.merge(server, BRANCH)

    assert_both_read(server, "main", [(1, "east")])
    published = server.catalog().load_table(ORDERS).snapshots()
    assert [snapshot.summary.operation.value for snapshot in published] == ["append"]


@pytest.mark.parametrize("format_version", [2, 3], ids=["v2", "v3"])
def test_inserts_on_both_sides_union(server, format_version):
    run(server, "main", *create_orders(format_version), "DELETE FROM orders WHERE id = 2")
    catch_up(server)
    run(server, BRANCH, "INSERT INTO orders VALUES (5, 'east')", "INSERT INTO orders VALUES (6, 'west')")
    run(server, "main", "INSERT INTO orders VALUES (7, 'east')")

    lake.merge(server, BRANCH)
    run(server, "main", "INSERT INTO orders VALUES (8, 'west')")

    expected = [(1, "east"), (3, "west"), (4, "west"), (5, "east"), (6, "west"), (7, "east"), (8, "west")]
    assert_both_read(server, "main", expected)
    if format_version == 3:
        assert run(server, "main", "SELECT count(DISTINCT _row_id) FROM orders") == [(len(expected),)]


@pytest.mark.parametrize("format_version", [2, 3], ids=["v2", "v3"])
def test_deletes_in_different_partitions_merge(server, format_version):
    run(server, "main", *create_orders(format_version, "PARTITIONED BY (region)"))
    catch_up(server)
    run(server, BRANCH, "DELETE FROM orders WHERE id = 1")
    run(server, "main", "UPDATE orders SET id = 30 WHERE id = 3")
    lake.refused_merge(server, BRANCH)

    lake.merge(server, BRANCH, granularity="partition")

    assert_both_read(server, "main", [(2, "east"), (4, "west"), (30, "west")])


@pytest.mark.parametrize("format_version", [2, 3], ids=["v2", "v3"])
def test_deletes_in_one_partition_conflict(server, format_version):
    run(server, "main", *create_orders(format_version, "PARTITIONED BY (region)"))
    catch_up(server)
    run(server, BRANCH, "DELETE FROM orders WHERE id = 1")
    run(server, "main", "DELETE FROM orders WHERE id = 2")

    (conflict,) = lake.refused_merge(server, BRANCH, granularity="partition")

    assert conflict["partitions"] == ["identity_region_2=east"]


@pytest.mark.parametrize(
    ("column_type", "term", "one", "other"),
    [
        ("VARCHAR", "value", "", "São Paulo"),
        ("BOOLEAN", "value", "false", "true"),
        ("DECIMAL(9, 2)", "value", "-12.30", "1.28"),
        ("DATE", "value", "2025-05-19", "1969-12-31"),
        ("TIMESTAMP", "value", "2025-05-19 06:11:33.123456", "1971-01-01 00:00:00"),
        ("UUID", "value", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "00000000-0000-0000-0000-000000000001"),
        ("TIMESTAMP", "day(value)", "2025-05-19 06:11:33", "1971-01-01 00:00:00"),
        ("BIGINT", "bucket(16, value)", "34", "1"),
    ],
    ids=["string", "boolean", "decimal", "date", "timestamp", "uuid", "day", "bucket"],
)
def test_a_v3_union_keeps_partition_values(server, column_type, term, one, other):
    """On v3, which PyIceberg cannot write, a merge builds each file's entry anew."""
    create = f"CREATE TABLE orders (id BIGINT, value {column_type}) PARTITIONED BY ({term}) WITH ('format-version' = 3)"
    run(server, "main", create)
    catch_up(server)
    run(server, BRANCH, f"INSERT INTO orders VALUES (1, '{one}'), (2, '{other}'), (3, NULL)")
    run(server, "main", f"INSERT INTO orders VALUES (4, '{one}')")

    lake.merge(server, BRANCH)

    with duck.connect(server, "main") as connection:
        for condition, ids in [(f"= '{one}'", [1, 4]), (f"= '{other}'", [2]), ("IS NULL", [3])]:
            found = connection.execute(f"SELECT id FROM icefork.sales.orders WHERE value {condition} ORDER BY id")
            assert [id for (id,) in found.fetchall()] == ids
    written, merged = (snapshots.live_files(server.catalog(ref).load_table(ORDERS)) for ref in [BRANCH, "main"])
    assert [merged[path].partition for path in written] == [file.partition for file in written.values()]


def test_schema_evolution_merges_with_an_insert_on_main(server):
    run(server, "main", "CREATE TABLE orders (id INTEGER, region VARCHAR, unused DATE)")
    run(server, "main", "INSERT INTO orders VALUES (1, 'east', NULL)")
    catch_up(server)
    run(
        server,
        BRANCH,
        "ALTER TABLE orders ADD COLUMN total DOUBLE",
        "ALTER TABLE orders RENAME COLUMN region TO area",
        "ALTER TABLE orders ALTER COLUMN id TYPE BIGINT",
        "INSERT INTO orders VALUES (5000000000, 'west', NULL, 9.5)",
    )
    run(server, "main", "INSERT INTO orders VALUES (2, 'east', NULL)")

    lake.merge(server, BRANCH)
    run(server, "main", "ALTER TABLE orders DROP COLUMN unused")

    assert [column[0] for column in run(server, "main", "DESCRIBE orders")] == ["id", "area", "total"]
    assert_both_read(server, "main", [(1, "east", None), (2, "east", None), (5_000_000_000, "west", 9.5)])


def test_partition_evolution_merges_with_an_insert_on_main(server):
    run(server, "main", *create_orders(2))
    catch_up(server)
    run(server, BRANCH, "ALTER TABLE orders SET PARTITIONED BY (region)", "INSERT INTO orders VALUES (5, 'east')")
    run(server, "main", "INSERT INTO orders VALUES (6, 'east')")

    lake.merge(server, BRANCH)

    assert [field.source_id for field in server.catalog().load_table(ORDERS).spec().fields] == [2]
    assert run(server, "main", "SELECT id FROM orders WHERE region = 'east' ORDER BY id") == [(1,), (2,), (5,), (6,)]
    assert numbers.read(server, "main", ORDERS) == [1, 2, 3, 4, 5, 6]


def test_time_travel_and_metadata_functions(server):
    run(server, BRANCH, *create_orders(2), "INSERT INTO orders VALUES (5, 'east')")
    first, second = server.catalog(BRANCH).load_table(ORDERS).snapshots()

    listed = run(
        server, BRANCH, "SELECT snapshot_id FROM iceberg_snapshots(icefork.sales.orders) ORDER BY sequence_number"
    )
    assert listed == [(first.snapshot_id,), (second.snapshot_id,)]
    assert run(server, BRANCH, "SELECT sum(record_count) FROM iceberg_metadata(icefork.sales.orders)") == [(5,)]
    assert run(server, BRANCH, f"SELECT count(*) FROM orders AT (VERSION => {first.snapshot_id})") == [(4,)]
    assert run(server, BRANCH, f"SELECT count(*) FROM orders AT (TIMESTAMP => epoch_ms({first.timestamp_ms}))") == [
        (4,)
    ]
    assert run(server, f"{BRANCH}^1", "SELECT count(*) FROM orders") == [(4,)]


def test_a_transaction_on_two_tables_is_one_commit(server):
    run(server, BRANCH, "CREATE TABLE orders (id BIGINT)", "CREATE TABLE refunds (id BIGINT)")
    before = lake.head(server, BRANCH)

    run(server, BRANCH, "BEGIN", "INSERT INTO orders VALUES (1)", "INSERT INTO refunds VALUES (2)", "COMMIT")

    assert lake.commit(server, BRANCH)["parents"] == [before]
    assert numbers.read(server, BRANCH, ORDERS) == [1]
    assert numbers.read(server, BRANCH, "sales.refunds") == [2]


def test_one_query_compares_and_writes_other_refs_through_the_namespace(server):
    run(server, "main", *create_orders(2))
    lake.tag(server, "v1.0")
    catch_up(server)

    run(server, "main", f"""INSERT INTO icefork."sales@{BRANCH}".orders VALUES (5, 'east')""")

    for older in ["sales", '"sales@v1.0"', f'"sales@@{lake.head(server)[:8]}"']:
        query = f'FROM icefork."sales@{BRANCH}".orders EXCEPT FROM icefork.{older}.orders'
        assert run(server, "main", query) == [(5, "east")]


def test_a_tag_takes_no_write(server):
    run(server, "main", *create_orders(2))
    lake.tag(server, "v1.0")

    with pytest.raises(duckdb.Error, match="read-only, since it is a tag"):
        run(server, "v1.0", "INSERT INTO orders VALUES (5, 'east')")

    assert numbers.read(server, "v1.0", ORDERS) == [1, 2, 3, 4]


def test_flights_written_by_both_clients_union(server):
    flights.create(server.catalog()).append(flights.of_months(1))
    catch_up(server)
    with duck.connect(server, BRANCH) as connection:
        connection.register("february", flights.of_months(2))
        connection.execute("INSERT INTO icefork.nyc.flights FROM february")
    server.catalog().load_table(flights.TABLE).append(flights.of_months(3))

    lake.merge(server, BRANCH)

    flights.assert_holds(server.catalog().load_table(flights.TABLE), flights.of_months(1, 2, 3))
    for month in [1, 2, 3]:
        ids = run(server, "main", f"SELECT id FROM icefork.nyc.flights WHERE month = {month} ORDER BY id")
        assert [id for (id,) in ids] == flights.of_months(month)["id"].to_pylist()
