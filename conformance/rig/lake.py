"""The branch API, as the short calls that tests are made of."""

from typing import Any

from rig.server import Server, segment


def head(server: Server, ref: str = "main") -> str:
    """Returns the hash of the commit that a ref names."""
    return str(commit(server, ref)["hash"])


def commit(server: Server, ref: str) -> Any:
    return server.api("GET", f"/v1/commits/{segment(ref)}")


def branch(server: Server, name: str, start: str = "main") -> None:
    server.api("POST", "/v1/branches", {"name": name, "from": start}, expect=201)


def tag(server: Server, name: str, start: str = "main") -> None:
    server.api("POST", "/v1/tags", {"name": name, "from": start}, expect=201)


def merge(server: Server, source: str, into: str = "main", **options: Any) -> Any:
    """Merges, checks that this made one commit with the two heads as parents, and returns the outcome."""
    parents = [head(server, into), head(server, source)]
    outcome = server.api("POST", f"/v1/branches/{segment(into)}/merge", _merge_request(source, options))
    merged = commit(server, into)
    assert (outcome["status"], outcome["hash"]) == ("applied", merged["hash"])
    assert merged["parents"] == parents
    return outcome


def refused_merge(server: Server, source: str, into: str = "main", **options: Any) -> Any:
    """Tries a merge that must conflict, checks that the target did not move, and returns the conflicts."""
    before = head(server, into)
    failure = server.api("POST", f"/v1/branches/{segment(into)}/merge", _merge_request(source, options), expect=409)
    assert failure["error"]["type"] == "MergeConflictException"
    assert head(server, into) == before
    return failure["conflicts"]


def identifier(dotted: str) -> dict[str, Any]:
    *namespace, name = dotted.split(".")
    return {"namespace": namespace, "name": name}


def _merge_request(source: str, options: dict[str, Any]) -> dict[str, Any]:
    return {"source": source} | {name.replace("_", "-"): value for name, value in options.items()}
