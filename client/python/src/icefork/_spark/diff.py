"""The row diff."""

import dataclasses
import functools
from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from icefork import _rows
from icefork._api import Api
from icefork._errors import from_answer
from icefork._spark import versions
from icefork._spark.columns import Field, Path, decode, match_by_name, pack, widen
from icefork._spark.filter import matches
from icefork._spark.job import Job, repeated
from icefork._spark.versions import Diff, Version


def diff_rows(
    api: Api, spark: SparkSession, old: str, new: str, table: str, merge_base: bool, key: str, filter: str
) -> pa.Table:
    before, after = _versions(api, Diff.between(api, old, new, merge_base=merge_base), table)
    newest = after or before
    if newest is None:
        error = {"type": "NoSuchTableException", "message": f"Table does not exist: {table}"}
        raise from_answer(404, {"error": error})
    key_names = versions.key_of(api, newest, key, filter)
    columns = newest.columns
    if before:
        if before.uuid == newest.uuid:
            versions.check_ids(before, newest)
        else:
            before = dataclasses.replace(before, columns=match_by_name(before.columns, columns))
        columns = widen(columns, before.columns)

    with Job(spark, api.uri) as job:
        only = functools.partial(matches, filter, columns) if filter.strip() else None
        delta = job.keep(job.delta(before, after, columns, only))
        return _to_arrow(_pairs(delta, [columns.paths()[name] for name in key_names]), columns)


def _versions(api: Api, diff: Diff, table: str) -> tuple[Version | None, Version | None]:
    """Returns the two versions of the table that has this name at either end. It follows a rename."""
    if after := versions.find(api, diff.end, table):
        former = next((change.renamed_from for change in diff.tables if change.identifier == table), None)
        return diff.at_start(api, former or table), after
    renamed = next((change.identifier for change in diff.tables if change.renamed_from == table), None)
    return diff.at_start(api, table), versions.load(api, diff.end, renamed) if renamed else None


def _pairs(delta: DataFrame, key: Sequence[Path]) -> DataFrame:
    """Returns `before` and `after`. A row that left and a row that came with the same key are one pair."""
    row, gain = F.col("row"), F.col("gain")

    def side(name: str, rows: DataFrame) -> DataFrame:
        keyed = rows.withColumn("key", pack(path.of(row) for path in key) if key else row)
        turn = F.row_number().over(Window.partitionBy("key").orderBy("row"))
        return keyed.select("key", turn.alias("turn"), row.alias(name))

    return side("before", repeated(delta, -gain)).join(side("after", repeated(delta, gain)), ["key", "turn"], "full")


def _to_arrow(pairs: DataFrame, columns: Field) -> pa.Table:
    before, after = F.col("before"), F.col("after")
    change = F.when(before.isNull(), "added").when(after.isNull(), "removed").otherwise("changed")
    sides = (decode(F.col(side), columns, uuid_bytes=True).alias(side) for side in ("before", "after"))
    found = pairs.orderBy(before.isNull(), "key", "turn").select(change.alias("change"), *sides).toArrow()
    no_rows = _rows.to_arrow([{"columns": columns.describe()["fields"], "rows": []}])
    return found.cast(no_rows.schema)
