"""The Python package, imported from the checkout, against the real server."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import icefork
from rig import binary, numbers, programs
from rig import proxy as proxies


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    """The developer's own server, branch and name must not reach a test."""
    for name in ("URI", "REF", "RUN_ID", "AUTHOR", "CREDENTIAL", "TOKEN", "CA_CERT"):
        monkeypatch.delenv(f"ICEFORK_{name}", raising=False)


@pytest.fixture
def lake(server):
    """A lake whose main holds sales.orders with the id 1, and sales.refunds with the id 10."""
    numbers.create(server, "main", "sales.orders", 1)
    numbers.create(server, "main", "sales.refunds", 10)
    return icefork.connect(server.uri)


@pytest.fixture
def ids(server):
    """Returns the ids of both tables at a ref, as stock PyIceberg reads them."""
    return lambda ref="main": (numbers.read(server, ref, "sales.orders"), numbers.read(server, ref, "sales.refunds"))


@pytest.fixture
def proxy(server):
    with proxies.start(server) as running:
        yield running


@pytest.fixture
def start_pipeline(server, tmp_path):
    """Starts pipeline.py under `icefork run`, and returns that process once the script is halfway."""
    with ExitStack() as started:

        def start(*flags, uri=server.uri):
            script = Path(__file__).with_name("pipeline.py")
            process = subprocess.Popen(
                [binary(), "run", "--on", "main", *flags, "--", sys.executable, script],
                cwd=tmp_path,
                env=programs.environment(uri, HOME=str(tmp_path)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            started.enter_context(process)
            assert process.stdout.readline() == "halfway\n"
            return process

        yield start
