"""Contracts, judged on the statistics and the rows that PyIceberg really writes."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

import icefork
from icefork import ColumnContract, Contract, Reference, Rules

MICROSECOND = datetime.resolution
NEW_YEAR, NOON = datetime(2025, 1, 1), datetime(2025, 1, 1, 12)


@pytest.fixture
def lake(module_server):
    return icefork.connect(module_server.uri)


@pytest.fixture
def guarded(lake):
    """Returns a function that makes a branch with an empty table of one column, v, under a contract."""

    def make(kind, column=None, properties=None, **terms):
        branch = lake.create_branch(f"guarded-{len(lake.branches())}").name
        lake.catalog(branch).create_table("t", pa.schema([("v", kind)]), properties=properties or {})
        lake.set_rules(branch, Rules(contracts=[Contract("t", columns=[column] if column else [], **terms)]))
        return Guarded(lake, branch, kind)

    return make


class Guarded:
    def __init__(self, lake, branch, kind):
        self.lake, self.branch, self.kind = lake, branch, kind

    def appending(self, *values):
        return lambda table: table.append(pa.table({"v": pa.array(values, self.kind)}))

    def accepts(self, write):
        before = self.lake.pin(self.branch)
        self._run(write)
        assert self.lake.pin(f"{self.branch}^1") == before

    def refuses(self, write, reason):
        before = self.lake.pin(self.branch)
        with pytest.raises(icefork.RuleViolationError, match=reason) as refusal:
            self._run(write)
        assert {(v.rule, v.identifier) for v in refusal.value.violations} == {("contracts", "default.t")}
        assert next(self.lake.runs(target=self.branch)).violations == refusal.value.violations
        assert self.lake.pin(self.branch) == before
        return [row["v"] for violation in refusal.value.violations for row in violation.rows]

    def _run(self, write):
        with self.lake.run(self.branch) as run:
            write(run.catalog.load_table("t"))


@pytest.mark.parametrize(
    ("kind", "below", "low", "high", "above"),
    [
        (pa.int32(), -6, -5, 120, 121),
        (pa.int64(), -(2**62) - 1, -(2**62), 2**62, 2**62 + 1),
        (pa.float32(), 0.09, 0.1, 0.3, 0.31),
        (pa.float64(), -1e-300, 0, 120.5, float("inf")),
        (pa.decimal128(9, 2), Decimal("-1.51"), Decimal("-1.50"), Decimal("99.99"), Decimal("100.00")),
        (pa.decimal128(38, 2), Decimal("-0.01"), Decimal(0), Decimal("9" * 25 + ".98"), Decimal("9" * 25 + ".99")),
        (pa.date32(), date(1969, 12, 30), date(1969, 12, 31), date(2025, 5, 19), date(2025, 5, 20)),
        (pa.time64("us"), time(8, 59), time(9), time(17), time(17, 0, 0, 1)),
        (pa.timestamp("us"), NEW_YEAR - MICROSECOND, NEW_YEAR, NOON, NOON + MICROSECOND),
        (
            pa.timestamp("us", "UTC"),
            *(t.replace(tzinfo=UTC) for t in (datetime(1, 1, 2), NEW_YEAR, NOON, NOON + MICROSECOND)),
        ),
        (pa.string(), "Zebra", "apple", "zèbre", "éclair"),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_limits_are_inclusive_and_exact(guarded, kind, below, low, high, above):
    table = guarded(kind, ColumnContract("v", min=low, max=high))

    table.accepts(table.appending(low, None, high))
    table.refuses(table.appending(below, high), "below the min")
    table.refuses(table.appending(low, above), "above the max")


def test_not_null(guarded):
    table = guarded(pa.int64(), ColumnContract("v", not_null=True))
    table.accepts(table.appending(1, 2))
    table.refuses(table.appending(3, None), "must not be null")
    table.refuses(table.appending(None), "must not be null")


@pytest.mark.parametrize("kind", [pa.int64(), pa.float64(), pa.decimal128(9, 2)], ids=str)
def test_a_file_of_nulls_is_within_any_limit(guarded, kind):
    table = guarded(kind, ColumnContract("v", min=0))
    table.accepts(table.appending(None, None))


def test_negative_zero_is_not_below_zero(guarded):
    table = guarded(pa.float64(), ColumnContract("v", min=0))
    # Parquet writes the lower bound of 0.0 as -0.0.
    table.accepts(table.appending(0.0, 1.0))


def test_a_bound_that_was_cut_short_refuses_no_good_row(guarded):
    longest = "a" * 20
    table = guarded(pa.string(), ColumnContract("v", max=longest))
    table.accepts(table.appending("a" * 16))
    table.accepts(table.appending(longest))
    assert table.refuses(table.appending(longest, longest + "a"), "above the max") == [longest + "a"]


@pytest.mark.parametrize(
    ("mode", "column", "bad"),
    [
        ("none", ColumnContract("v", not_null=True), None),
        ("none", ColumnContract("v", min=0), -1),
        ("counts", ColumnContract("v", max=9), 10),
    ],
)
def test_without_statistics_the_rows_decide(guarded, mode, column, bad):
    table = guarded(pa.int64(), column, {"write.metadata.metrics.default": mode})
    table.accepts(table.appending(1))
    assert table.refuses(table.appending(1, bad), "the column v") == [bad]


def test_counts_alone_prove_not_null(guarded):
    table = guarded(pa.int64(), ColumnContract("v", not_null=True), {"write.metadata.metrics.default": "counts"})
    table.accepts(table.appending(1))


def test_a_nested_column(guarded):
    person = pa.struct([("age", pa.int64())])
    table = guarded(person, ColumnContract("v.age", not_null=True))
    table.accepts(table.appending({"age": 120}))
    table.refuses(table.appending({"age": 1}, None), "must not be null")

    # PyIceberg writes counts for a nested column, and never bounds.
    table = guarded(person, ColumnContract("v.age", max=120))
    table.accepts(table.appending({"age": 120}))
    assert table.refuses(table.appending({"age": 121}), "above the max") == [{"age": 121}]


def test_exact_columns(guarded):
    table = guarded(pa.int64(), ColumnContract("v", type="long"), exact_columns=True)
    table.accepts(table.appending(1))
    table.refuses(lambda t: t.update_schema().union_by_name(pa.schema([("w", pa.int64())])).commit(), "exact columns")


def test_min_rows(guarded):
    table = guarded(pa.int64(), min_rows=2)
    table.accepts(table.appending(1, 2, 3))
    table.accepts(lambda t: t.delete("v = 3"))
    table.refuses(lambda t: t.delete("v = 2"), "fewer than the minimum")


def test_append_only(guarded):
    table = guarded(pa.int64(), append_only=True)
    table.accepts(table.appending(1, 2))
    table.refuses(lambda t: t.delete("v = 2"), "append-only")


def test_the_merged_table_is_judged_and_not_the_branch(lake, guarded):
    table = guarded(pa.int64(), min_rows=3)
    early = lake.run(table.branch)
    table.appending(4)(early.catalog.load_table("t"))
    table.accepts(table.appending(1, 2, 3))

    assert early.commit().changes[0].resolution == "union"


def test_nan_passes_no_limit_though_pyiceberg_does_not_count_it(lake, guarded):
    table = guarded(pa.float64(), ColumnContract("v", min=0, max=120))
    table.accepts(table.appending(1.0))
    (task,) = lake.catalog(table.branch).load_table("t").scan().plan_files()
    assert not task.file.nan_value_counts

    assert table.refuses(table.appending(1.0, float("nan")), "holds NaN") == ["NaN"]


def test_unique_and_accepted_values(lake, guarded):
    column = ColumnContract("v", accepted_values=("a", "b", "c"))
    table = guarded(pa.string(), column, unique=[["v"]])
    assert lake.get_rules(table.branch).contracts == (Contract("default.t", columns=(column,), unique=(("v",),)),)

    table.accepts(table.appending("a", "c", None, None))
    assert table.refuses(table.appending("b", "c"), "must be unique") == ["c", "c"]
    assert table.refuses(table.appending("b", "bb"), "not an accepted value") == ["bb"]


def test_references(lake, guarded):
    table = guarded(pa.int32(), ColumnContract("v", references=Reference("customers", "id")))
    customers = pa.table({"id": [1, 2, 3]})
    lake.catalog(table.branch).create_table("customers", customers.schema).append(customers)

    table.accepts(table.appending(1, 2, None))
    assert table.refuses(table.appending(3, 4), "not in default.customers.id") == [4]
    assert table.refuses(lambda t: t.catalog.load_table("customers").delete("id >= 2"), "holds 2") == [2]
