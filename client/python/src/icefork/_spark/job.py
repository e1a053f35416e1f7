"""Reads versions of tables in the caller's Spark session."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from icefork._errors import IceforkError
from icefork._spark.columns import Field, Path, encode_row, quote, spark_type
from icefork._spark.versions import Version, parts_at

# A test of an encoded row.
Condition = Callable[[Column], Column]

_CATALOGS = "spark.sql.catalog."
_COPY_PREFIX = "icefork_job_"
# Spark walks a condition by recursion.
_BOUNDED_COLUMNS = 32


class Job(ExitStack):
    """Frees what it has cached when its block ends."""

    def __init__(self, spark: SparkSession, uri: str) -> None:
        if not isinstance(spark, SparkSession):
            raise TypeError(f"engine is a SparkSession, not {spark!r}")
        super().__init__()
        self._spark = spark
        settings = spark.conf.getAll
        for name in ("spark.wap.id", "spark.wap.branch"):
            if name in settings:
                raise IceforkError(f"unset {name}, with which Spark does not read and write a table's current rows")
        prefix = _CATALOGS + _catalog_of(settings, uri, spark.catalog.currentCatalog())
        self._settings = {k.removeprefix(prefix): v for k, v in settings.items() if f"{k}.".startswith(f"{prefix}.")}

    def keep(self, frame: DataFrame) -> DataFrame:
        """Caches a frame that is read several times."""
        self.callback(frame.persist().unpersist)
        return frame

    def table(self, version: Version, differs_from: Version | None = None) -> str:
        """Returns a name for Spark. With `differs_from`, it has only the files that are not the same there."""
        # The caller's catalog may cache tables, or have the server plan, which makes Spark's rewrites lose rows.
        settings = self._settings | {".warehouse": "main", ".cache-enabled": "false", ".scan-planning-mode": "client"}
        if differs_from and differs_from.uuid == version.uuid:
            settings |= {".scan-planning-mode": "server", ".header.X-Icefork-Differs-From": differs_from.ref}
        # Spark reads a catalog's settings once, so other settings take another name.
        catalog = _COPY_PREFIX + hashlib.sha256(repr(sorted(settings.items())).encode()).hexdigest()[:16]
        for suffix, value in settings.items():
            self._spark.conf.set(_CATALOGS + catalog + suffix, value)
        return ".".join(map(quote, [catalog, *parts_at(version.ref, version.name)]))

    def rows(self, version: Version, columns: Field, differs_from: Version | None = None) -> DataFrame:
        """Returns each encoded `row`, and its `file`."""
        table = self._spark.table(self.table(version, differs_from))
        return table.select(encode_row(version.columns, columns).alias("row"), F.col("_file").alias("file"))

    def delta(
        self, old: Version | None, new: Version | None, columns: Field, only: Condition | None = None
    ) -> DataFrame:
        """Returns each `row` with its `gain`: how many more times `new` has it than `old`. One of them may be None."""
        sides = [
            self.rows(version, columns, other).select("row", F.lit(sign).alias("gain"))
            for version, other, sign in ((old, new, -1), (new, old, 1))
            if version
        ]
        rows = sides[0].union(sides[1]) if len(sides) > 1 else sides[0]
        if only:
            rows = rows.where(only(F.col("row")))
        return rows.groupBy("row").agg(F.sum("gain").alias("gain")).where(F.col("gain") != 0)


def _catalog_of(settings: Mapping[str, str], uri: str, current: str) -> str:
    """Returns the catalog that reaches the lake. A cluster may know the server by another address."""
    uris = {
        key.removeprefix(_CATALOGS).removesuffix(".uri"): value.rstrip("/")
        for key, value in sorted(settings.items())
        if key.startswith(_CATALOGS) and key.endswith(".uri") and not key.startswith(_CATALOGS + _COPY_PREFIX)
    }
    matching = [name for name in uris if uris[name] == uri and "." not in name]
    if matching and current not in matching:
        return matching[0]
    if uris.get(current, "").startswith("http"):
        return current
    raise IceforkError(f"the Spark session has no catalog for {uri}: `icefork connect spark` prints the settings")


def repeated(rows: DataFrame, times: Column) -> DataFrame:
    """Returns each `row` so many times, or not at all."""
    return rows.where(times > 0).select("row", F.explode(F.sequence(F.lit(1), times))).select("row")


def bounds_of(rows: DataFrame, paths: Sequence[Path]) -> Condition:
    """Returns a test that every `row` passes, by which Iceberg can skip files that have none like them."""
    # These types come back from text as they were, whatever the session's time zone.
    paths = [path for path in paths if path.field.type in ("int", "long", "date", "string", "timestamp")]
    paths = paths[:_BOUNDED_COLUMNS]
    values = [path.of(F.col("row")) for path in paths]
    spans = [F.struct(F.min(v).cast("string"), F.max(v).cast("string"), F.bool_or(v.isNull())) for v in values]
    count, *found = rows.agg(F.count("*"), *spans).collect()[0]

    def holds(row: Column) -> Column:
        test = F.lit(count > 0)
        for path, (lowest, highest, has_null) in zip(paths, found, strict=True):
            value, kind = path.of(row), spark_type(path.field)
            inside = value.between(F.lit(lowest).cast(kind), F.lit(highest).cast(kind))
            test &= inside | value.isNull() if has_null else inside
        return test

    return holds
