"""Spark's structured streaming into and out of db.t. Each call starts a query from its checkpoint, and runs it dry."""

import json
from pathlib import Path

from pyspark.sql.streaming.query import StreamingQuery

from jvm.spark import Spark, SparkCatalog
from jvm.tables import Row

_COLUMNS = ("id", "p", "v")


def _run_dry(query: StreamingQuery) -> None:
    # Not the trigger availableNow: with it, Iceberg's reader starts at its first offset ever, which may have expired.
    try:
        query.processAllAvailable()
    finally:
        query.stop()


class Writer:
    """One query, which appends each batch of rows in an epoch of its own."""

    def __init__(self, spark: Spark, home: Path) -> None:
        self._session = spark.session
        self._home = home
        self._epochs = 0
        (home / "input").mkdir(parents=True)

    def write(self, at: SparkCatalog, *rows: Row) -> None:
        lines = [json.dumps(dict(zip(_COLUMNS, row, strict=True))) for row in rows]
        (self._home / "input" / f"{self._epochs}.json").write_text("\n".join(lines))
        self._epochs += 1
        self._run(at)

    def replay(self, at: SparkCatalog) -> None:
        """Runs the last epoch again, as after a crash between the table's commit and the checkpoint's."""
        commit = self._home / "checkpoint" / "commits" / str(self._epochs - 1)
        commit.unlink()
        commit.with_name(f".{commit.name}.crc").unlink(missing_ok=True)
        self._run(at)
        assert commit.exists(), "the epoch did not run"

    def _run(self, at: SparkCatalog) -> None:
        rows = self._session.readStream.schema("id int, p string, v string").json(str(self._home / "input"))
        checkpoint = str(self._home / "checkpoint")
        _run_dry(rows.writeStream.toTable(f"{at.name}.db.t", format="iceberg", checkpointLocation=checkpoint))


class Reader:
    """One query, which follows the appends and skips overwrites and deletes."""

    def __init__(self, spark: Spark, at: SparkCatalog, home: Path) -> None:
        self._session = spark.session
        self._table = f"{at.name}.db.t"
        self._home = home

    def read(self) -> list[Row]:
        """Returns every row that the query has ever met, as often as it met it."""
        skip = {f"streaming-skip-{operation}-snapshots": "true" for operation in ("overwrite", "delete")}
        rows = self._session.readStream.options(**skip).table(self._table)
        output = self._home / "output"
        _run_dry(rows.writeStream.start(str(output), format="json", checkpointLocation=str(self._home / "checkpoint")))
        met = [json.loads(line) for file in output.glob("*.json") for line in file.read_text().splitlines()]
        return sorted((row["id"], row["p"], row["v"]) for row in met)
