"""Finds two runs of one job in a table without a key. They differ only in a stamp such as loaded_at = now()."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from icefork._spark.columns import Path, pack
from icefork._spark.job import Job
from icefork._spark.table import Table
from icefork._spark.versions import Version


@dataclass(frozen=True)
class Rerun:
    """The rows that both sides loaded: `count` times both, and `discarded` times the side that is not taken."""

    stamps: Sequence[str]
    count: int
    discarded: int
    only_adds: bool
    # A row of each side, for each set of rows that are equal but for their stamps.
    pairs: DataFrame
    # The gains of all rows, with `is_rerun`.
    gains: DataFrame


@dataclass(frozen=True)
class _Load:
    """The files that one side added. It `only_adds` unless it also rewrote files, which may mix several loads."""

    rows: int
    stamps: frozenset[Path]
    only_adds: bool


def find_rerun(job: Job, table: Table, gains: DataFrame) -> Rerun | None:
    """`gains` has each `row` that a side added or removed, with the copies gained `by_source` and `by_target`."""
    sides = (table.source, table.target)
    partitioned = {id_ for side in sides for id_ in _partition_sources(side)}
    timestamps = [
        path
        for path in table.columns.columns()
        if path.field.type in ("timestamp", "timestamptz") and path.field.id not in partitioned
    ]
    if not timestamps:
        return None
    loads = [_read_load(job, table, side, timestamps) for side in sides]
    found = _match_without(job, table, gains, loads, timestamps)
    if found is None:
        return None
    telling = [load for load in loads if load.only_adds] or loads
    stamps = [path for path in timestamps if all(path in load.stamps for load in telling) or _is_stamp(found, path)]
    return found if stamps == timestamps else _match_without(job, table, gains, loads, stamps)


def _match_without(
    job: Job, table: Table, gains: DataFrame, loads: Sequence[_Load], stamps: Sequence[Path]
) -> Rerun | None:
    """Returns the rows that are equal but for the stamps, if those are most of the smaller load."""
    columns = table.columns.columns()
    if len(stamps) in (0, len(columns)):
        return None
    row, source, target = F.col("row"), F.col("by_source"), F.col("by_target")
    keyed = gains.withColumn("key", pack(path.of(row) for path in columns if path not in stamps))
    totals = job.keep(
        keyed.groupBy("key").agg(
            F.sum(source).alias("by_source"),
            F.sum(target).alias("by_target"),
            F.sum(F.greatest(source, F.lit(0))).alias("came"),
            F.min(F.when(source > 0, row)).alias("source"),
            F.min(F.when(target > 0, row)).alias("target"),
        )
    )
    pairs = totals.where((source > 0) & (target > 0)).withColumn("base", F.lit(None))
    loser = target if table.take == "source" else source
    count, discarded = pairs.agg(F.sum(F.least(source, target)), F.sum(loser)).collect()[0]
    if not count or 2 * count <= min(totals.agg(F.sum("came")).collect()[0][0], loads[1].rows):
        return None
    marked = keyed.join(pairs.select("key", F.lit(True).alias("is_rerun")), "key", "left").fillna(False)
    names = [path.field.name for path in stamps]
    return Rerun(names, count, discarded, all(load.only_adds for load in loads), pairs, marked)


def _is_stamp(found: Rerun, path: Path) -> bool:
    """Whether each side gave most of the matching rows one value of its own, whatever else its files hold."""
    values = found.pairs.select(path.of(F.col("source")).alias("source"), path.of(F.col("target")).alias("target"))
    most = max(1, values.count() // 2)
    source, target = (
        values.groupBy(side).count().where(F.col("count") > most).collect() for side in ("source", "target")
    )
    return bool(source and target) and source[0][0] != target[0][0]


def _partition_sources(side: Version) -> set[int | None]:
    spec = next(s for s in side.metadata["partition-specs"] if s["spec-id"] == side.metadata["default-spec-id"])
    return {field.get("source-id") for field in spec["fields"] if field["transform"] != "void"}


def _read_load(job: Job, table: Table, side: Version, timestamps: Sequence[Path]) -> _Load:
    """A stamp has one value in each new file, where files have several rows."""
    changed = job.rows(table.base, table.columns, differs_from=side).select("file")
    new = job.rows(side, table.columns, differs_from=table.base).join(changed.distinct(), "file", "anti")
    values = [path.of(F.col("row")) for path in timestamps]
    is_one = [(F.count(value) == F.count("*")) & (F.min(value) == F.max(value)) for value in values]
    files = new.groupBy("file").agg(F.count("*").alias("rows"), pack(is_one).alias("is_one"))
    in_all = (F.bool_and(F.col("is_one")[f"_{index}"]) for index in range(len(values)))
    rows, largest, *found = files.agg(F.sum("rows"), F.max("rows"), *in_all).collect()[0]
    stamps = (path for path, one in zip(timestamps, found, strict=True) if one)
    return _Load(rows or 0, frozenset(stamps if (largest or 0) > 1 else ()), only_adds=changed.isEmpty())
