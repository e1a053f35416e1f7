"""Each engine writes every partitioning that it can, Icefork merges, and whoever read the table before reads it after.

ICEFORK_MATRIX_SEED draws other values and filters.
"""

import pytest

from jvm.layouts import Column, Layout, every_type_and_transform

COLUMNS = every_type_and_transform()


def of_types(*types):
    return [column for column in COLUMNS if column.type in types]


# A column that one engine cannot read would hide all the others from it, so those have tables of their own.
TIMES, FIXED = of_types("time"), of_types("fixed[3]")
NANOS, ZONED_NANOS = of_types("timestamp_ns"), of_types("timestamptz_ns")
COMMON = [column for column in COLUMNS if column not in TIMES + FIXED + NANOS + ZONED_NANOS]

CANNOT_WRITE = {
    "pyiceberg": {"truncate_3_binary", "bucket_7_time"},
    "duckdb": {"identity_binary", "truncate_3_binary", "void_string", "void_date"},
    "java": set(),
}

NAMES = [
    Column("city", parent="address"),
    Column("office.city"),
    Column("Order Date", "date"),
    Column("Ship Date", "date", "month"),
    Column("a-b", "int"),
    Column("1st", "long", "bucket[7]"),
]
# The first two become one Avro name if every letter beyond ASCII is escaped.
ACCENTS = [Column("año", "int"), Column("a_xF1o"), Column("größe", "long", "truncate[3]"), Column("城市")]


def case(label, columns, writer, version, blind="", codec=None):
    writable = [column for column in columns if column.name not in CANNOT_WRITE[writer]]
    properties = dict.fromkeys(["write.avro.compression-codec", "write.manifest.compression-codec"], codec)
    name = f"{label}-{writer}-v{version}" + (f"-{codec}" if codec else "")
    return pytest.param(writable, writer, version, blind.split(), properties if codec else {}, id=name)


# PyIceberg writes no v3, and DuckDB no v1 and no name that Avro forbids. By default DuckDB compresses nothing,
# and the others use deflate.
CASES = [
    case("common", COMMON, "pyiceberg", 1),
    case("common", COMMON, "pyiceberg", 2),
    case("common", COMMON, "duckdb", 2),
    case("common", COMMON, "duckdb", 3),
    case("common", COMMON, "java", 1),
    case("common", COMMON, "java", 2),
    case("common", COMMON, "java", 3),
    case("time", TIMES, "pyiceberg", 2, blind="spark"),
    case("time", TIMES, "duckdb", 3, blind="spark"),
    case("time", TIMES, "java", 1, blind="spark"),
    case("nanos", NANOS, "duckdb", 3, blind="spark pyiceberg"),
    case("nanos", NANOS + ZONED_NANOS, "java", 3, blind="spark pyiceberg duckdb"),
    # Java puts a length before a fixed value, and expects one. The others follow Avro.
    case("fixed", FIXED, "pyiceberg", 2, blind="spark java"),
    case("fixed", FIXED, "java", 2, blind="pyiceberg duckdb"),
    case("names", NAMES, "pyiceberg", 1),
    case("names", NAMES, "java", 3),
    case("accents", ACCENTS, "pyiceberg", 2, blind="duckdb"),
    case("accents", ACCENTS, "java", 1, blind="duckdb"),
    case("codec", [Column("p")], "pyiceberg", 2, "spark", "null"),
    case("codec", [Column("p")], "pyiceberg", 1, "spark", "snappy"),
    case("codec", [Column("p")], "pyiceberg", 2, "spark duckdb", "zstd"),
    case("codec", [Column("p")], "pyiceberg", 2, "spark duckdb", "bzip2"),
    case("codec", [Column("p")], "java", 1, "spark", "uncompressed"),
    case("codec", [Column("p")], "java", 2, "spark", "snappy"),
    case("codec", [Column("p")], "java", 3, "spark duckdb", "zstd"),
]


@pytest.mark.parametrize(("columns", "writer", "version", "blind", "properties"), CASES)
def test_a_union_and_a_merge_that_rewrites_manifests(lake, convene, columns, writer, version, blind, properties):
    layout = Layout(columns)
    layout.create(lake.server, version, properties)
    panel = convene(layout, blind)
    engine = getattr(panel, writer)
    engine.append("main", 0, 1, 2, 3, 4)

    lake.branch("loads")
    engine.append("loads", 5, 6, 7, 8, 9)
    engine.append("main", 10, 11)
    panel.merge("loads", range(12))

    # Row 0 is in the engine's manifest and row 7 in Icefork's, each beside rows that stay.
    lake.branch("fixes")
    engine.delete("fixes", 7)
    # DuckDB only ever adds delete files, which leaves its data manifests as they are.
    (panel.java if writer == "duckdb" else engine).delete("fixes", 0)
    engine.append("fixes", 12)
    engine.append("main", 13)
    remaining = set(range(14)) - {0, 7}
    panel.merge("fixes", remaining, granularity="partition")

    panel.collect(remaining)
