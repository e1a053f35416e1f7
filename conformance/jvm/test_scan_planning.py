"""Java's client checks the server's plans against its own, and is offered none, since it would misuse them."""

import pytest

from jvm import tables
from jvm.spark import PLANNING_IN_DISGUISE
from jvm.tables import FLAVOURS, MERGE_ON_READ, SEED, insert

FILTERS = [
    "true",
    "p = 'a'",
    "p != 'a'",
    "p IS NULL",
    "id = 6",
    "id IN (2, 4, 99)",
    "id > 4 AND p IN ('a', 'c')",
    "NOT (id < 3 OR p = 'b')",
    "v LIKE 'de%'",
    "id > 1000",
]


def planned(spark, condition, snapshot_id=None):
    """Returns each data file that a scan would read, with all its delete files."""
    iceberg = spark.jvm.org.apache.iceberg
    scan = spark.java_table().newScan().filter(spark.java_filter(condition)).ignoreResiduals()
    if snapshot_id:
        scan = scan.useSnapshot(snapshot_id)
    tasks = iceberg.relocated.com.google.common.collect.Lists.newArrayList(scan.planFiles())
    return sorted(
        (task.file().location(), sorted((delete.location(), delete.contentOffset()) for delete in task.deletes()))
        for task in tasks
    )


@pytest.fixture
def planner(spark, lake):
    """Spark on main, for which the server does plan."""
    catalog = spark.at(lake.server, "main", PLANNING_IN_DISGUISE)
    yield catalog
    assert is_planned_by_server(catalog)


def is_planned_by_server(spark):
    return spark.java_table().getClass().getSimpleName() == "RESTTable"


@pytest.mark.parametrize("version", [2, 3])
def test_a_merged_table_with_every_kind_of_delete(lake, main, fork, planner, version):
    tables.create(main, version, MERGE_ON_READ)
    insert(main, *SEED)
    first = lake.snapshot_id("main")
    main.sql("ALTER TABLE db.t ADD PARTITION FIELD bucket(4, id)")
    dev = fork()
    insert(dev, (5, "a", "dev"), (6, "c", "dev"), (7, "c", "dev"))
    insert(main, (8, "b", "main"))
    lake.merge(dev.ref)
    main.sql("INSERT INTO db.t VALUES (9, NULL, 'main')")
    main.sql("DELETE FROM db.t WHERE id = 1")
    main.upsert(3, "b", "upserted")

    for condition in FILTERS:
        query = f"SELECT * FROM db.t WHERE {condition} ORDER BY id"
        assert planner.sql(query) == main.sql(query), condition
        assert planned(planner, condition) == planned(main, condition), condition
    assert [key for key, _, _ in planner.rows()] == list(range(2, 10))
    assert planned(planner, "p = 'a'", first) == planned(main, "p = 'a'", first)
    assert planner.rows(f"db.t VERSION AS OF {first}") == SEED
    assert planner.rows("`db@etl/log`.t") == dev.rows()
    assert planner.appended(first) == main.appended(first)
    if version == 3:
        assert tables.row_ids(planner) == tables.row_ids(main)


COLUMNS = {
    "long": ("bigint", "-5000000000", "5000000000"),
    "float": ("float", "-1.1F", "float('NaN')"),
    "double": ("double", "-0.0D", "1.5D"),
    "money": ("decimal(9,2)", "-1.25", "14.20"),
    "day": ("date", "date '1969-12-31'", "date '2025-05-19'"),
    "at": ("timestamp", "timestamp '1969-12-31 23:59:59.5'", "timestamp '2025-05-19 06:11:33.000001'"),
    "local": ("timestamp_ntz", "timestamp_ntz '1969-01-01 00:00:00'", "timestamp_ntz '2025-05-19 06:11:33'"),
    "text": ("string", "'a/b c'", "'größer als sechzehn Zeichen'"),
    "bytes": ("binary", "X'00ff'", "X'ff00'"),
    "flag": ("boolean", "false", "true"),
}
SPECS = {
    # Java cannot read a plan with a partition of NaN.
    "identity": ", ".join([*(name for name in COLUMNS if name != "float"), "s.n"]),
    "bucket": ", ".join(f"bucket(4, {name})" for name in ["long", "money", "day", "at", "local", "text", "bytes"]),
    "others": "truncate(10, long), truncate(50, money), month(day), hour(at), year(local), truncate(3, text), "
    "truncate(1, bytes)",
}


@pytest.mark.parametrize("spec", SPECS)
def test_filters_and_partitions_of_every_type(main, planner, spec):
    schema = ", ".join(f"{name} {kind}" for name, (kind, _, _) in COLUMNS.items())
    main.sql(f"CREATE TABLE db.t (id int, s struct<n: int>, {schema}) USING iceberg PARTITIONED BY ({SPECS[spec]})")
    low, high = (", ".join(column[index] for column in COLUMNS.values()) for index in (1, 2))
    for row in [f"1, struct(-1), {low}", f"2, struct(1), {high}", f"3, NULL{', NULL' * len(COLUMNS)}"]:
        main.sql(f"INSERT INTO db.t VALUES ({row})")
    conditions = ["s.n < 0", "s.n IS NULL", "text LIKE 'grö%'", "text NOT LIKE 'a/%'", "LONG > 0"]
    for name, (_, least, greatest) in COLUMNS.items():
        conditions += [f"{name} = {least}", f"{name} = {greatest}", f"{name} > {least}", f"NOT ({name} >= {greatest})"]
        conditions += [f"{name} IS NULL", f"{name} != {least}", f"{name} IN ({least}, {greatest})"]
    query = " UNION ALL ".join(f"SELECT {n}, id FROM db.t WHERE {condition}" for n, condition in enumerate(conditions))

    planned_rows, own_rows = (sorted((conditions[n], id) for n, id in spark.sql(query)) for spark in (planner, main))

    assert planned_rows == own_rows
    assert len(own_rows) > len(conditions) / 2
    assert repr(planner.rows()) == repr(main.rows())


def test_why_a_planned_rewrite_loses_rows(main, planner):
    """Java filters by the plan's residual even when it rewrites the file, and does not tell the server that it will."""
    tables.create(main, partitioning="")
    main.sql("ALTER TABLE db.t SET TBLPROPERTIES ('write.parquet.row-group-size-bytes' = '1')")
    main.sql("INSERT INTO db.t SELECT id, 'a', 'old' FROM range(0, 1000, 1, 1)")

    planner.sql("DELETE FROM db.t WHERE id = 1")

    assert len(main.rows()) < 999


def test_why_a_planned_row_has_no_sequence_number(main, planner):
    tables.create(main, 3)
    insert(main, SEED[0])
    query = "SELECT _last_updated_sequence_number FROM db.t"
    assert (main.sql(query), planner.sql(query)) == ([(1,)], [(None,)])


@pytest.mark.parametrize(("version", "mode"), FLAVOURS[::3])
def test_spark_loses_no_row_when_told_to_let_the_server_plan(spark, lake, main, version, mode):
    tables.create(main, version, mode, partitioning="")
    main.sql("ALTER TABLE db.t SET TBLPROPERTIES ('write.parquet.row-group-size-bytes' = '1')")
    main.sql("INSERT INTO db.t SELECT id, 'a', 'old' FROM range(0, 1000, 1, 1)")
    asking = spark.at(lake.server, "main", {"scan-planning-mode": "server"})

    asking.sql("DELETE FROM db.t WHERE id = 1")
    asking.sql("CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'), where => 'id = 2')")

    assert [key for key, _, _ in main.rows()] == [0, *range(2, 1000)]
    assert not is_planned_by_server(asking)
