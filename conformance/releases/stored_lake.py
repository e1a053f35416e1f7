"""A lake in an archive: its database, its bucket, and what the release that wrote it answered."""

import json
import subprocess
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyarrow.fs import FileSelector
from pyiceberg.catalog.rest import RestCatalog

from rig.minio import MinIO
from rig.postgres import Postgres
from rig.server import Server

DATABASES = ("sqlite", "postgres")
# Locations are absolute, and a bucket has the same name on every machine.
BUCKET = "lake"
_FLAGS = ("--auth", "--warehouse", f"s3://{BUCKET}/warehouse")
# The lake must be the same however long ago it was written.
_NEVER_IDLE = ("--archive-after", "30000d", "--archive-grace", "30000d")


class _ServerOnMinIO(Server):
    """Its PyIceberg has the keys of the bucket."""

    def catalog(self, ref: str = "main", properties: Mapping[str, str] | None = None) -> RestCatalog:
        variables = {
            "s3.endpoint": "AWS_ENDPOINT_URL",
            "s3.region": "AWS_REGION",
            "s3.access-key-id": "AWS_ACCESS_KEY_ID",
            "s3.secret-access-key": "AWS_SECRET_ACCESS_KEY",
        }
        storage = {key: self._environment[name] for key, name in variables.items()}
        return super().catalog(ref, {**storage, **(properties or {})})


@dataclass
class StoredLake:
    """A bucket and a database, which `save` and `load` move to and from an archive."""

    home: Path
    minio: MinIO
    postgres: Postgres | None

    @property
    def _contents(self) -> Path:
        return self.home / "contents"

    def serve(self, admin: str) -> Server:
        database = self.postgres.url if self.postgres else str(self._contents / "icefork.db")
        credentials = dict.fromkeys(["ICEFORK_BOOTSTRAP_CREDENTIAL", "ICEFORK_CREDENTIAL"], admin)
        environment = self.minio.environment | credentials | {"ICEFORK_AUTHOR": "Ada <ada@example.com>"}
        flags = (*_FLAGS, *_NEVER_IDLE, "--database", database)
        server = _ServerOnMinIO(self.home / "server", *flags, environment=environment)
        server.credential = admin
        return server

    def files(self) -> list[str]:
        return sorted(f.path for f in self.minio.files.get_file_info(FileSelector(BUCKET, recursive=True)) if f.is_file)

    def put(self, path: str, content: bytes) -> None:
        with self.minio.files.open_output_stream(path, compression=None) as file:
            file.write(content)

    def save(self, archive: Path, record: dict[str, Any]) -> None:
        """The server must have stopped."""
        (self._contents / "record.json").write_text(json.dumps(record, indent=1))
        if self.postgres:
            dump = _run("pg_dump", "--no-owner", "--inserts", self.postgres.url)
            # An older psql would refuse the commands that start with a backslash.
            statements = [line for line in dump.splitlines(keepends=True) if not line.startswith(("\\", "--"))]
            (self._contents / "database.sql").write_text("".join(statements))
        for path in self.files():
            (self._contents / path).parent.mkdir(parents=True, exist_ok=True)
            with self.minio.files.open_input_file(path) as file:
                (self._contents / path).write_bytes(file.read())
        with tarfile.open(archive, "w:xz") as tar:
            for member in sorted(self._contents.iterdir()):
                tar.add(member, member.name, filter=_without_owner)

    def load(self, archive: Path) -> Any:
        """Returns the record that was saved with the lake."""
        with tarfile.open(archive) as tar:
            for member in tar:
                if content := tar.extractfile(member):
                    (self._contents / member.name).parent.mkdir(parents=True, exist_ok=True)
                    (self._contents / member.name).write_bytes(content.read())
        if self.postgres:
            dump = self._contents / "database.sql"
            _run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", dump, self.postgres.url)
        for file in (self._contents / BUCKET).rglob("*"):
            if file.is_file():
                self.put(file.relative_to(self._contents).as_posix(), file.read_bytes())
        return json.loads((self._contents / "record.json").read_text())


@contextmanager
def empty(home: Path, database: str) -> Iterator[StoredLake]:
    (home / "contents").mkdir()
    with ExitStack() as running:
        minio = running.enter_context(MinIO(home / "minio", BUCKET))
        postgres = running.enter_context(Postgres()) if database == "postgres" else None
        yield StoredLake(home, minio, postgres)


def _run(*command: str | Path) -> str:
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True).stdout


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member
