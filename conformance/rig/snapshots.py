"""Snapshots that PyIceberg's Table has no method for, and what to check in those that a merge wrote."""

import pyarrow as pa
from pyiceberg.io.pyarrow import _dataframe_to_data_files
from pyiceberg.manifest import DataFile
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation, Summary, ancestors_of
from pyiceberg.table.update.snapshot import _OverwriteFiles
from pyiceberg.typedef import EMPTY_DICT


class _Compaction(_OverwriteFiles):
    """PyIceberg cannot commit a `replace`, which differs from an overwrite only in its label."""

    def _summary(self, snapshot_properties: dict[str, str] = EMPTY_DICT) -> Summary:
        return Summary(Operation.REPLACE, **super()._summary(snapshot_properties).additional_properties)


def overwrite_partition(table: Table, partition_filter: str, rows: pa.Table) -> None:
    """Commits one `overwrite` snapshot. Table.overwrite commits a plain append where it finds nothing to delete."""
    with table.transaction() as transaction, transaction.update_snapshot().overwrite() as snapshot:
        _swap_files(table, snapshot, partition_filter, rows)


def compact_partition(table: Table, partition_filter: str) -> None:
    """Rewrites a partition's files as one, in a `replace` snapshot."""
    with table.transaction() as transaction, _Compaction(Operation.OVERWRITE, transaction, table.io) as snapshot:
        _swap_files(table, snapshot, partition_filter, table.scan(partition_filter).to_arrow())


def _swap_files(table: Table, snapshot: _OverwriteFiles, partition_filter: str, rows: pa.Table) -> None:
    for task in table.scan(partition_filter).plan_files():
        snapshot.delete_data_file(task.file)
    for file in _dataframe_to_data_files(table.metadata, rows, table.io, snapshot.commit_uuid):
        snapshot.append_data_file(file)


def history(table: Table) -> list[int]:
    """Returns the ids of the current snapshot's line, oldest first."""
    return [snapshot.snapshot_id for snapshot in ancestors_of(table.current_snapshot(), table.metadata)][::-1]


def operations(table: Table) -> list[str]:
    """Returns the operations of the current snapshot's line, oldest first."""
    line = ancestors_of(table.current_snapshot(), table.metadata)
    return [snapshot.summary.operation.value for snapshot in line if snapshot.summary is not None][::-1]


def live_files(table: Table) -> dict[str, DataFile]:
    return {task.file.file_path: task.file for task in table.scan().plan_files()}


def assert_totals_add_up(table: Table) -> None:
    """Checks the current snapshot's totals, from which engines answer count(*), against its files."""
    snapshot = table.current_snapshot()
    assert snapshot is not None
    assert snapshot.summary is not None
    files = live_files(table).values()
    expected = {
        "total-data-files": str(len(files)),
        "total-records": str(sum(file.record_count for file in files)),
        "total-files-size": str(sum(file.file_size_in_bytes for file in files)),
    }
    assert {key: snapshot.summary[key] for key in expected} == expected
