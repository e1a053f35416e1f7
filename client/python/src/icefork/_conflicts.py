"""Conflicts as text, since a traceback shows nothing but an exception's message."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from icefork._records import Conflict, RowConflict

_SHOWN_ROWS = 5
_DUPLICATES = ("duplicate-keys", "duplicate-rows")


def describe(conflicts: Sequence[Conflict], *, has_strategy: bool = True) -> Iterator[str]:
    """Yields a line for each conflict and for its first rows, and then the arguments with which to go on."""
    for conflict in conflicts:
        yield f"  {conflict.identifier}: {conflict.message}"
        shown = conflict.rows[:_SHOWN_ROWS]
        yield from (f"    {_describe_row(row)}" for row in shown)
        if shown and conflict.count > len(shown):
            yield f"    and {conflict.count - len(shown):,} more"
    if conflicts:
        yield "Nothing was changed. To go on, pass one of:"
        if has_strategy:
            yield from (f"  {way}" for way in _strategies(conflicts))
        yield f"  {_resolutions(conflicts, by_row=False)}  # discards the target's changes there"


def _describe_row(row: RowConflict) -> str:
    def values(version: Mapping[str, Any] | None) -> str:
        if version is None:
            return "no such row"
        return repr({name: version.get(name) for name in row.columns} if row.key and row.columns else version)

    versions = f"base {values(row.base)}, source {values(row.source)}, target {values(row.target)}"
    return f"key {row.key!r}: {versions}" if row.key else versions


def _strategies(conflicts: Sequence[Conflict]) -> Iterator[str]:
    """Yields the arguments that only a merge takes, those that lose nothing first."""
    duplicates = [conflict for conflict in conflicts if conflict.reason in _DUPLICATES]
    differing = [conflict for conflict in conflicts if conflict.reason == "rows"]
    keyed = [conflict for conflict in differing if any(row.key for row in conflict.rows)]
    if finer := {conflict.try_granularity for conflict in conflicts} - {None}:
        yield f'granularity="{"row" if "row" in finer else "partition"}"'
    if len(keyed) < len(differing):
        yield "# key, with the columns that identify a row"
    if any(all(row.base is None for row in conflict.rows) for conflict in duplicates):
        yield 'on_conflict="union-all"  # keeps the rows of both sides, duplicates too'
    if keyed or duplicates:
        yield _resolutions(keyed + duplicates, by_row=True) + "  # discards the target's rows that clash"


def _resolutions(conflicts: Sequence[Conflict], *, by_row: bool) -> str:
    def narrowed(conflict: Conflict) -> str:
        if by_row:
            return ", rows=True"
        return f", partitions={list(conflict.partitions)!r}" if conflict.partitions and not conflict.count else ""

    each = (f'icefork.Resolution({conflict.identifier!r}, take="source"{narrowed(conflict)})' for conflict in conflicts)
    return f"resolutions=[{', '.join(each)}]"
