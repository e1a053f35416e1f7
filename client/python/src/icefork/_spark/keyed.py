"""Merges the rows of a table that has a key."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from icefork._spark.columns import pack
from icefork._spark.job import Job, bounds_of
from icefork._spark.keyless import merge_by_count
from icefork._spark.table import SHOWN_ROWS, SIDES, Clash, Edits, Table, edit, plural, show
from icefork._spark.versions import Version

_DOUBLED, _DIFFERING = "duplicate-keys", "rows"


def merge_by_key(job: Job, table: Table) -> Edits | Clash:
    source = job.keep(job.delta(table.base, table.source, table.columns))
    target = job.delta(table.base, table.target, table.columns)
    bounds = bounds_of(source, table.identity)
    key, row, reason = F.col("key"), F.col("row"), F.col("reason")

    def rows_with(keys: DataFrame, version: Version) -> DataFrame:
        # A key is table-wide, so this reads beyond the files that differ.
        rows = job.rows(version, table.columns).where(bounds(row))
        return rows.select(table.key_of(row).alias("key"), row).join(keys.select(key), "key", "semi")

    touched = _by_key(table, source, "source")
    copies = rows_with(touched, table.target).groupBy(key).agg(F.count("*").alias("copies"))
    touched = touched.join(_by_key(table, target, "target"), "key", "left").join(copies, "key", "left")
    judged = job.keep(_judge(table, touched.fillna(0)))
    counts = {reason: count for reason, count in judged.groupBy(reason).count().collect() if reason}
    doubled, differing = judged.where(reason == _DOUBLED), judged.where(reason == _DIFFERING)

    if counts and not table.take:
        if _DOUBLED not in counts:
            return _clash(table, counts, show(table, differing))
        if target.isEmpty():
            # The target only compacted, so no key is needed to tell its changes from the source's.
            return merge_by_count(job, dataclasses.replace(table, key=()))
        few = job.keep(doubled.orderBy(key).limit(SHOWN_ROWS))
        for side in ("source", "target"):
            any_row = rows_with(few, getattr(table, side)).groupBy(key).agg(F.min(row).alias("row"))
            few = few.join(any_row, "key", "left").withColumn(side, F.coalesce(side, row)).drop("row")
        return _clash(table, counts, (show(table, few) + show(table, differing))[:SHOWN_ROWS])

    edits = _edits(judged, table.take)
    if table.take == "source" and _DOUBLED in counts:
        edits = edits.union(doubled.select(*edit("delete", key, F.col("target"))))
        edits = edits.union(rows_with(doubled, table.source).select(*edit("insert", key, row)))
    return Edits(edits, table.key_of, bounds, discarded=sum(counts.values()))


def _clash(table: Table, counts: Mapping[str, int], shown: Sequence[Any]) -> Clash:
    phrases = {_DOUBLED: ("key", "with several rows"), _DIFFERING: ("row", "changed in two ways")}
    found = [f"{plural(counts[reason], noun)} {rest}" for reason, (noun, rest) in phrases.items() if reason in counts]
    detail = f"{' and '.join(found)}, by the key {', '.join(table.key)}"
    return Clash(_DOUBLED if _DOUBLED in counts else _DIFFERING, detail, sum(counts.values()), shown)


def _by_key(table: Table, delta: DataFrame, side: str) -> DataFrame:
    """Returns for each key a row that left, a row that came, and how many rows the side gained."""
    row, gain = F.col("row"), F.col("gain")
    return delta.groupBy(table.key_of(row).alias("key")).agg(
        F.min(F.when(gain < 0, row)).alias(f"{side}_left"),
        F.min(F.when(gain > 0, row)).alias(f"{side}_came"),
        F.sum(gain).alias(f"{side}_gain"),
    )


def _judge(table: Table, touched: DataFrame) -> DataFrame:
    """Returns for each key its three rows, and either the `merged` row or the `reason` for a conflict."""
    in_base = F.col("copies") - F.col("target_gain")
    target_touched = F.col("target_left").isNotNull() | F.col("target_came").isNotNull()
    sides = touched.select(
        "key",
        F.col("source_left").alias("base"),
        F.col("source_came").alias("source"),
        F.when(target_touched, F.col("target_came")).otherwise(F.col("source_left")).alias("target"),
        (F.greatest(in_base, in_base + F.col("source_gain"), F.col("copies")) > 1).alias("doubled"),
    )

    base, source, target = map(F.col, SIDES)
    cells = [(path.of(base), path.of(source), path.of(target)) for path in table.columns.columns()]
    cells_merge = F.array_min(F.array(*(s.eqNullSafe(t) | s.eqNullSafe(b) | t.eqNullSafe(b) for b, s, t in cells)))
    by_cell = pack(F.when(s.eqNullSafe(b), t).otherwise(s) for b, s, t in cells)
    takes_source = target.eqNullSafe(base) | target.eqNullSafe(source)
    merges = takes_source | base.isNotNull() & source.isNotNull() & target.isNotNull() & cells_merge
    reason = F.when(F.col("doubled"), _DOUBLED).when(~merges, _DIFFERING)
    merged = F.when(takes_source, source).otherwise(by_cell)
    return sides.select("key", *SIDES, reason.alias("reason"), merged.alias("merged"))


def _edits(judged: DataFrame, take: str | None) -> DataFrame:
    """Returns the edits of the keys that no version has twice."""
    reason, target = F.col("reason"), F.col("target")
    result = F.when(reason.isNull(), F.col("merged")).otherwise(F.col(take or "target"))
    action = F.when(result.isNull(), "delete").when(target.isNull(), "insert").otherwise("update")
    changed = judged.where(~reason.eqNullSafe(_DOUBLED) & ~result.eqNullSafe(target))
    return changed.select(*edit(action, F.col("key"), result))
