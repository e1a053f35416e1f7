"""The table db.t, which most tests write: a key, a partition and a value."""

from collections.abc import Iterable

import pyarrow

from jvm.spark import SparkCatalog
from rig.server import Server

Row = tuple[int, str, str]

COPY_ON_WRITE = "copy-on-write"
MERGE_ON_READ = "merge-on-read"
FLAVOURS = [(2, COPY_ON_WRITE), (2, MERGE_ON_READ), (3, COPY_ON_WRITE), (3, MERGE_ON_READ)]

# The `content` of a manifest entry.
DATA, POSITION_DELETES, EQUALITY_DELETES = 0, 1, 2

SEED: list[Row] = [(1, "a", "old"), (2, "a", "old"), (3, "b", "old"), (4, "b", "old")]


def create(spark: SparkCatalog, version: int = 2, mode: str = COPY_ON_WRITE, partitioning: str = "p") -> None:
    modes = ", ".join(f"'write.{command}.mode' = '{mode}'" for command in ("delete", "update", "merge"))
    partitioned = f"PARTITIONED BY ({partitioning})" if partitioning else ""
    spark.sql(
        f"CREATE TABLE db.t (id int, p string, v string) USING iceberg {partitioned} "
        f"TBLPROPERTIES ('format-version' = '{version}', {modes})"
    )


def values(rows: Iterable[tuple[int | str, ...]]) -> str:
    return "VALUES " + ", ".join(map(repr, rows))


def insert(spark: SparkCatalog, *rows: Row) -> None:
    spark.sql(f"INSERT INTO db.t {values(rows)}")


def insert_with_pyiceberg(server: Server, ref: str, row: Row) -> None:
    table = server.catalog(ref).load_table("db.t")
    table.append(pyarrow.table([[value] for value in row], schema=table.schema().as_arrow()))


def compact(spark: SparkCatalog, partition: str = "") -> int:
    """Rewrites every data file, or those of one partition, and returns how many it rewrote."""
    where = f", where => 'p = \"{partition}\"'" if partition else ""
    result = spark.sql(f"CALL system.rewrite_data_files(table => 'db.t', options => map('rewrite-all', 'true'){where})")
    return int(result[0][0])


def row_ids(spark: SparkCatalog) -> dict[int, int]:
    """Returns each key's `_row_id`."""
    return dict(spark.sql("SELECT id, _row_id FROM db.t"))
