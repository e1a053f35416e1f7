"""Reads what `icefork connect` prints, so that every test proves those settings."""

import shlex

from rig.server import Server


def spark_catalog(server: Server, ref: str) -> dict[str, str]:
    """Returns the catalog's settings, each by what follows the catalog's name."""
    prefix = "spark.sql.catalog.icefork"
    words = shlex.split(server.cli("connect", "spark", ref).stdout, comments=True)
    return dict(word.removeprefix(prefix).split("=", 1) for word in words if word.startswith(prefix))


def trino_catalog(server: Server, ref: str) -> dict[str, str]:
    """Returns the properties of the catalog's file."""
    lines = server.cli("connect", "trino", ref).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines if line and not line.startswith("#"))
