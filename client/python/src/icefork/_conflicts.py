"""Conflicts as text, since a traceback shows nothing but an exception's message."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from icefork._records import Conflict, RowConflict

_SHOWN_ROWS = 5
_DUPLICATES = ("duplicate-keys", "duplicate-rows")


def describe(conflicts: Sequence[Conflict]) -> Iterator[str]:
    """Yields a line for each conflict and for its first rows, and then the arguments with which to go on."""
    for conflict in conflicts:
        yield f"  {conflict.identifier}: {conflict.message}"
        shown = conflict.rows[:_SHOWN_ROWS]
        yield from (f"    {_describe_row(row)}" for row in shown)
        if shown and conflict.count > len(shown):
            yield f"    and {conflict.count - len(shown):,} more"
    if conflicts:
        yield "Nothing was changed. To go on, pass one of:"
        yield from (f"  {way}" for way in _ways_on(conflicts))


def _describe_row(row: RowConflict) -> str:
    def values(version: Mapping[str, Any] | None) -> str:
        if version is None:
            return "no such row"
        return repr({name: version.get(name) for name in row.columns} if row.key and row.columns else version)

    versions = f"base {values(row.base)}, source {values(row.source)}, target {values(row.target)}"
    return f"key {row.key!r}: {versions}" if row.key else versions


def _ways_on(conflicts: Sequence[Conflict]) -> Iterator[str]:
    def resolutions(which: Sequence[Conflict], rest: str = "") -> str:
        each = (f'icefork.Resolution({conflict.identifier!r}, take="source"{rest})' for conflict in which)
        return f"resolutions=[{', '.join(each)}]"

    duplicates = [conflict for conflict in conflicts if conflict.reason in _DUPLICATES]
    differing = [conflict for conflict in conflicts if conflict.reason == "rows"]
    keyed = [conflict for conflict in differing if any(row.key for row in conflict.rows)]
    if finer := {conflict.try_granularity for conflict in conflicts} - {None}:
        yield f'granularity="{"row" if "row" in finer else "partition"}"'
    if len(keyed) < len(differing):
        yield "key=[...]  # the columns that identify a row"
    if keyed or duplicates:
        yield resolutions(keyed + duplicates, ", rows=True") + "  # only where rows clash"
    if any(all(row.base is None for row in conflict.rows) for conflict in duplicates):
        yield 'on_conflict="union-all"  # keeps the appends of both sides'
    yield resolutions(conflicts) + "  # discards the target's changes there"
