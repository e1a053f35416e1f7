"""Tables whose rows are bare ids, for tests about which rows end up where."""

import pyarrow as pa
from pyiceberg.table import Table

from rig.server import Server

SCHEMA = pa.schema([("id", pa.int64())])


def rows(*ids: int) -> pa.Table:
    return pa.table({"id": ids}, schema=SCHEMA)


def create(server: Server, ref: str, name: str, *ids: int) -> Table:
    """Creates a table, and its namespace if need be, and appends the ids."""
    catalog = server.catalog(ref)
    catalog.create_namespace_if_not_exists(name.rpartition(".")[0])
    table: Table = catalog.create_table(name, SCHEMA)
    if ids:
        table.append(rows(*ids))
    return table


def create_scattered(server: Server, name: str, files: int) -> None:
    """Creates a table on main with one file for each of the ids 0, 1, 2 and so on."""
    table = create(server, "main", name)
    table.update_spec().add_identity("id").commit()
    table.append(rows(*range(files)))


def append(server: Server, ref: str, name: str, *ids: int) -> None:
    server.catalog(ref).load_table(name).append(rows(*ids))


def read(server: Server, ref: str, name: str, snapshot_id: int | None = None) -> list[int]:
    """Returns the sorted ids, as a new client sees them."""
    scan = server.catalog(ref).load_table(name).scan(selected_fields=("id",), snapshot_id=snapshot_id)
    return sorted(scan.to_arrow()["id"].to_pylist())
