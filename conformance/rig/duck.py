"""DuckDB with its Iceberg extension, loaded from the pinned wheels so that it downloads nothing."""

from importlib.resources import files

import duckdb

from rig.server import Server

# In the order of their dependencies.
_EXTENSIONS = ["httpfs", "avro", "iceberg"]


def connect(server: Server, ref: str, credential: str = "") -> duckdb.DuckDBPyConnection:
    """Returns a new DuckDB with a ref attached as `icefork`, by the statements that `icefork connect` prints."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in _EXTENSIONS:
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        connection.load_extension(str(folder / f"{name}.duckdb_extension"))
    name, _, secret = credential.partition(":")
    for line in server.cli("connect", "duckdb", ref).stdout.splitlines():
        if line.startswith(("CREATE SECRET", "ATTACH")):
            connection.execute(line.replace("<name>", name).replace("<secret>", secret))
    return connection
