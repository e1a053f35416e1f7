"""A merge writes new manifests, so every kind of partition value must come through it as PyIceberg wrote it."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
from pyiceberg import transforms, types
from pyiceberg.expressions import EqualTo, IsNull
from pyiceberg.manifest import construct_partition_summaries
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema

from rig import lake, snapshots

TABLE = "typed.events"


@dataclass
class Kind:
    type: types.PrimitiveType
    transform: transforms.Transform
    # Two values of different partitions, and how a conflict spells the first one's.
    one: object
    other: object
    path: str


IDENTITY = transforms.IdentityTransform()
MOMENT, BEFORE_1970 = datetime(2025, 5, 19, 6, 11, 33, 123456), datetime(1969, 12, 31, 23, 59, 59)
ID, OTHER_ID = UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7"), UUID(int=1)
KINDS = {
    "string": Kind(types.StringType(), IDENTITY, "São Paulo/a=b", "", "São Paulo%2Fa=b"),
    "string-null": Kind(types.StringType(), IDENTITY, "a", "null", "a"),
    "boolean": Kind(types.BooleanType(), IDENTITY, False, True, "false"),
    "int": Kind(types.IntegerType(), IDENTITY, -1, 0, "-1"),
    "long": Kind(types.LongType(), IDENTITY, 2**53 + 1, 2**53, "9007199254740993"),
    "double": Kind(types.DoubleType(), IDENTITY, -1.5, 2.25, "-1.5"),
    "decimal": Kind(types.DecimalType(9, 2), IDENTITY, Decimal("-12.30"), Decimal("1.28"), "-12.30"),
    "wide-decimal": Kind(
        types.DecimalType(38, 10),
        IDENTITY,
        Decimal("0.0000010000"),
        Decimal("-9876543210987654.3210987654"),
        "0.0000010000",
    ),
    "date": Kind(types.DateType(), IDENTITY, MOMENT.date(), date(1969, 12, 31), "2025-05-19"),
    "time": Kind(types.TimeType(), IDENTITY, MOMENT.time(), time(0), "06:11:33.123456"),
    "timestamp": Kind(types.TimestampType(), IDENTITY, MOMENT, BEFORE_1970, "2025-05-19T06:11:33.123456"),
    "timestamptz": Kind(
        types.TimestamptzType(),
        IDENTITY,
        MOMENT.replace(tzinfo=UTC),
        BEFORE_1970.replace(tzinfo=UTC),
        "2025-05-19T06:11:33.123456",
    ),
    "uuid": Kind(types.UUIDType(), IDENTITY, ID, OTHER_ID, str(ID)),
    "binary": Kind(types.BinaryType(), IDENTITY, b"abc", b"", "YWJj"),
    "bucket-long": Kind(types.LongType(), transforms.BucketTransform(16), 34, 1, "3"),
    "bucket-string": Kind(types.StringType(), transforms.BucketTransform(16), "iceberg", "a", "9"),
    "truncate-int": Kind(types.IntegerType(), transforms.TruncateTransform(10), -1, 1, "-10"),
    "truncate-string": Kind(types.StringType(), transforms.TruncateTransform(3), "iceberg", "fork", "ice"),
    "year": Kind(types.DateType(), transforms.YearTransform(), MOMENT.date(), date(1969, 12, 31), "2025"),
    "month": Kind(types.TimestampType(), transforms.MonthTransform(), MOMENT, BEFORE_1970, "2025-05"),
    "day": Kind(types.TimestampType(), transforms.DayTransform(), MOMENT, BEFORE_1970, "2025-05-19"),
    "hour": Kind(types.TimestampType(), transforms.HourTransform(), MOMENT, BEFORE_1970, "2025-05-19-06"),
}


@pytest.fixture(params=KINDS.values(), ids=KINDS.keys())
def kind(request):
    return request.param


def start(server, kind, format_version=2):
    """Returns the table on main and on a new branch, with row 1 in one partition, 2 in the other and 3 in null's."""
    schema = Schema(types.NestedField(1, "id", types.LongType()), types.NestedField(2, "value", kind.type))
    spec = PartitionSpec(PartitionField(2, 1000, kind.transform, "part"))
    catalog = server.catalog()
    catalog.create_namespace("typed")
    main = catalog.create_table(TABLE, schema, partition_spec=spec, properties={"format-version": format_version})
    append(main, {1: kind.one, 2: kind.other, 3: None})
    lake.branch(server, "etl")
    return main, server.catalog("etl").load_table(TABLE)


def append(table, rows):
    schema = table.schema().as_arrow()
    values = pa.array(rows.values(), schema.field("value").type)
    # PyIceberg cannot partition by Arrow's UUID type, but takes the bare bytes.
    table.append(pa.table({"id": list(rows), "value": getattr(values, "storage", values)}))


def replace_row(table, old, new, value):
    table.delete(EqualTo("id", old))
    append(table, {new: value})


def assert_merged(server, sides, rows):
    merged = server.catalog().load_table(TABLE)
    scanned = merged.scan().to_arrow().sort_by("id").to_pylist()
    assert [(row["id"], row["value"]) for row in scanned] == sorted(rows.items())

    # A filter reads the manifests' partition values and bounds, which a whole scan never looks at.
    # PyIceberg finds nothing by UUID even in what it wrote itself.
    for value in (value for value in set(rows.values()) if not isinstance(value, UUID)):
        found = merged.scan(IsNull("value") if value is None else EqualTo("value", value)).to_arrow()
        assert sorted(found["id"].to_pylist()) == sorted(id for id in rows if rows[id] == value), value
    by_engine = {manifest.manifest_path for side in sides for manifest in side.current_snapshot().manifests(side.io)}
    for manifest in merged.current_snapshot().manifests(merged.io):
        entries = manifest.fetch_manifest_entry(merged.io, discard_deleted=False)
        partitions = [entry.data_file.partition for entry in entries]
        bounds = construct_partition_summaries(merged.spec(), merged.schema(), partitions)
        # Java orders the two UUIDs the other way round, so any bounds would hide rows from some reader.
        is_uuid = merged.schema().find_type("value") == types.UUIDType()
        if is_uuid and bounds[0].lower_bound != bounds[0].upper_bound and manifest.manifest_path not in by_engine:
            bounds = None
        assert manifest.partitions == bounds

    def describe(file):
        return file.partition, file.record_count, file.lower_bounds, file.upper_bounds, file.null_value_counts

    written = {path: file for side in sides for path, file in snapshots.live_files(side).items()}
    for path, file in snapshots.live_files(merged).items():
        assert describe(file) == describe(written[path])
    snapshots.assert_totals_add_up(merged)


@pytest.mark.parametrize("format_version", [1, 2], ids=["v1", "v2"])
def test_a_union_keeps_partition_values(server, kind, format_version):
    main, etl = start(server, kind, format_version)
    append(etl, {4: kind.one, 5: kind.other, 6: None})
    append(main, {7: kind.one, 8: None})

    lake.merge(server, "etl")

    one, other = kind.one, kind.other
    assert_merged(server, [main, etl], {1: one, 2: other, 3: None, 4: one, 5: other, 6: None, 7: one, 8: None})


def test_a_partition_merge_tells_partitions_apart(server, kind):
    main, etl = start(server, kind)
    replace_row(etl, 1, 4, kind.one)
    replace_row(etl, 3, 6, None)
    replace_row(main, 2, 5, kind.other)

    lake.merge(server, "etl", granularity="partition")

    assert_merged(server, [main, etl], {4: kind.one, 5: kind.other, 6: None})


def test_a_partition_merge_names_the_partitions_that_clash(server, kind):
    main, etl = start(server, kind)
    replace_row(etl, 1, 4, kind.one)
    replace_row(etl, 2, 5, kind.other)
    replace_row(etl, 3, 6, None)
    append(main, {7: kind.one, 8: None})

    (conflict,) = lake.refused_merge(server, "etl", granularity="partition")
    assert sorted(conflict["partitions"]) == sorted([f"part={kind.path}", "part=null"])

    keep_main = {"identifier": lake.identifier(TABLE), "take": "target", "partitions": conflict["partitions"]}
    lake.merge(server, "etl", granularity="partition", resolutions=[keep_main])
    assert_merged(server, [main, etl], {1: kind.one, 3: None, 5: kind.other, 7: kind.one, 8: None})
