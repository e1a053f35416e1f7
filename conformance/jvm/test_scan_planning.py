"""Java's client gets the same files and rows from the server's planning as from its own."""

import pytest

from jvm import tables
from jvm.commit_gate import CommitGate
from jvm.tables import MERGE_ON_READ, SEED, insert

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
    """Returns each data file that a scan would read, with its delete files."""
    iceberg = spark.jvm.org.apache.iceberg
    scan = spark.java_table().newScan().filter(spark.java_filter(condition))
    if snapshot_id:
        scan = scan.useSnapshot(snapshot_id)
    tasks = iceberg.relocated.com.google.common.collect.Lists.newArrayList(scan.planFiles())
    return sorted(
        (task.file().location(), sorted((delete.location(), delete.contentOffset()) for delete in task.deletes()))
        for task in tasks
    )


@pytest.fixture
def planner(spark, lake):
    """Spark on main with server-side planning. The test fails unless the server was asked to plan."""
    with CommitGate(lake.server.uri) as gate:
        yield spark.at(lake.server, "main", {"uri": gate.uri, "scan-planning-mode": "server"})
    assert any(path.endswith("/plan") for path in gate.paths)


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
    if version == 3:
        assert tables.row_ids(planner) == tables.row_ids(main)


def test_filters_and_partitions_of_every_type(main, planner):
    columns = {
        "long": ("bigint", "-5000000000", "5000000000"),
        "double": ("double", "-0.5D", "1.5D"),
        "money": ("decimal(9,2)", "-1.25", "14.20"),
        "day": ("date", "date '1969-12-31'", "date '2025-05-19'"),
        "at": ("timestamp", "timestamp '1969-12-31 23:59:59.5'", "timestamp '2025-05-19 06:11:33.000001'"),
        "local": ("timestamp_ntz", "timestamp_ntz '2000-01-01 00:00:00'", "timestamp_ntz '2025-05-19 06:11:33'"),
        "text": ("string", "'a/b c'", "'größe'"),
        "bytes": ("binary", "X'00ff'", "X'ff00'"),
        "flag": ("boolean", "false", "true"),
    }
    schema = ", ".join(f"{name} {kind}" for name, (kind, _, _) in columns.items())
    spec = "bucket(4, long), money, month(day), hour(at), local, truncate(3, text), bytes, flag"
    main.sql(f"CREATE TABLE db.t (id int, {schema}) USING iceberg PARTITIONED BY ({spec})")
    low, high = (", ".join(column[index] for column in columns.values()) for index in (1, 2))
    main.sql(f"INSERT INTO db.t VALUES (1, {low}), (2, {high}), (3{', NULL' * len(columns)})")

    for name, (_, least, greatest) in columns.items():
        for condition in [f"{name} = {least}", f"{name} >= {greatest}", f"{name} IS NULL"]:
            assert planned(planner, condition) == planned(main, condition), condition
        assert planner.sql(f"SELECT id FROM db.t WHERE {name} = {greatest}") == [(2,)], name
    assert planner.rows() == main.rows()


def test_row_level_writes_plan_on_the_server(main, planner):
    tables.create(main, 3, MERGE_ON_READ)
    insert(main, *SEED, (5, "a", "old"))
    ids = tables.row_ids(main)

    planner.sql("DELETE FROM db.t WHERE id = 1")
    planner.sql("UPDATE db.t SET v = 'new' WHERE id = 2")

    assert main.rows() == [(2, "a", "new"), *SEED[2:], (5, "a", "old")]
    assert tables.row_ids(main).items() <= ids.items()
