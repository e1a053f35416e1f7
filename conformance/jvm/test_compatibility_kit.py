"""Apache Iceberg's own test of a REST catalog."""

import pytest

from jvm.compatibility_kit import Kit
from rig.server import Server

CASES = 160

NO_EMPTY_NAMESPACE = "Every table and view is in a namespace; the REST routes have no form for the empty one."
SKIPS = {
    "TableCases.listNamespacesWithEmptyNamespace()": NO_EMPTY_NAMESPACE,
    "TableCases.createAndDropEmptyNamespace()": NO_EMPTY_NAMESPACE,
    "TableCases.namespacePropertiesOnEmptyNamespace()": NO_EMPTY_NAMESPACE,
    "TableCases.listTablesInEmptyNamespace()": NO_EMPTY_NAMESPACE,
    "ViewCases.listViewsInEmptyNamespace()": NO_EMPTY_NAMESPACE,
}


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    return Kit(tmp_path_factory.mktemp("kit"))


@pytest.mark.parametrize("branch", ["main", "etl/log"])
def test_kit_passes(kit, branch, tmp_path):
    temp = tmp_path / "temp"
    temp.mkdir()
    with Server(tmp_path / "server", "--allow-location", str(temp)) as server:
        server.api("POST", "/v1/branches", {"name": branch, "if-not-exists": True})
        root = server.api("GET", "/v1/branches/main")["hash"]

        report = kit.run(server.uri, branch, temp, tmp_path / "reports")

        traces = ["\n".join([name, *trace.splitlines()[:8]]) for name, trace in report.failed.items()]
        assert not traces, "\n\n".join(traces)
        assert sorted(report.skipped) == sorted(SKIPS)
        assert len(report.passed) == CASES - len(SKIPS)
        assert (server.api("GET", "/v1/branches/main")["hash"] != root) == (branch == "main")
