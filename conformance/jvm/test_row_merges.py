"""Every engine reads the files that a merge by row writes, whichever engines wrote the rows."""

import re
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.types import StringType

from jvm import tables
from jvm.layouts import PARTITIONS, Column, Layout, every_type_and_transform
from jvm.tables import COPY_ON_WRITE, FLAVOURS, MERGE_ON_READ, SEED, insert
from rig import duck

KEY = {"icefork.merge.key": "id"}


@pytest.fixture
def read(lake, main, trino):
    """Returns the rows of main, in which all engines but the blind ones agree."""

    def pyiceberg():
        return [tuple(row.values()) for row in lake.server.catalog().load_table("db.t").scan().to_arrow().to_pylist()]

    def duckdb():
        with duck.connect(lake.server, "main") as connection:
            return connection.sql("SELECT * FROM icefork.db.t").fetchall()

    def agreed(blind=""):
        rows = main.rows()
        for name, engine in {
            "trino": trino.at(lake.server, "main").rows,
            "pyiceberg": pyiceberg,
            "duckdb": duckdb,
        }.items():
            if name not in blind:
                assert sorted(engine()) == rows, name
        return rows

    return agreed


def set_key(spark):
    spark.sql("ALTER TABLE db.t SET TBLPROPERTIES ('icefork.merge.key' = 'id')")


def merge_by_row(lake, source):
    (change,) = lake.merge(source, granularity="row")["changes"]
    assert change["resolution"] == "row"


@pytest.mark.parametrize(("version", "mode"), FLAVOURS)
def test_each_engine_updates_a_row_of_its_own_and_a_cell_of_one_row(lake, main, trino, read, version, mode):
    def in_spark(id):
        main.sql(
            f"MERGE INTO `db@spark`.t USING (SELECT explode(array(0, {id})) AS id) s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET spark = 1"
        )

    def in_duckdb(id):
        with duck.connect(lake.server, "duckdb") as connection:
            connection.sql(f"UPDATE icefork.db.t SET duckdb = 1 WHERE id IN (0, {id})")

    def in_trino(id):
        trino.at(lake.server, "trino").sql(f"UPDATE db.t SET trino = 1 WHERE id IN (0, {id})")

    def in_pyiceberg(id):
        table = lake.server.catalog("pyiceberg").load_table("db.t")
        rows = table.scan(f"id IN (0, {id})").to_arrow()
        table.upsert(rows.drop_columns("pyiceberg").append_column("pyiceberg", pa.array([1, 1], pa.int32())), ["id"])

    # Trino and PyIceberg write no v3.
    writers = {"spark": in_spark, "duckdb": in_duckdb}
    writers |= {"trino": in_trino, "pyiceberg": in_pyiceberg} if version == 2 else {}
    # DuckDB updates only a table that asks for merge-on-read.
    main.sql(
        f"CREATE TABLE db.t (id int, p string, {', '.join(f'{name} int' for name in writers)}) PARTITIONED BY (p) "
        f"TBLPROPERTIES ('format-version' = '{version}', 'write.merge.mode' = '{mode}', 'icefork.merge.key' = 'id', "
        "'write.update.mode' = 'merge-on-read', 'write.delete.mode' = 'merge-on-read')"
    )
    main.sql(f"INSERT INTO db.t SELECT id, 'a'{', 0' * len(writers)} FROM range(8)")
    row_ids = tables.row_ids(main) if version == 3 else {}
    for id, (name, update) in enumerate(writers.items(), 1):
        lake.branch(name)
        update(id)
    main.sql("UPDATE db.t SET p = 'b' WHERE id = 0")
    main.sql("DELETE FROM db.t WHERE id = 7")

    for name in writers:
        merge_by_row(lake, name)

    cells = range(1, len(writers) + 1)
    expected = [(id, "a" if id else "b", *(int(id in (0, cell)) for cell in cells)) for id in range(7)]
    assert read(blind="trino" if version == 3 else "") == expected
    assert ("added-position-deletes" in lake.snapshots("main")[-1]["summary"]) == (mode == MERGE_ON_READ)
    if version == 3:
        del row_ids[7]
        assert tables.row_ids(main) == row_ids
        untouched = main.sql("SELECT id FROM db.t WHERE _last_updated_sequence_number = 1")
        assert sorted(untouched) == [(3,), (4,), (5,), (6,)]


@pytest.mark.parametrize("mode", [COPY_ON_WRITE, MERGE_ON_READ])
def test_equality_deletes(lake, main, fork, read, mode):
    tables.create(main, 2, mode)
    set_key(main)
    insert(main, *SEED, (5, "a", "old"))
    dev = fork("dev")
    dev.upsert(1, "a", "dev")
    dev.upsert(3, "b", None)
    main.upsert(2, "a", "main")
    main.upsert(4, "b", None)

    merge_by_row(lake, "dev")

    assert read(blind="pyiceberg") == [(1, "a", "dev"), (2, "a", "main"), (5, "a", "old")]


def test_both_sides_add_a_column_with_one_id(lake, main, fork, read):
    tables.create(main, 2, MERGE_ON_READ)
    set_key(main)
    insert(main, *SEED)
    dev = fork("dev")
    dev.sql("ALTER TABLE db.t ADD COLUMN note string")
    dev.sql("UPDATE db.t SET note = 'dev' WHERE id IN (1, 2)")
    dev.sql("INSERT INTO db.t VALUES (5, 'c', 'new', 'dev')")
    main.sql("ALTER TABLE db.t ADD COLUMN score int")
    main.sql("UPDATE db.t SET score = 7 WHERE id IN (1, 3)")

    merge_by_row(lake, "dev")

    added = [(7, "dev"), (None, "dev"), (7, None), (None, None)]
    assert read() == [*(old + new for old, new in zip(SEED, added, strict=True)), (5, "c", "new", None, "dev")]


def test_nested_cells(lake, main, fork, trino):
    main.sql(
        "CREATE TABLE db.t (id int, at struct<x: decimal(20, 2), seen: timestamp>, tags array<string>, "
        "sizes map<string, array<double>>) PARTITIONED BY (day(at.seen)) TBLPROPERTIES ('icefork.merge.key' = 'id')"
    )
    main.sql("INSERT INTO db.t (id) VALUES 1, 2, 3")
    dev = fork("dev")
    dev.sql(
        "UPDATE db.t SET at = named_struct('x', -1.5, 'seen', timestamp '1969-12-31 23:00:00'), "
        "tags = array('a', null) WHERE id = 1"
    )
    dev.sql("UPDATE db.t SET tags = array() WHERE id = 2")
    main.sql("UPDATE db.t SET sizes = map('a', array(0.5, null), 'b', null) WHERE id = 1")

    merge_by_row(lake, "dev")

    at, sizes = (Decimal("-1.50"), datetime(1969, 12, 31, 23, tzinfo=UTC)), {"a": [0.5, None], "b": None}
    expected = [(1, *at, ["a", None], sizes), (2, None, None, [], None), (3, None, None, None, None)]
    query = 'SELECT id, "at".x, "at".seen, tags, sizes FROM db.t ORDER BY id'
    assert trino.at(lake.server, "main").sql(query) == expected
    with duck.connect(lake.server, "main") as connection:
        connection.sql("USE icefork.db")
        assert connection.sql(query).fetchall() == expected
    rows = lake.server.catalog().load_table("db.t").scan("id = 1").to_arrow().to_pylist(maps_as_pydicts="strict")
    assert rows == [{"id": 1, "at": {"x": at[0], "seen": at[1]}, "tags": ["a", None], "sizes": sizes}]
    found = main.sql("SELECT at.x, tags, sizes FROM db.t WHERE at.seen < timestamp '1970-01-01'")
    assert found == [(at[0], ["a", None], sizes)]


def of_types(*types):
    return [column for column in every_type_and_transform() if column.type in types]


# As in the matrix, the types that some engine cannot read have tables of their own.
TIMES, RARE = of_types("time"), of_types("fixed[3]", "timestamp_ns", "timestamptz_ns")
COMMON = [column for column in every_type_and_transform() if column not in TIMES + RARE]


@pytest.mark.parametrize(
    ("columns", "version", "readers"),
    [
        pytest.param([*COMMON, Column("Order Date", parent="a")], 2, "java spark pyiceberg duckdb trino", id="common"),
        pytest.param([*TIMES, Column("f", "fixed[3]", "bucket[7]")], 1, "java pyiceberg duckdb trino", id="time"),
        pytest.param(RARE, 3, "java", id="rare"),
    ],
)
def test_rows_of_every_type_are_written_as_java_writes_them(lake, convene, trino, columns, version, readers):
    layout = Layout(columns)
    layout.create(lake.server, version, KEY)
    panel = convene(layout)
    java, ids = panel.java, range(PARTITIONS)
    # Columns whose ids collide make the merge write the source's rows anew.
    lake.branch("dev")
    for branch in ("main", "dev"):
        panel.pyiceberg.table(branch).update_schema().add_column(branch, StringType()).commit()
    java.append("dev", *ids)
    java.append("main", PARTITIONS)
    seen = {*java.files(java.table("main")), *java.files(java.table("dev"))}

    def new_files():
        """Returns their partitions, bounds and null counts, without those of the row lineage."""
        files = {path: text for path, text in java.files(java.table("main")).items() if path not in seen}
        seen.update(files)
        return sorted(re.sub(r", 21474835(39|40)=\d+", "", text) for text in files.values())

    merge_by_row(lake, "dev")
    from_icefork = new_files()
    java.append("main", *ids)

    assert from_icefork == new_files()
    for reader in readers.split():
        if reader == "trino":
            *rows, _ = trino.at(lake.server, "main").sql("SELECT * FROM db.t ORDER BY id")
        else:
            *rows, _ = getattr(panel, reader).rows("main")
        assert [row[0] for row in rows[::2]] == list(ids), reader
        assert rows[::2] == rows[1::2], reader
