"""Reads what `icefork connect` prints, so that every test proves those settings."""

from rig import programs
from rig.server import Server


def spark_command(server: Server, ref: str) -> list[str]:
    """Returns the command's words, as a shell expands them outside a run."""
    command = server.cli("connect", "spark", ref).stdout.partition("\n")[2]
    return programs.run("sh", "-c", f"printf '%s\\n' {command}", env=programs.environment(server.uri)).splitlines()


def spark_catalog(server: Server, ref: str) -> dict[str, str]:
    """Returns the catalog's settings, each by what follows the catalog's name."""
    prefix = "spark.sql.catalog.icefork"
    words = spark_command(server, ref)
    return dict(word.removeprefix(prefix).split("=", 1) for word in words if word.startswith(prefix))


def trino_catalog(server: Server, ref: str) -> dict[str, str]:
    """Returns the properties of the catalog's file."""
    lines = server.cli("connect", "trino", ref).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines if line and not line.startswith("#"))
