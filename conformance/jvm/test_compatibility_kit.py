"""Apache Iceberg's own test of a REST catalog."""

import signal
import time
from contextlib import ExitStack

import pytest

from rig import balancer
from rig.balancer import TokenRequest
from rig.postgres import Postgres
from rig.server import PATIENCE_SECONDS, Server

CASES = 160

NO_EMPTY_NAMESPACE = "Every table and view is in a namespace; the REST routes have no form for the empty one."
SKIPS = {
    "TableCases.listNamespacesWithEmptyNamespace()": NO_EMPTY_NAMESPACE,
    "TableCases.createAndDropEmptyNamespace()": NO_EMPTY_NAMESPACE,
    "TableCases.namespacePropertiesOnEmptyNamespace()": NO_EMPTY_NAMESPACE,
    "TableCases.listTablesInEmptyNamespace()": NO_EMPTY_NAMESPACE,
    "ViewCases.listViewsInEmptyNamespace()": NO_EMPTY_NAMESPACE,
}
# These ask for gc.enabled=true and then expire snapshots, which would delete files that other branches need.
REFUSED = {f"TableCases.testRemoveUnused{what}(boolean)[{n}]" for what in ("Spec", "Schemas") for n in (1, 2)}


@pytest.fixture
def temp(tmp_path):
    (tmp_path / "temp").mkdir()
    return tmp_path / "temp"


def assert_passed(report):
    for name in REFUSED:
        assert "Cannot expire snapshots: GC is disabled" in report.failed.pop(name)
    traces = ["\n".join([name, *trace.splitlines()[:8]]) for name, trace in report.failed.items()]
    assert not traces, "\n\n".join(traces)
    assert sorted(report.skipped) == sorted(SKIPS)
    assert len(report.passed) == CASES - len(SKIPS) - len(REFUSED)


def test_kit_passes_on_a_branch(kit, temp, tmp_path):
    with Server(tmp_path / "server", "--allow-location", str(temp)) as server:
        root = server.api("POST", "/v1/branches", {"name": "etl/log"})["hash"]

        assert_passed(kit.run(server.uri, "etl/log", temp, tmp_path / "reports"))

        assert server.api("GET", "/v1/branches/etl%2Flog")["hash"] != root
        assert server.api("GET", "/v1/branches/main")["hash"] == root


def test_kit_passes_on_two_replicas_with_authentication(kit, temp, tmp_path):
    with ExitStack() as running:
        database = running.enter_context(Postgres()).url
        flags = ["--database", database, "--warehouse", str(tmp_path / "warehouse"), "--allow-location", str(temp)]
        replicas = [running.enter_context(Server(tmp_path / name, *flags, auth=True)) for name in ("one", "two")]
        front = running.enter_context(balancer.start(replicas))
        # The kit registers tables and chooses their locations, which takes an administrator.
        credential = replicas[0].principal("kit", "admin")

        assert_passed(kit.run(front.uri, "main", temp, tmp_path / "reports", credential))

        assert min(front.served_by.count(replica.uri) for replica in replicas) > CASES
        assert replicas[1].api("GET", "/v1/commits/main")["committer"]["name"] == "kit"


def test_a_java_client_carries_on_past_the_life_of_its_tokens(kit, tmp_path):
    with ExitStack() as running:
        server = running.enter_context(Server(tmp_path / "server", "--token-lifetime", "3s", auth=True))
        front = running.enter_context(balancer.start([server]))
        client = running.enter_context(kit.outlive_tokens(front.uri, server.principal("job", "reader")))
        server.api("POST", "/v1/namespaces", {"namespace": ["sales"]})

        def lists_the_namespace():
            print(file=client.stdin, flush=True)
            return client.stdout.readline() == "[sales]\n"

        def renewed_with(scheme):
            return TokenRequest(scheme, "token-exchange", 200) in front.token_requests

        def eventually(condition):
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not condition():
                assert time.monotonic() < deadline, front.token_requests
                time.sleep(0.1)

        eventually(lists_the_namespace)
        eventually(lambda: renewed_with("Bearer"))

        # A client that sleeps past its token's end, as on a laptop, has only its secret left.
        client.send_signal(signal.SIGSTOP)
        try:
            time.sleep(4.5)
            front.token_requests.clear()
        finally:
            client.send_signal(signal.SIGCONT)
        eventually(lambda: renewed_with("Basic"))
        eventually(lists_the_namespace)
        assert "client_credentials" not in [request.grant_type for request in front.token_requests]
