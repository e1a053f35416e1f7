"""A lake with the table db.t: merges that may go either way, and the table's metadata at any ref."""

from typing import Any

import requests

from rig import lake
from rig.server import PATIENCE_SECONDS, Server, segment


class Refused(Exception):
    """A merge or a fast-forward met conflicts."""

    def __init__(self, body: Any) -> None:
        super().__init__(body["conflicts"])
        self.reasons = [conflict["reason"] for conflict in body["conflicts"]]


class Lake:
    def __init__(self, server: Server) -> None:
        self.server = server

    def branch(self, name: str) -> None:
        lake.branch(self.server, name)

    def delete_branch(self, name: str) -> None:
        self.server.api("DELETE", f"/v1/branches/{segment(name)}")

    def tag(self, name: str) -> None:
        lake.tag(self.server, name)

    def head(self, branch: str) -> str:
        return lake.head(self.server, branch)

    def merge(self, source: str, into: str = "main", granularity: str = "table", **options: Any) -> Any:
        """Returns the outcome, or raises Refused."""
        return self._move(into, "merge", {"source": source, "granularity": granularity, **options})

    def fast_forward(self, branch: str, granularity: str = "table") -> Any:
        """Returns the outcome, or raises Refused."""
        return self._move(branch, "fast-forward", {"granularity": granularity})

    def metadata(self, ref: str, table: str = "t") -> Any:
        """Returns the metadata document of a table in the namespace db."""
        return self.server.api("GET", self._table_path(ref, table))["metadata"]

    def expire(self, branch: str) -> None:
        """Removes every snapshot of db.t but the current one, and no file."""
        metadata = self.metadata(branch)
        old = {snapshot["snapshot-id"] for snapshot in metadata["snapshots"]} - {metadata["current-snapshot-id"]}
        update = {"action": "remove-snapshots", "snapshot-ids": sorted(old)}
        self.server.api("POST", self._table_path(branch, "t"), {"requirements": [], "updates": [update]})

    def snapshots(self, ref: str) -> list[Any]:
        """Returns the current snapshot of db.t and its ancestors, oldest first."""
        metadata = self.metadata(ref)
        known = {snapshot["snapshot-id"]: snapshot for snapshot in metadata["snapshots"]}
        ancestry = []
        snapshot = known.get(metadata.get("current-snapshot-id"))
        while snapshot:
            ancestry.append(snapshot)
            snapshot = known.get(snapshot.get("parent-snapshot-id"))
        return ancestry[::-1]

    def snapshot_id(self, ref: str) -> int:
        return int(self.metadata(ref)["current-snapshot-id"])

    def _table_path(self, ref: str, table: str) -> str:
        prefix = self.server.api("GET", f"/v1/config?warehouse={segment(ref)}")["overrides"]["prefix"]
        return f"/v1/{prefix}/namespaces/db/tables/{table}"

    def _move(self, branch: str, action: str, request: Any) -> Any:
        head = self.head(branch)
        url = f"{self.server.uri}/v1/branches/{segment(branch)}/{action}"
        answer = requests.post(url, json=request, timeout=PATIENCE_SECONDS)
        if answer.status_code == 409 and "conflicts" in answer.json():
            assert self.head(branch) == head, "a refusal moved the branch"
            raise Refused(answer.json())
        assert answer.status_code == 200, f"{action} answered {answer.status_code}: {answer.text}"
        return answer.json()
