"""Fixtures of every suite. A missing engine is a failure, never a skip."""

import os
from collections.abc import Iterator

import pytest

from rig.server import Server

pytest.register_assert_rewrite("jvm.panel", "rig.flights", "rig.lake", "rig.snapshots")

# Else the AWS SDK inside Arrow, DuckDB and the JVM engines looks for a cloud's metadata service.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """An empty lake for one test."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="module")
def module_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """A lake that the tests of one file share."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
