"""DuckDB with its Iceberg extension, loaded from the pinned wheels so that it downloads nothing."""

from importlib.resources import files

import duckdb

from rig.server import Server

# In the order of their dependencies.
_EXTENSIONS = ["httpfs", "avro", "iceberg"]


def connect(server: Server, ref: str) -> duckdb.DuckDBPyConnection:
    """Returns a new DuckDB with a ref attached as `icefork`, by the statement that `icefork connect` prints."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in _EXTENSIONS:
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        connection.load_extension(str(folder / f"{name}.duckdb_extension"))
    (attach,) = [line for line in server.cli("connect", "duckdb", ref).stdout.splitlines() if line.startswith("ATTACH")]
    connection.execute(attach)
    return connection
