"""Everyday pairs of jobs, one on a branch and one on main, merged under each granularity.

A safe pair merges by row with no help. An unsafe pair conflicts, unless by row its equal inserts are there once.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import duckdb
import pyarrow as pa
import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.table import Table
from pyiceberg.types import StringType

from rig import duck, lake
from rig.server import Server

Row = dict[str, Any]

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "day": pa.date32(),
        "status": pa.string(),
        "total": pa.int64(),
        "loaded_at": pa.timestamp("us", "UTC"),
    }
)


def may(day: int, hour: int = 0) -> datetime:
    return datetime(2025, 5, day, hour, tzinfo=UTC)


def order(id: int, **values: Any) -> Row:
    """Returns an order, whose id begins with its day: 23 is the third order of 2 May."""
    return {"id": id, "day": date(2025, 5, id // 10), "status": "new", "total": id, "loaded_at": may(1)} | values


def day(number: int, **values: Any) -> list[Row]:
    return [order(10 * number + i, **values) for i in (1, 2, 3)]


BASE = day(1) + day(2)


def base_with(*written: Row, without: tuple[int, ...] = ()) -> list[Row]:
    return [row for id, row in {row["id"]: row for row in [*BASE, *written]}.items() if id not in without]


@dataclass
class Engines:
    pyiceberg: RestCatalog
    duckdb: duckdb.DuckDBPyConnection


@dataclass
class Orders:
    """The table of one pair, on one branch."""

    engines: Engines
    name: str
    branch: str

    def load(self) -> Table:
        return self.engines.pyiceberg.load_table((f"sales@{self.branch}", self.name))

    def execute(self, statement: str) -> duckdb.DuckDBPyConnection:
        return self.engines.duckdb.execute(statement.format(orders=f'icefork."sales@{self.branch}".{self.name}'))

    def assert_rows(self, expected: list[Row]) -> None:
        def counted(rows: list[Row]) -> Counter[frozenset[Any]]:
            return Counter(frozenset(cell for cell in row.items() if cell[1] is not None) for row in rows)

        assert counted(self.load().scan().to_arrow().to_pylist()) == counted(expected), f"PyIceberg at {self.branch}"
        in_duckdb = self.execute("FROM {orders}").to_arrow_table().to_pylist()
        assert counted(in_duckdb) == counted(expected), f"DuckDB at {self.branch}"


Job = Callable[[Orders], object]


def arrow(rows: list[Row]) -> pa.Table:
    return pa.Table.from_pylist(rows, SCHEMA)


def append(*rows: Row) -> Job:
    return lambda orders: orders.load().append(arrow(list(rows)))


def overwrite_day(rows: list[Row]) -> Job:
    return lambda orders: orders.load().overwrite(arrow(rows), f"day = '{rows[0]['day']}'")


def upsert(*rows: Row) -> Job:
    return lambda orders: orders.load().upsert(arrow(list(rows)), ["id"])


def delete(condition: str) -> Job:
    return lambda orders: orders.load().delete(condition)


def sql(*statements: str) -> Job:
    return lambda orders: [orders.execute(statement) for statement in statements]


def update(id: int, assignment: str) -> Job:
    return sql(f"UPDATE {{orders}} SET {assignment} WHERE id = {id}")


def add_column(name: str, filled_where: str) -> Job:
    def job(orders: Orders) -> None:
        with orders.load().update_schema() as schema:
            schema.add_column(name, StringType())
        orders.execute(f"UPDATE {{orders}} SET {name} = 'some {name}' WHERE {filled_where}")

    return job


def in_turn(*jobs: Job) -> Job:
    return lambda orders: [job(orders) for job in jobs]


def without_statistics(orders: Orders) -> None:
    orders.load().transaction().set_properties({"write.metadata.metrics.default": "counts"}).commit_transaction()


def rename_stamp(orders: Orders) -> None:
    with orders.load().update_schema() as schema:
        schema.rename_column("loaded_at", "loaded")


def events(*hours: int) -> list[Row]:
    """Returns rows that are equal but for a time, which each has of its own."""
    return [order(31 + i, loaded_at=may(4, hour)) for i, hour in enumerate(hours)]


def rewrite_with_load(hour: int) -> Job:
    return overwrite_day([*day(2), order(24, loaded_at=may(4, hour)), order(25, loaded_at=may(4, hour))])


def select_days(first: int, last: int, stamp: str = f"TIMESTAMPTZ '{may(1)}'") -> str:
    return (
        f"SELECT 10 * d + i AS id, make_date(2025, 5, d) AS day, 'new', 10 * d + i, {stamp} "
        f"FROM generate_series({first}, {last}) days(d), generate_series(1, 3) numbers(i)"
    )


def delete_and_insert(select: str) -> Job:
    return sql("DELETE FROM {orders} WHERE day = '2025-05-03'", "INSERT INTO {orders} " + select)


def incremental_model(until: int) -> Job:
    """Is what dbt runs for an incremental model with no unique_key."""
    return sql(f"INSERT INTO {{orders}} FROM ({select_days(1, until)}) WHERE day > (SELECT max(day) FROM {{orders}})")


GRANULARITIES = ("table", "partition", "row")

# The outcome under each granularity: the reason of the conflict, or MERGES.
MERGES = "merges"
ALWAYS = (MERGES, MERGES, MERGES)
FROM_PARTITION = ("both-changed", MERGES, MERGES)
ONLY_BY_ROW = ("both-changed", "both-changed", MERGES)
CLASH = ("both-changed", "both-changed", "rows")
SAME_KEYS_ONCE = ("duplicate-keys", "duplicate-keys", MERGES)
SAME_ROWS_ONCE = ("duplicate-rows", "duplicate-rows", MERGES)
SAME_KEYS_CLASH = ("duplicate-keys", "duplicate-keys", "rows")
SAME_ROWS = ("duplicate-rows", "duplicate-rows", "duplicate-rows")


@dataclass
class Pair:
    on_branch: Job
    on_main: Job
    outcomes: tuple[str, str, str]
    # What the table must hold, wherever the pair merges.
    rows: list[Row] | None = None
    has_key: bool = True


SAFE = {
    "different_days_loaded": Pair(
        overwrite_day(day(3)), overwrite_day(day(4)), ALWAYS, base_with(*day(3), *day(4)), has_key=False
    ),
    "late_rows_for_one_day": Pair(append(order(24)), append(order(25)), ALWAYS, base_with(order(24), order(25))),
    "different_days_reloaded": Pair(
        overwrite_day(day(1, total=0)),
        overwrite_day(day(2, total=1)),
        FROM_PARTITION,
        day(1, total=0) + day(2, total=1),
    ),
    "old_day_dropped_and_new_day_loaded": Pair(
        delete("day < '2025-05-02'"), append(*day(3)), FROM_PARTITION, day(2) + day(3), has_key=False
    ),
    "updates_of_different_rows": Pair(
        update(11, "total = 0"), update(12, "total = 1"), ONLY_BY_ROW, base_with(order(11, total=0), order(12, total=1))
    ),
    "updates_of_different_rows_without_a_key": Pair(
        update(11, "total = 0"),
        upsert(order(12, total=1)),
        ONLY_BY_ROW,
        base_with(order(11, total=0), order(12, total=1)),
        has_key=False,
    ),
    "updates_of_different_columns": Pair(
        update(11, "total = 0"),
        upsert(order(11, status="paid")),
        ONLY_BY_ROW,
        base_with(order(11, total=0, status="paid")),
    ),
    "the_same_update": Pair(
        update(11, "total = 0"), upsert(order(11, total=0)), ONLY_BY_ROW, base_with(order(11, total=0))
    ),
    "update_and_late_rows": Pair(
        update(21, "total = 0"), append(order(24)), ONLY_BY_ROW, base_with(order(21, total=0), order(24))
    ),
    "update_and_rewrite": Pair(
        update(11, "total = 0"), overwrite_day(day(1)), ONLY_BY_ROW, base_with(order(11, total=0))
    ),
    "delete_and_update_of_other_rows": Pair(
        delete("id = 11"), update(12, "total = 0"), ONLY_BY_ROW, base_with(order(12, total=0), without=(11,))
    ),
    "deletes_of_different_rows": Pair(
        sql("DELETE FROM {orders} WHERE id = 11"),
        sql("DELETE FROM {orders} WHERE id = 12"),
        ONLY_BY_ROW,
        base_with(without=(11, 12)),
        has_key=False,
    ),
    "the_same_delete": Pair(delete("id = 11"), delete("id = 11"), ONLY_BY_ROW, base_with(without=(11,)), has_key=False),
    "upserts_of_different_keys": Pair(
        upsert(order(11, total=0), order(14)),
        upsert(order(12, total=1), order(15)),
        ONLY_BY_ROW,
        base_with(order(11, total=0), order(12, total=1), order(14), order(15)),
    ),
    "move_to_another_day_and_update": Pair(
        update(11, "day = '2025-05-02'"),
        update(11, "total = 0"),
        ONLY_BY_ROW,
        base_with(order(11, day=date(2025, 5, 2), total=0)),
    ),
    "backfill_of_a_new_column_and_inserts": Pair(
        add_column("note", "true"),
        append(order(24), *day(3)),
        ONLY_BY_ROW,
        base_with(*day(1, note="some note"), *day(2, note="some note"), order(24), *day(3)),
    ),
    "events_without_statistics": Pair(
        in_turn(without_statistics, append(*events(1, 2))),
        in_turn(without_statistics, append(*events(3, 4))),
        ALWAYS,
        BASE + events(1, 2) + events(3, 4),
        has_key=False,
    ),
    "two_new_columns": Pair(
        add_column("note", "id IN (11, 12)"),
        add_column("tag", "id IN (12, 21)"),
        ("both-changed", "schema", MERGES),
        base_with(order(11, note="some note"), order(12, note="some note", tag="some tag"), order(21, tag="some tag")),
    ),
}

UNSAFE = {
    "day_overwritten_twice": Pair(overwrite_day(day(3)), overwrite_day(day(3)), SAME_KEYS_ONCE, base_with(*day(3))),
    "day_overwritten_twice_without_a_key": Pair(
        overwrite_day(day(3)), overwrite_day(day(3)), SAME_ROWS_ONCE, base_with(*day(3)), has_key=False
    ),
    "day_deleted_and_inserted_twice": Pair(
        delete_and_insert(select_days(3, 3)), delete_and_insert(select_days(3, 3)), SAME_KEYS_ONCE, base_with(*day(3))
    ),
    "day_deleted_and_inserted_twice_without_a_key": Pair(
        delete_and_insert(select_days(3, 3)),
        delete_and_insert(select_days(3, 3)),
        SAME_ROWS_ONCE,
        base_with(*day(3)),
        has_key=False,
    ),
    "day_stamped_twice": Pair(
        overwrite_day(day(3, loaded_at=may(4, 1))), overwrite_day(day(3, loaded_at=may(4, 2))), SAME_KEYS_CLASH
    ),
    "day_stamped_twice_without_a_key": Pair(
        delete_and_insert(select_days(3, 3, "now()")),
        delete_and_insert(select_days(3, 3, "now()")),
        SAME_ROWS,
        has_key=False,
    ),
    "days_of_one_row_stamped_twice": Pair(
        append(order(31, loaded_at=may(5, 1)), order(41, loaded_at=may(5, 1))),
        append(order(31, loaded_at=may(5, 2)), order(41, loaded_at=may(5, 2))),
        SAME_ROWS,
        has_key=False,
    ),
    "day_stamped_twice_beside_a_stream": Pair(
        append(*day(4, loaded_at=may(5, 1))),
        in_turn(append(*day(4, loaded_at=may(5, 2))), append(*events(1, 2))),
        SAME_ROWS,
        has_key=False,
    ),
    "day_stamped_twice_without_statistics": Pair(
        in_turn(without_statistics, append(*day(3, loaded_at=may(4, 1)))),
        in_turn(without_statistics, append(*day(3, loaded_at=may(4, 2)))),
        SAME_ROWS,
        has_key=False,
    ),
    "day_stamped_twice_and_the_stamp_renamed": Pair(
        in_turn(append(*day(3, loaded_at=may(4, 1))), rename_stamp),
        append(*day(3, loaded_at=may(4, 2))),
        SAME_ROWS,
        has_key=False,
    ),
    "day_rewritten_with_a_stamped_load_twice": Pair(
        rewrite_with_load(1), rewrite_with_load(2), ("both-changed", "both-changed", "duplicate-rows"), has_key=False
    ),
    "incremental_model_on_both_sides": Pair(incremental_model(4), incremental_model(5), SAME_ROWS, has_key=False),
    "new_key_upserted_two_ways": Pair(upsert(order(31, total=0)), upsert(order(31, total=1)), SAME_KEYS_CLASH),
    "cell_changed_two_ways": Pair(update(11, "total = 0"), upsert(order(11, total=1)), CLASH),
    "row_changed_two_ways_without_a_key": Pair(
        update(11, "total = 0"), update(11, "status = 'paid'"), CLASH, has_key=False
    ),
    "new_columns_that_differ_in_case": Pair(
        add_column("note", "id = 11"), add_column("Note", "id = 21"), ("both-changed", "schema", "schema")
    ),
    "update_and_delete": Pair(update(11, "total = 0"), delete("id = 11"), CLASH),
}

PAIRS = SAFE | UNSAFE


@pytest.fixture(scope="module")
def engines(module_server: Server) -> Iterator[Engines]:
    module_server.catalog().create_namespace("sales")
    with duck.connect(module_server, "main") as connection:
        yield Engines(module_server.catalog(), connection)


def create_orders(engines: Engines, name: str, has_key: bool) -> None:
    properties = {"icefork.merge.key": "id"} if has_key else {}
    table = engines.pyiceberg.create_table(("sales", name), SCHEMA, properties=properties)
    with table.update_spec() as spec:
        spec.add_identity("day")
    table.append(arrow(BASE))


@pytest.mark.filterwarnings("ignore:Delete operation did not match any records")
@pytest.mark.parametrize("name", PAIRS)
def test_pair(module_server: Server, engines: Engines, name: str) -> None:
    server, pair = module_server, PAIRS[name]
    create_orders(engines, name, pair.has_key)
    lake.branch(server, name)
    pair.on_branch(Orders(engines, name, name))
    pair.on_main(Orders(engines, name, "main"))

    for granularity, outcome in zip(GRANULARITIES, pair.outcomes, strict=True):
        # Each merge gets a copy of main. The first names no option, as most users do.
        target, options = f"{name}-{granularity}", {} if granularity == "table" else {"granularity": granularity}
        lake.branch(server, target)
        if outcome == MERGES:
            assert pair.rows is not None
            lake.merge(server, name, target, **options)
            Orders(engines, name, target).assert_rows(pair.rows)
        else:
            (conflict,) = lake.refused_merge(server, name, target, **options)
            assert conflict["reason"] == outcome, f"by {granularity}: {conflict['message']}"
            assert outcome in ("both-changed", "schema") or conflict["rows"], "the conflict shows its rows"
