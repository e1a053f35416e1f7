"""Every engine on one table, and what all of them must find there after a merge."""

import time
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from jvm import spark as spark_session
from jvm.engines import DuckDB, Java, PyIceberg, Spark
from jvm.layouts import PARTITIONS, Column, Layout, Value
from rig import lake
from rig.duck_process import DuckProcess
from rig.server import Server

# Spark's queries are slow, and it plans with the Java library, which is asked about every column.
_SPARK_FILTERS = 1


class Panel:
    """`blind` names the engines that cannot read the table even before a merge."""

    def __init__(
        self, server: Server, spark: spark_session.Spark, duck: DuckProcess, layout: Layout, blind: Collection[str] = ()
    ) -> None:
        self.server = server
        self.layout = layout
        catalog = spark.at(server, "main")
        self.pyiceberg = PyIceberg(server, layout)
        self.duckdb = DuckDB(duck, layout)
        self.java = Java(catalog, layout)
        self.spark = Spark(catalog)
        self._planner = Java(spark.at(server, "main", spark_session.PLANNING_IN_DISGUISE), layout)
        engines: list[PyIceberg | DuckDB | Java | Spark] = [self.pyiceberg, self.duckdb, self.java, self.spark]
        self._readers = [engine for engine in engines if engine.name not in blind]
        self._merges = count()

    def merge(self, source: str, ids: Collection[int], **options: Any) -> None:
        """Merges into main, which must then hold the rows with these ids, as each engine saw them before."""
        sides = [f"before-{next(self._merges)}" for _ in range(2)]
        for tag, branch in zip(sides, ("main", source), strict=True):
            lake.tag(self.server, tag, branch)
        seen = {reader: [dict(reader.rows(side)) for side in sides] for reader in self._readers}

        lake.merge(self.server, source, **options)

        for reader, (ours, theirs) in seen.items():
            # Where the sides differ, main's counts: PyIceberg rounds a double partition when it rewrites a manifest.
            assert reader.rows("main") == [(id, (theirs | ours)[id]) for id in sorted(ids)], reader.name
            if isinstance(reader, Java):
                self._check_plans(sides)
                continue
            columns = self.layout.columns
            for column in self.layout.random.sample(columns, _SPARK_FILTERS) if reader is self.spark else columns:
                self._check_filter(reader, column, ids, dict(zip(sides, (ours, theirs), strict=True)))

    def collect(self, ids: Collection[int]) -> None:
        """Collects all that main does not need, and finds main whole."""
        self.server.cli("verify")
        for kind in ("tags", "branches"):
            for ref in self.server.api("GET", f"/v1/{kind}")[kind]:
                if ref["name"] != "main":
                    self.server.api("DELETE", f"/v1/{kind}/{ref['name']}")
        stray = Path(self.pyiceberg.table("main").properties["write.data.path"].removeprefix("file://")) / "x.parquet"
        stray.write_text("garbage")
        # GC spares a file of the last clock tick, whatever its minimum age.
        time.sleep(0.1)

        self.server.cli("gc", "--apply", "--retain-history", "0s", "--min-file-age", "0s")

        assert not stray.exists(), "GC passed over the table"
        self.server.cli("verify")
        for reader in [*self._readers, self._planner]:
            assert [id for id, _ in reader.rows("main")] == sorted(ids), reader.name

    def _some_value(self, column: Column) -> Value:
        return self.layout.value(self.layout.random.randrange(PARTITIONS), column)

    def _check_filter(
        self, reader: PyIceberg | DuckDB | Spark, column: Column, ids: Collection[int], sides: dict[str, Any]
    ) -> None:
        """Engines get some filters wrong on any table. Only one that was right on both sides must be right now."""
        value = self._some_value(column)

        def matching(among: Collection[int]) -> list[int]:
            return sorted(id for id in among if self.layout.value(id, column) == value)

        def is_right(ref: str, among: Collection[int]) -> bool:
            with suppress(Exception):
                return reader.find(ref, column, value) == matching(among)
            return False

        if is_right("main", ids) or not all(is_right(side, rows) for side, rows in sides.items()):
            return
        assert reader.find("main", column, value) == matching(ids), f"{reader.name}: {column.dotted} = {value!r}"

    def _check_plans(self, sides: list[str]) -> None:
        """A file keeps its partition and statistics, and the filters that found it find it still."""
        before = [self.java.table(side) for side in sides]
        after, served = self.java.table("main"), self._planner.table("main")
        live = self.java.files(after)
        written = self.java.files(before[1]) | self.java.files(before[0])
        for path, description in live.items():
            assert description == written[path]
        assert _partitions(self._planner.files(served)) == _partitions(live)

        for column in self.layout.columns:
            value = self._some_value(column)
            found = {path for table in before for path in self.java.files(table, column, value)} & live.keys()
            assert found <= self.java.files(after, column, value).keys(), f"java: {column.dotted} = {value!r}"
            assert found <= self._planner.files(served, column, value).keys(), f"server: {column.dotted} = {value!r}"


def _partitions(files: dict[str, str]) -> dict[str, str]:
    return {path: description.split("\t")[0] for path, description in files.items()}
