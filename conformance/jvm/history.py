"""Branches of db.t that Spark writes, beside a model of the rows that each must have.

No row is ever written twice, so the model needs no merge base: a branch has every row
that it knows was written, less every row that it knows was removed.
"""

import itertools
from collections.abc import Callable, Iterator

from jvm import tables
from jvm.audit import audit
from jvm.lake import Lake
from jvm.spark import SparkCatalog
from jvm.tables import Row

# Enough that a file outlives a few deletes.
_ROWS_PER_INSERT = 5


class Side:
    """One branch. Each public method is a step of a script. A partition is one letter."""

    def __init__(self, lake: Lake, spark: SparkCatalog, serial: Iterator[int]) -> None:
        self._lake = lake
        self.spark = spark
        self.written: set[Row] = set()
        self.removed: set[Row] = set()
        self._serial = serial

    @property
    def rows(self) -> list[Row]:
        return sorted(self.written - self.removed)

    def insert(self, partitions: str) -> None:
        self.spark.sql(f"INSERT INTO db.t (id, p, v) {tables.values(self._new_rows(partitions))}")

    def overwrite(self, partition: str) -> None:
        self.removed.update(self._rows_in(partition))
        rows = [(key, value) for key, _, value in self._new_rows(partition)]
        self.spark.sql(f"INSERT OVERWRITE db.t PARTITION (p = '{partition}') (id, v) {tables.values(rows)}")

    def clear(self, partition: str) -> None:
        self.removed.update(self._rows_in(partition))
        self.spark.sql(f"DELETE FROM db.t WHERE p = '{partition}'")

    def delete(self, partition: str) -> None:
        self.spark.sql(f"DELETE FROM db.t WHERE id IN ({_listed(self._remove_ends(partition))})")

    def update(self, partition: str) -> None:
        keys, value = self._remove_ends(partition), self._new_value()
        self.written.update((key, partition, value) for key in keys)
        self.spark.sql(f"UPDATE db.t SET v = '{value}' WHERE id IN ({_listed(keys)})")

    def equality_delete(self, partition: str) -> None:
        for key in self._remove_ends(partition):
            self.spark.upsert(key, partition, None)

    def upsert(self, partition: str) -> None:
        for key in self._remove_ends(partition):
            value = self._new_value()
            self.written.add((key, partition, value))
            self.spark.upsert(key, partition, value)

    def compact(self, partition: str = "") -> None:
        tables.compact(self.spark, partition)

    def compact_afresh(self) -> None:
        """Compacts to a new sequence number, and drops the deletes that then apply to nothing."""
        options = "'rewrite-all', 'true', 'use-starting-sequence-number', 'false', 'remove-dangling-deletes', 'true'"
        self.spark.sql(f"CALL system.rewrite_data_files(table => 'db.t', options => map({options}))")

    def roll_back_insert(self) -> None:
        """Undoes the last snapshot, which must have inserted the newest rows into one partition."""
        self.removed.update(self.rows[-_ROWS_PER_INSERT:])
        parent = self._lake.snapshots(self.spark.ref)[-2]["snapshot-id"]
        self.spark.sql(f"CALL system.rollback_to_snapshot('db.t', {parent})")

    def expire(self) -> None:
        """Forgets all snapshots but the current one. Spark would delete files too, so it may not."""
        self._lake.expire(self.spark.ref)

    def rewrite_deletes(self) -> None:
        self.spark.sql("CALL system.rewrite_position_delete_files('db.t', map('rewrite-all', 'true'))")

    def rewrite_manifests(self) -> None:
        self.spark.sql("CALL system.rewrite_manifests('db.t')")

    def add_field(self, field: str) -> None:
        self.spark.sql(f"ALTER TABLE db.t ADD PARTITION FIELD {field}")

    def drop_field(self, field: str) -> None:
        self.spark.sql(f"ALTER TABLE db.t DROP PARTITION FIELD {field}")

    def upgrade(self) -> None:
        self.spark.sql("ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '3')")

    def _rows_in(self, partition: str) -> list[Row]:
        return [row for row in self.rows if row[1] == partition]

    def _new_rows(self, partitions: str) -> list[Row]:
        rows = [(next(self._serial), partition, "new") for partition in partitions for _ in range(_ROWS_PER_INSERT)]
        self.written.update(rows)
        return rows

    def _new_value(self) -> str:
        return f"changed {next(self._serial)}"

    def _remove_ends(self, partition: str) -> list[int]:
        """Takes the oldest and the newest row, to reach files from both before and after a fork."""
        rows = self._rows_in(partition)
        ends = set(rows[:1] + rows[-1:])
        self.removed |= ends
        return sorted(key for key, _, _ in ends)


def _listed(keys: list[int]) -> str:
    return ", ".join(map(str, keys)) or "-1"


class History:
    """Plays steps such as `dev fork`, `dev delete a`, `main merge dev` and `dev fast_forward`.

    The first word is the branch written. Every merge is by partition, and is checked against the model.
    """

    def __init__(self, lake: Lake, main: SparkCatalog, fork: Callable[[str], SparkCatalog]) -> None:
        self._lake = lake
        self._fork = fork
        self._serial = itertools.count(1)
        self._sides = {"main": Side(lake, main, self._serial)}

    def play(self, step: str) -> None:
        """Raises Refused if the step is a merge that meets a conflict."""
        print(step)  # pytest shows it on a failure
        name, action, *arguments = step.split()
        if action == "fork":
            self._start_afresh(name)
        elif action in ("merge", "fast_forward"):
            self._merge(self._sides[arguments[0] if arguments else "main"], self._sides[name], action)
        else:
            getattr(self._sides[name], action)(*arguments)

    def check_rows(self) -> None:
        for side in self._sides.values():
            assert side.spark.rows() == side.rows, f"wrong rows on {side.spark.ref}"

    def _start_afresh(self, name: str) -> None:
        if name in self._sides:
            self._lake.delete_branch(name)
        main, side = self._sides["main"], Side(self._lake, self._fork(name), self._serial)
        side.written, side.removed = set(main.written), set(main.removed)
        self._sides[name] = side

    def _merge(self, source: Side, target: Side, action: str) -> None:
        rows, start = target.rows, self._lake.snapshot_id(target.spark.ref)
        # A v2 writer knows of no row ids, so the rows that it rewrites cannot keep theirs.
        row_ids = self._row_ids(target) if self._has_lineage(target) and self._has_lineage(source) else {}
        if action == "merge":
            self._lake.merge(source.spark.ref, target.spark.ref, "partition")
        else:
            self._lake.fast_forward(target.spark.ref, "partition")

        target.written |= source.written
        target.removed |= source.removed
        assert target.spark.rows() == target.rows
        assert len({key for key, _, _ in target.rows}) == len(target.rows), "both sides' changes to one row merged"
        audit(self._lake, target.spark)
        self._check_continuity(target, rows, start, row_ids)

    def _check_continuity(self, side: Side, rows: list[Row], start: int, row_ids: dict[Row, int]) -> None:
        """Checks what a reader that had got to the snapshot `start` sees next."""
        ancestry = self._lake.snapshots(side.spark.ref)
        ids = [snapshot["snapshot-id"] for snapshot in ancestry]
        assert start in ids, "the table's history was replaced"
        operations = {snapshot["summary"]["operation"] for snapshot in ancestry[ids.index(start) + 1 :]}
        if operations and operations <= {"append", "replace"}:
            assert sorted(rows + side.spark.appended(after=start)) == side.rows
        if row_ids:
            kept = {row: row_id for row, row_id in self._row_ids(side).items() if row in row_ids}
            assert kept == {row: row_ids[row] for row in kept}, "a row's id changed"

    def _has_lineage(self, side: Side) -> bool:
        return bool(self._lake.metadata(side.spark.ref)["format-version"] >= 3)

    def _row_ids(self, side: Side) -> dict[Row, int]:
        rows = side.spark.sql("SELECT id, p, v, _row_id FROM db.t WHERE _row_id IS NOT NULL")
        return {(key, partition, value): row_id for key, partition, value, row_id in rows}
