"""One local Spark session, with a catalog for each ref that a test opens."""

import itertools
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from jvm import connect, java
from rig.server import Server

Rows = list[tuple[Any, ...]]

EXTENSIONS = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"

# The server plans no scans for Java's client. Under another name it gets them, and so can check the server's plans.
PLANNING_IN_DISGUISE = {"scan-planning-mode": "server", "header.User-Agent": "GoIceberg"}


def runtime_jar() -> Path:
    return java.artifact("org.apache.iceberg", "iceberg-spark-runtime-4.1_2.13", java.ICEBERG_VERSION)


def local_settings(home: Path) -> dict[str, str]:
    """Returns what keeps a Spark small, on loopback, and inside `home`."""
    return {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": " ".join([*java.SMALL_JVM, f"-Djava.io.tmpdir={home}"]),
        "spark.local.dir": str(home),
        "spark.sql.warehouse.dir": str(home / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.default.parallelism": "1",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "UTC",
        # On tables of ten rows, these cost more than they save.
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.artifact.isolation.enabled": "false",
    }


class Spark:
    def __init__(self, session: SparkSession) -> None:
        self.session = session
        # Spark reads a catalog's settings once, so each gets a name of its own.
        self._names = (f"icefork{number}" for number in itertools.count())

    def at(self, server: Server, ref: str, settings: Mapping[str, str] | None = None) -> "SparkCatalog":
        """Opens a ref as `icefork connect spark` says, with `settings` on top."""
        name = next(self._names)
        extra = {f".{key}": value for key, value in (settings or {}).items()}
        for key, value in (connect.spark_catalog(server, ref) | extra).items():
            self.session.conf.set(f"spark.sql.catalog.{name}{key}", value)
        return SparkCatalog(self.session, name, ref)


class SparkCatalog:
    """Spark at one ref."""

    def __init__(self, session: SparkSession, name: str, ref: str) -> None:
        self.name = name
        self.ref = ref
        self.jvm: Any = session._jvm
        self._session = session

    def sql(self, statement: str) -> Rows:
        """Runs a statement with this catalog as the current one."""
        self._session.catalog.setCurrentCatalog(self.name)
        return [tuple(row) for row in self._session.sql(statement).collect()]

    def rows(self, table: str = "db.t") -> Rows:
        return sorted(self.sql(f"SELECT * FROM {table}"))

    def appended(self, after: int, table: str = "db.t") -> Rows:
        """Reads incrementally, from just after a snapshot up to the current one."""
        reader = self._session.read.format("iceberg").option("start-snapshot-id", str(after))
        return sorted(tuple(row) for row in reader.load(f"{self.name}.{table}").collect())

    def java_table(self, table: str = "db.t") -> Any:
        """Returns the Java library's Table."""
        load = self.jvm.org.apache.iceberg.spark.Spark3Util.loadIcebergTable
        return load(self._session._jsparkSession, f"{self.name}.{table}")

    def java_filter(self, condition: str) -> Any:
        """Returns a SQL condition on db.t as the Java library's Expression."""
        converter = self.jvm.org.apache.spark.sql.execution.datasources.SparkExpressionConverter
        resolved = converter.collectResolvedSparkExpression(
            self._session._jsparkSession, f"{self.name}.db.t", condition
        )
        return converter.convertToIcebergExpression(resolved)

    def upsert(self, key: int, partition: str, value: str | None) -> None:
        """Commits an equality delete to db.t, and with a value the row that replaces the deleted one."""
        self.jvm.EqualityDeletes.upsert(self.java_table(), key, partition, value)


@contextmanager
def start(home: Path) -> Iterator[Spark]:
    jar = runtime_jar()
    java.compile_folder(Path(__file__).parent / "library", [jar], home / "classes")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    aws = java.artifact("org.apache.iceberg", "iceberg-aws-bundle", java.ICEBERG_VERSION)
    settings = local_settings(home) | {
        "spark.driver.extraClassPath": java.classpath([jar, aws, home / "classes"]),
        "spark.sql.extensions": EXTENSIONS,
    }
    session = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    try:
        yield Spark(session)
    finally:
        session.stop()
