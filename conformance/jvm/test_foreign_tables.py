"""Tables unlike Java's own merge, plan, verify and survive GC, and PyIceberg, DuckDB and Spark read the result."""

from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.types import StringType

from jvm.engines import DuckDB, PyIceberg
from jvm.layouts import Column, Layout
from rig import duck, habits, snapshots
from rig.duck_process import DuckProcess
from rig.lake import refused_merge


def create(lake, *columns, partitioned=True):
    layout = Layout(list(columns), partitioned)
    layout.create(lake.server)
    return layout


def append_on_both_sides(lake, writer):
    """Leaves rows 0 to 7 between main and etl."""
    writer.append("main", 0, 1, 2)
    lake.branch("etl")
    writer.append("etl", 3, 4, 5)
    writer.append("main", 6, 7)


def avro_files(lake):
    return set(lake.server.data_dir.rglob("*.avro"))


TWINS = [Column("net", "decimal(9,2)"), Column("gross", "decimal(9,2)")]
PARTITIONINGS = {
    "whole-decimal": ([Column("amount", "decimal(10,0)")], "java", []),
    "two-decimals": ([Column("net", "decimal(9,2)"), Column("gross", "decimal(12,4)")], "java", []),
    "twin-decimals-duckdb": (TWINS, "duckdb", []),
    # Java refers to the first Avro type by name, and PyIceberg defines it twice. Not every engine follows either.
    "twin-decimals-java": (TWINS, "java", ["pyiceberg"]),
    "twin-decimals-pyiceberg": (TWINS, "pyiceberg", ["duckdb"]),
    "nested": ([Column("city", parent="address")], "java", []),
    "names": ([Column("Order Date", "date"), Column("a-b"), Column("1st")], "pyiceberg", []),
    # DuckDB crashes on any manifest in which Java or PyIceberg wrote this name.
    "accent": ([Column("año", "int")], "java", ["duckdb"]),
}


@pytest.mark.parametrize(("columns", "writer", "blind"), PARTITIONINGS.values(), ids=PARTITIONINGS)
def test_appends_to_an_unusual_partitioning_unite(lake, convene, columns, writer, blind):
    panel = convene(create(lake, *columns), blind)
    append_on_both_sides(lake, getattr(panel, writer))

    panel.merge("etl", range(8))
    panel.collect(range(8))


@pytest.mark.parametrize(
    ("release", "label", "partitioned"),
    [("1.4.4", "append", False), ("1.5.3", "overwrite", True), ("1.5.4", "append", True)],
)
def test_an_older_duckdb_inserts_and_deletes(lake, convene, release, label, partitioned):
    layout = create(lake, Column("p", "int"), partitioned=partitioned)
    panel = convene(layout)
    # 1.4.4 puts delete files here whatever write.data.path says, and does not make the folder.
    Path(lake.metadata("main")["location"].removeprefix("file://"), "data").mkdir(parents=True)
    with DuckProcess(lake.server, release) as process:
        old = DuckDB(process, layout)
        append_on_both_sides(lake, old)
        assert snapshots.operations(panel.pyiceberg.table("etl")) == [label, label]
        panel.merge("etl", range(8))

        lake.branch("fixes")
        lake.branch("late")
        old.delete("fixes", 0)
        old.append("late", 10)
        refused_merge(lake.server, "late", "fixes", granularity="partition")

        if partitioned:
            old.append("main", 8)
        else:
            panel.pyiceberg.table("main").transaction().set_properties(team="sales").commit_transaction()
        remaining = range(1, 9 if partitioned else 8)
        panel.merge("fixes", remaining, granularity="partition")
        assert old.rows("main") == panel.duckdb.rows("main")
    panel.collect(remaining)


SHAPES = {
    "clickhouse": (habits.clickhouse, Layout([Column("p")]), []),
    "clickhouse-date": (habits.clickhouse, Layout([Column("day", "date")]), ["duckdb"]),
    # Java reads these rows, as Spark shows, but not the statistics.
    "bigquery": (habits.bigquery, Layout([Column("p")], partitioned=False), ["pyiceberg", "java"]),
}


@pytest.mark.parametrize(("habit", "layout", "blind"), SHAPES.values(), ids=SHAPES)
def test_appends_of_another_shape_unite(lake, convene, habit, layout, blind):
    layout.create(lake.server)
    append_on_both_sides(lake, PyIceberg(lake.server, layout))
    habits.adopt(habit, avro_files(lake))
    lake.server.restart()

    panel = convene(layout, blind)
    panel.merge("etl", range(8))
    panel.collect(range(8))


@pytest.mark.parametrize("shape", ["clickhouse-date", "bigquery"])
def test_every_engine_reads_a_shape_that_only_the_source_had(lake, convene, shape):
    habit, layout, _ = SHAPES[shape]
    layout.create(lake.server)
    writer = PyIceberg(lake.server, layout)
    lake.branch("etl")
    writer.append("etl", 0, 1, 2)
    habits.adopt(habit, avro_files(lake))
    writer.append("main", 3)
    lake.server.restart()

    lake.merge("etl")

    convene(layout).collect(range(4))


def test_appends_and_deletes_in_impalas_shape_merge(lake, convene):
    layout = create(lake, Column("p", "int"))
    with DuckProcess(lake.server) as process:
        writer = DuckDB(process, layout)
        writer.append("main", 0, 1, 5)
        lake.branch("etl")
        writer.delete("etl", 0)
        writer.append("etl", 2, 6)
        writer.append("main", 3, 11)
    habits.adopt(habits.impala, avro_files(lake))
    lake.server.restart()

    panel = convene(layout)
    panel.merge("etl", [1, 2, 3, 5, 6, 11], granularity="partition")
    panel.collect([1, 2, 3, 5, 6, 11])


DECIMAL = {"logicalType": "decimal", "precision": 9, "scale": 2}
ENCODINGS = {
    "uuid-as-string": ("uuid", habits.partition_as({"type": "string", "logicalType": "uuid"}, lambda b: UUID(bytes=b))),
    "uuid-as-bare-fixed": ("uuid", habits.partition_as({"type": "fixed", "name": "id", "size": 16})),
    "decimal-as-bytes": ("decimal(9,2)", habits.partition_as({"type": "bytes", **DECIMAL})),
    "decimal-as-wide-fixed": (
        "decimal(9,2)",
        habits.partition_as({"type": "fixed", "name": "d", "size": 16, **DECIMAL}),
    ),
    "decimal-as-bare-fixed": (
        "decimal(9,2)",
        habits.partition_as({"type": "fixed", "name": "d", "size": 4}, lambda d: int(d * 100).to_bytes(4, signed=True)),
    ),
}


@pytest.mark.parametrize(("type", "habit"), ENCODINGS.values(), ids=ENCODINGS)
def test_one_value_in_two_encodings_is_one_partition(lake, convene, type, habit):
    column = Column("p", type)
    layout = create(lake, column)
    writer = PyIceberg(lake.server, layout)
    writer.append("main", 0, 2)
    lake.branch("etl")
    lake.branch("fixes")
    usual = avro_files(lake)
    writer.append("etl", 5, 7, 8)
    habits.adopt(habit, avro_files(lake) - usual)
    lake.server.restart()
    panel = convene(layout)
    panel.java.delete("fixes", 2)
    panel.java.append("fixes", 12)
    panel.java.append("main", 10)

    (conflict,) = refused_merge(lake.server, "etl", "fixes", granularity="partition")
    assert conflict["partitions"] == [f"p={layout.value(2, column)}"]

    # Not every engine reads these encodings, but all read what a union makes of them.
    lake.merge("etl")
    values = {id: row.split(", ")[1] for id, row in panel.java.rows("main")}
    assert (values[5], values[7]) == (values[0], values[2])
    panel.collect([0, 2, 5, 7, 8, 10])


def test_three_engines_agree_on_a_partition(lake, convene):
    panel = convene(create(lake, Column("key", "uuid"), Column("amount", "decimal(10,0)"), Column("day", "date")))
    panel.java.append("main", 0, 2)
    for writer in (panel.pyiceberg, panel.duckdb):
        lake.branch(writer.name)
        writer.append(writer.name, 5, 7)
    panel.java.delete("main", 0)

    for branch in ("pyiceberg", "duckdb"):
        (conflict,) = refused_merge(lake.server, branch, granularity="partition")
        assert len(conflict["partitions"]) == 1


def test_files_without_field_ids_are_read_with_a_column_that_main_added(lake, main, convene):
    panel = convene(create(lake, Column("p"), partitioned=False))

    def add_file(ref, **row):
        table = panel.pyiceberg.table(ref)
        path = f"{table.properties['write.data.path']}/{row['id']}.parquet"
        with table.io.new_output(path).create() as output:
            pq.write_table(pa.Table.from_pylist([row]), output)
        table.add_files([path])

    lake.branch("etl")
    add_file("etl", id=1, p="a")
    panel.pyiceberg.table("main").update_schema().add_column("note", StringType()).commit()

    lake.merge("etl")

    add_file("main", id=2, p="b", note="kept")
    expected = [(1, "a", None), (2, "b", "kept")]
    assert main.rows() == expected
    scanned = panel.pyiceberg.table("main").scan().to_arrow().sort_by("id").to_pylist()
    assert [tuple(row.values()) for row in scanned] == expected
    with duck.connect(lake.server, "main") as connection:
        assert connection.sql("FROM icefork.db.t ORDER BY id").fetchall() == expected
    panel.collect([1, 2])
