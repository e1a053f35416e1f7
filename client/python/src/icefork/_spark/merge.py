"""The row merge. Spark merges the tables whose rows both sides changed, and the server does all the rest."""

import dataclasses
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Any

from pyspark.sql import SparkSession

from icefork import _conflicts, _names, _wire
from icefork._api import Api, route
from icefork._errors import HeadMovedError, IceforkError, MergeConflictError, RuleViolationError
from icefork._records import Change, Conflict, Notice, Outcome
from icefork._requests import MergeOptions, Resolution
from icefork._spark import versions, write
from icefork._spark.job import Job
from icefork._spark.keyed import merge_by_key
from icefork._spark.keyless import merge_by_count
from icefork._spark.table import Clash, Edits, Table, plural
from icefork._spark.versions import Diff

_ATTEMPTS = 3
_HEADLINES = {
    "duplicate-keys": "a key would be there twice",
    "duplicate-rows": "rows would be there twice",
    "rows": "the same rows changed on both sides",
}


def merge(api: Api, spark: SparkSession, source: str, into: str, delete_source: bool, options: MergeOptions) -> Outcome:
    if options.get("granularity") != "row":
        raise ValueError('engine= merges by row: add granularity="row"')
    attempts_left = 1 if options.get("expected_hash") or options.get("expected_tables") else _ATTEMPTS
    while True:
        try:
            with Job(spark, api.uri) as job:
                return _Attempt(api, job, source, into, delete_source, options).run()
        except HeadMovedError:
            attempts_left -= 1
            if not attempts_left:
                raise


class _Attempt:
    """A merge of the commits that the two refs name now."""

    def __init__(self, api: Api, job: Job, source: str, into: str, delete_source: bool, options: MergeOptions) -> None:
        self._api, self._job = api, job
        self._source, self._into, self._delete_source, self._options = source, into, delete_source, options
        self._source_diff = Diff.between(api, into, source, merge_base=True)
        self._target_diff = Diff.between(api, self._source_diff.end, into, merge_base=True)
        self._resolutions = list(options.get("resolutions") or ())
        if self._source_diff.starts != self._target_diff.starts:
            raise HeadMovedError(f"{into} took a merge while this one began; nothing was changed")

    def run(self) -> Outcome:
        tables = self._tables_for_spark()
        if not tables:
            return self._send()
        conflicts = list(self._rehearse(without=tables, prepared=self._prepared(self._target_diff.end, [])))
        merged: list[tuple[Table, Edits]] = []
        for table in tables:
            result = (merge_by_key if table.key else merge_by_count)(self._job, table)
            if isinstance(result, Edits):
                merged.append((table, result))
            elif side := self._side_of_namespace(table):
                self._resolutions = [*self._resolutions_besides([table]), Resolution(table.name, take=side)]
            else:
                conflicts.append(_conflict(table, result))
        if conflicts:
            raise _conflict_error(f"merge {self._source} into {self._into}", conflicts)
        return self._publish(merged)

    def _send(self, **fields: object) -> Outcome:
        request = {"source": self._source, "delete_source": self._delete_source, **self._options, **fields}
        return self._api.post(Outcome, route("branches", self._into, "merge"), **request)

    def _tables_for_spark(self) -> list[Table]:
        changed = list(self._changed_by_both())
        tables = [table for table, _ in changed]
        for table, files_may_merge in changed:
            # The server merges files without copying them, and `on_conflict` is for it to apply.
            others = [other for other in tables if other is not table]
            if files_may_merge and not table.take and self._is_within_limit(without=others):
                tables = others
        for table in tables:
            table.check()
        return tables

    def _changed_by_both(self) -> Iterator[tuple[Table, bool]]:
        """Yields the tables to which both sides wrote rows, and whether their files alone may merge."""
        in_target = {change.renamed_from or change.identifier: change for change in self._target_diff.tables}
        for source in self._source_diff.tables:
            name = source.renamed_from or source.identifier
            target = in_target.get(name)
            if not target or not _wrote_rows(source) or not _wrote_rows(target):
                continue
            base = self._source_diff.at_start(self._api, name)
            assert base, "the diff has it as changed"
            table = Table(
                base,
                versions.load(self._api, self._source_diff.end, source.identifier),
                versions.load(self._api, self._target_diff.end, target.identifier),
            )
            named = [resolution for resolution in self._resolutions if self._name(resolution) in table.names]
            if table.source.snapshot_id == table.target.snapshot_id or not all(r.rows for r in named):
                continue
            if key := self._options.get("key") or table.stored_key():
                key = versions.key_of(self._api, table.newest, ",".join(key))
            table = dataclasses.replace(table, key=key, take=named[0].take if named else None)
            yield table, all(map(_only_appended, (source, target))) or any(map(_only_compacted, (source, target)))

    def _is_within_limit(self, without: Sequence[Table]) -> bool:
        try:
            self._rehearse(without)
        except IceforkError as error:
            if error.status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                raise
            return False
        return True

    def _rehearse(self, without: Sequence[Table], **fields: object) -> Sequence[Conflict]:
        """Returns the conflicts in all but some tables. What the server refuses ends here, before the job."""
        kept = [Resolution(table.name, take="target") for table in without]
        try:
            resolutions = self._resolutions_besides(without) + kept
            self._send(dry_run=True, resolutions=resolutions, expected_tables=None, **fields)
        except MergeConflictError as error:
            return error.conflicts
        except RuleViolationError as error:
            # A contract may hold once those tables are merged too.
            if any(violation.rule in ("required-checks", "check-failed") for violation in error.violations):
                raise
        return ()

    def _publish(self, merged: Sequence[tuple[Table, Edits]]) -> Outcome:
        if not merged:
            return self._send(resolutions=self._resolutions)
        branch = write.open_branch(self._api, self._job, self._target_diff.end)
        for table, edits in merged:
            write.write(self._api, self._job, branch, table, edits)
        prepared = self._prepared(branch, [table for table, _ in merged])
        outcome = self._send(resolutions=self._resolutions, prepared=prepared, **self._pinned_source())
        discarded = (self._discarded(table, edits.discarded) for table, edits in merged if edits.discarded)
        return dataclasses.replace(outcome, warnings=(*outcome.warnings, *discarded))

    def _discarded(self, table: Table, count: int) -> Notice:
        side, name = ("target", self._into) if table.take == "source" else ("source", self._source)
        lost = f"the changes that {name} made to {plural(count, 'conflicting row')}"
        message = f"drops {lost}; earlier commits still hold them"
        return Notice(code="rows-discarded", identifier=table.name, message=message, side=side, rows=count)

    def _prepared(self, result: str, tables: Sequence[Table]) -> dict[str, Any]:
        return {
            "base": self._source_diff.starts[0],
            "source": self._source_diff.end,
            "target": self._target_diff.end,
            "result": result,
            "tables": [_names.to_identifier(table.name, ()) for table in tables],
        }

    def _pinned_source(self) -> dict[str, Any]:
        """Leaves what the source gained during the job to a later merge, unless that would delete it."""
        pinned = self._source_diff.end
        if self._delete_source or versions.pin(self._api, self._source) == pinned:
            return {}
        return {"source": pinned, "message": self._options.get("message") or f"Merge {self._source} into {self._into}"}

    def _name(self, resolution: Resolution) -> str:
        return _names.from_identifier(_names.to_identifier(resolution.identifier, self._api.default_namespace))

    def _resolutions_besides(self, tables: Sequence[Table]) -> list[Resolution]:
        names = {name for table in tables for name in table.names}
        return [resolution for resolution in self._resolutions if self._name(resolution) not in names]

    def _side_of_namespace(self, table: Table) -> Any:
        """Returns the side that is taken for the conflicts in the closest namespace around a table, or None."""
        sides = {self._name(resolution): resolution.take for resolution in self._resolutions}
        parts = _names.split(table.name)
        around = (_names.from_identifier({"namespace": parts[:depth]}) for depth in range(len(parts) - 1, 0, -1))
        return next((sides[name] for name in around if name in sides), None)


def _wrote_rows(change: Change) -> bool:
    details = change.details
    if change.change not in ("changed", "renamed") or not details or details.replaced or details.emptied:
        return False
    return any(files.files or files.delete_files for files in (details.added, details.removed))


def _only_appended(change: Change) -> bool:
    details = change.details
    assert details
    only_adds_data = not (details.removed.files or details.removed.delete_files or details.added.delete_files)
    return only_adds_data or (bool(details.operations) and details.operations.keys() <= {"append", "replace"})


def _only_compacted(change: Change) -> bool:
    return change.details is not None and change.details.operations.keys() == {"replace"}


def _conflict(table: Table, clash: Clash) -> Conflict:
    body = {
        "kind": "table",
        "identifier": _names.to_identifier(table.name, ()),
        "reason": clash.reason,
        "message": f"{_HEADLINES[clash.reason]}: {clash.detail}",
        "count": clash.count,
        "rows": clash.rows,
        "columns": table.columns.describe()["fields"],
    }
    return _wire.decode(Conflict, body)


def _conflict_error(action: str, conflicts: Sequence[Conflict]) -> MergeConflictError:
    conflicts = sorted(conflicts, key=lambda conflict: _names.split(conflict.identifier))
    headline = f"cannot {action}: {plural(len(conflicts), 'conflict')}"
    error = MergeConflictError("\n".join([headline, *_conflicts.describe(conflicts)]))
    error.type, error.status, error.conflicts = "MergeConflictException", 409, tuple(conflicts)
    return error
