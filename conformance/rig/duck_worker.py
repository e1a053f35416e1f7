"""DuckDB with its Iceberg extension, loaded from the pinned wheels so that it downloads nothing.

As a program, it answers each line of input, a statement in JSON, with a line of JSON.
"""

import json
import sys
from importlib.resources import files

import duckdb

# In the order of their dependencies.
_EXTENSIONS = ["httpfs", "avro", "iceberg"]


def start() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in _EXTENSIONS:
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        connection.load_extension(str(folder / f"{name}.duckdb_extension"))
    return connection


def main() -> None:
    connection = start()
    connection.execute("SET enable_progress_bar = false")
    for line in sys.stdin:
        try:
            print(json.dumps({"rows": connection.execute(json.loads(line)).fetchall()}), flush=True)
        except duckdb.Error as error:
            print(json.dumps({"error": str(error)}), flush=True)


if __name__ == "__main__":
    main()
