"""DuckDB in a process of its own, where it can be any release, and a manifest that crashes it fails one test."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, Self

import duckdb

from rig import duck, duck_worker, programs
from rig.paths import cache_dir
from rig.server import Server


def _install(release: str) -> Path:
    folder = cache_dir() / f"duckdb-{release}"
    if folder.exists():
        return folder
    partial = folder.with_name(f"{folder.name}.{os.getpid()}")
    pins = [f"duckdb{part}=={release}" for part in ("", "-extension-httpfs", "-extension-avro", "-extension-iceberg")]
    programs.run(sys.executable, "-m", "pip", "install", "--only-binary", ":all:", "--no-deps", "-t", partial, *pins)
    return partial.rename(folder)


class DuckProcess:
    """Has main attached as `icefork`."""

    def __init__(self, server: Server, release: str = duckdb.__version__) -> None:
        path = {} if release == duckdb.__version__ else {"PYTHONPATH": str(_install(release))}
        self._process = subprocess.Popen(
            [sys.executable, "-P", duck_worker.__file__],
            env=os.environ | path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.sql("SELECT version()") == [(f"v{release}",)]
        for statement in duck.attach_statements(server, "main"):
            self.sql(statement)

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        print(json.dumps(statement), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            raise RuntimeError(f"DuckDB exited {self._process.wait()} in {statement}")
        answer = json.loads(line)
        if "error" in answer:
            raise duckdb.Error(answer["error"])
        return [tuple(row) for row in answer["rows"]]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
