"""One table in a merge, and what becomes of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from icefork._errors import IceforkError
from icefork._spark import versions
from icefork._spark.columns import Field, Path, pack, to_json, widen
from icefork._spark.job import Condition
from icefork._spark.versions import Version

SHOWN_ROWS = 20
SIDES = ("base", "source", "target")


@dataclass(frozen=True)
class Table:
    """Three versions of a table whose rows both sides changed."""

    base: Version
    source: Version
    target: Version
    key: Sequence[str] = ()
    # The side that a resolution takes for conflicting rows.
    take: str | None = None

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def names(self) -> set[str]:
        return {self.base.name, self.source.name, self.target.name}

    @property
    def newest(self) -> Version:
        """The side whose columns the merged table has."""
        return self.source if self.target.schema == self.base.schema else self.target

    @property
    def columns(self) -> Field:
        return self.newest.columns

    @property
    def identity(self) -> list[Path]:
        """The key's fields, or else every column."""
        paths = self.columns.paths()
        return [paths[name] for name in self.key] or self.columns.columns()

    def stored_key(self) -> list[str]:
        """Returns the key that the merged table will name."""
        base, source, target = (
            version.metadata.get("properties", {}).get("icefork.merge.key", "").strip()
            for version in (self.base, self.source, self.target)
        )
        if named := source if target == base else target:
            return str(named).split(",")
        ids = self.newest.schema.get("identifier-field-ids") or ()
        return [name for name, path in self.columns.paths().items() if path.field.id in ids]

    def key_of(self, row: Column) -> Column:
        return pack(path.of(row) for path in self.identity)

    def check(self) -> None:
        """Refuses a table that Spark cannot merge."""
        refusal = f"Spark cannot merge {self.name}: {{}}. Leave out engine="
        if self.source.schema not in (self.base.schema, self.newest.schema):
            raise IceforkError(refusal.format("the sides changed its columns in different ways"))
        if self.source.metadata["format-version"] > self.target.metadata["format-version"]:
            raise IceforkError(refusal.format("the source has a newer format version"))
        for version in (self.base, self.source, self.target):
            versions.check_ids(version, self.newest)
            if widen(self.columns, version.columns) != self.columns:
                raise IceforkError(refusal.format("a column was given a narrower type"))


@dataclass(frozen=True)
class Edits:
    """What to do to the target.

    `rows` has `action`, `key` and `row`. An update or a delete reaches every row with the key, and those pass `bounds`.
    """

    rows: DataFrame
    key_of: Callable[[Column], Column]
    bounds: Condition
    # How many conflicting rows a resolution drops, of the side that it does not take.
    discarded: int = 0


def edit(action: str | Column, key: Column, row: Column) -> list[Column]:
    return [F.lit(action).alias("action"), key.alias("key"), row.alias("row")]


@dataclass(frozen=True)
class Clash:
    """A conflict between rows. `rows` is as on the wire."""

    reason: str
    detail: str
    count: int
    rows: Sequence[Any]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show(table: Table, conflicts: DataFrame) -> list[Any]:
    """Collects the first few conflicts. Each has a `key`, and a row of each side or null."""
    shown = []
    for found in conflicts.orderBy("key").limit(SHOWN_ROWS).select("key", *SIDES).toArrow().to_pylist():
        rows = {side: to_json(found[side], table.columns) for side in SIDES if found[side] is not None}
        key = {name: to_json(found["key"][f"_{i}"], table.identity[i].field) for i, name in enumerate(table.key)}
        disputed = [column.name for column in table.columns.fields if _is_disputed(rows, column.name)]
        shown.append({**rows, "key": key or None, "columns": disputed or None})
    return shown


def _is_disputed(rows: Mapping[str, Any], column: str) -> bool:
    """Reports whether the sides gave a cell two new values, or one changed it and the other deleted the row."""
    return len({repr(rows[side][column]) if side in rows else None for side in SIDES}) == len(SIDES)
