"""Merges the rows of a table without a key, in which a row is its values."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from icefork._spark.job import Job, bounds_of, repeated
from icefork._spark.rerun import Rerun, find_rerun
from icefork._spark.table import Clash, Edits, Table, edit, plural, show


def merge_by_count(job: Job, table: Table) -> Edits | Clash:
    source, target = F.col("by_source"), F.col("by_target")
    deltas = [
        job.delta(table.base, version, table.columns).withColumnRenamed("gain", name)
        for name, version in (("by_source", table.source), ("by_target", table.target))
    ]
    gains = job.keep(deltas[0].join(deltas[1], "row", "full").fillna(0))
    both_removed, both_added = (source < 0) & (target < 0), (source > 0) & (target > 0)
    differ, any_added, removed_twice, added_twice, discarded = gains.agg(
        F.bool_or(source != target),
        F.bool_or((source > 0) | (target > 0)),
        F.sum(F.when(both_removed, -F.greatest(source, target))),
        F.sum(F.when(both_added, F.least(source, target))),
        F.sum(F.when(both_added, target if table.take == "source" else source)),
    ).collect()[0]

    if not differ:
        return _edits(job, table, gains, F.lit(0), discarded=0)
    if removed_twice and any_added:
        # No resolution helps, as nothing tells which of a side's new rows stands for the one that it removed.
        detail = (
            f"both removed {plural(removed_twice, 'row')}, which without a key cannot be told from two updates: "
            "set the table property icefork.merge.key"
        )
        return Clash("rows", detail, removed_twice, show(table, _as_conflicts(gains.where(both_removed), "base")))
    if added_twice and not table.take:
        shown = show(table, _as_conflicts(gains.where(both_added), "source", "target"))
        return Clash("duplicate-rows", f"both added {plural(added_twice, 'equal row')}", added_twice, shown)
    if rerun := find_rerun(job, table, gains):
        return _settle(job, table, rerun)

    gain = F.when(both_removed, F.least(F.lit(0), source - target))
    gain = gain.when(both_added, source - target if table.take == "source" else 0).otherwise(source)
    return _edits(job, table, gains, gain, discarded=discarded or 0)


def _as_conflicts(rows: DataFrame, *sides: str) -> DataFrame:
    """Shows each row as one that only some versions have."""
    row = F.col("row")
    shown = (F.when(F.lit(side in sides), row).alias(side) for side in ("base", "source", "target"))
    return rows.select(row.alias("key"), *shown)


def _settle(job: Job, table: Table, rerun: Rerun) -> Edits | Clash:
    """Refuses two loads that differ only in their stamps, or keeps the one that a resolution chose."""
    # In a rewritten file, a load's rows cannot be told from older ones with other stamps.
    if not table.take or not rerun.only_adds:
        detail = f"both added {plural(rerun.count, 'row')} that differ only in {' and '.join(rerun.stamps)}"
        return Clash("duplicate-rows", detail, rerun.count, show(table, rerun.pairs))
    source, target = F.col("by_source"), F.col("by_target")
    gain = F.when(~F.col("is_rerun"), source).otherwise(source - target if table.take == "source" else 0)
    return _edits(job, table, rerun.gains, gain, discarded=rerun.discarded)


def _edits(job: Job, table: Table, rows: DataFrame, copies: Column, discarded: int) -> Edits:
    """Gives the target so many more copies of each row. A delete takes every copy, so those that stay are put back."""
    row, gain = F.col("row"), F.col("gain")
    gains = rows.select(row, copies.alias("gain"))
    losses = gains.where(gain < 0)
    bounds = bounds_of(losses, table.identity)
    present = job.rows(table.target, table.columns).where(bounds(row)).join(losses, "row")
    staying = present.groupBy(row).agg((F.count("*") + F.min(gain)).alias("gain"))
    inserts = repeated(gains.union(staying), gain).select(*edit("insert", row, row))
    edits = losses.select(*edit("delete", row, row)).union(inserts)
    return Edits(edits, table.key_of, bounds, discarded)
