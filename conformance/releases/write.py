"""Adds the lakes of a release to this folder. From the folder above it, with the suites' virtualenv:

ICEFORK_BIN=/path/to/the/released/icefork python -m releases.write VERSION
"""

import json
import secrets
import sys
import tempfile
from pathlib import Path
from typing import Any

from releases import stored_lake
from rig import lake, numbers
from rig.server import Server, segment

ORDERS, REFUNDS = "sales.orders", "sales.refunds"
REFS = ["main", "v1.0", "merged", "etl/pending", "shelved"]
RULES = {
    "merge-only": True,
    "merge-only-except": [lake.identifier(REFUNDS)],
    "required-checks": ["totals"],
    "contracts": [{"table": lake.identifier(ORDERS), "min-rows": 1, "columns": [{"name": "id", "min": 0}]}],
}


def write_tables_and_collect(server: Server) -> str:
    """Returns the id of a GC that has deleted a dropped table."""
    numbers.create(server, "main", ORDERS, 1)
    numbers.create(server, "main", REFUNDS, 10)
    numbers.create(server, "main", "sales.scratch", 99)
    server.catalog().drop_table("sales.scratch")
    server.api("POST", "/v1/namespaces/sales/views", _view("recent", "SELECT id FROM sales.orders"))
    lake.tag(server, "v1.0")
    job = server.cli("gc", "--apply", "--retain-history", "0s", "--min-file-age", "0s", "--json")
    return str(json.loads(job.stdout)["id"])


def write_branches(server: Server) -> None:
    """Leaves `merged` in main by a union, `pending` ahead of that union, and `shelved` archived."""
    for name, row in {"merged": 2, "shelved": 50}.items():
        lake.branch(server, name)
        numbers.append(server, name, ORDERS, row)
    numbers.append(server, "main", ORDERS, 3)
    lake.merge(server, "merged")
    lake.branch(server, "etl/pending", "merged")
    numbers.append(server, "etl/pending", ORDERS, 4)
    server.cli("branch", "archive", "shelved")


def write_runs_and_rules(server: Server) -> None:
    """No run stays open, since its lease would end."""
    server.api("PUT", "/v1/branches/main/rules", RULES)
    for job, row, ending in [("nightly", 5, "commit"), ("broken", 6, "fail")]:
        run = server.api("POST", "/v1/runs", {"target": "main", "job-id": job})
        numbers.append(server, run["branch"], ORDERS, row)
        server.cli("runs", "check", run["id"], "totals", "--status", "passed", "--details", "they add up")
        server.cli("runs", ending, run["id"])
    server.cli("checks", "report", "totals", "--ref", "etl/pending", "--status", "passed")


def record_answers(server: Server, gc_job: str) -> dict[str, Any]:
    """Returns what the server says about all that it stores, by path."""
    paths = ["/v1/branches", "/v1/branches?state=archived", "/v1/tags", "/v1/runs", "/v1/events"]
    paths += ["/v1/principals", "/v1/roles", "/v1/branches/main/rules", f"/v1/gc/{gc_job}"]
    for ref in REFS:
        paths += [f"/v1/commits?ref={segment(ref)}", f"/v1/entries?ref={segment(ref)}"]
        paths += [f"/v1/commits/{segment(ref)}/checks"]
    answers = {path: server.api("GET", path) for path in paths}
    for path in ["tables/orders", "tables/refunds", "views/recent"]:
        loaded = server.api("GET", f"/v1/namespaces/sales/{path}")
        answers[f"/v1/namespaces/sales/{path}"] = {key: loaded[key] for key in ("metadata-location", "metadata")}
    return answers


def _view(name: str, sql: str) -> dict[str, Any]:
    schema = {"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}
    version = {"version-id": 1, "timestamp-ms": 0, "schema-id": 0, "summary": {}, "default-namespace": ["sales"]}
    version["representations"] = [{"type": "sql", "sql": sql, "dialect": "spark"}]
    return {"name": name, "schema": schema, "view-version": version, "properties": {}}


def main(version: str) -> None:
    for database in stored_lake.DATABASES:
        with tempfile.TemporaryDirectory() as home, stored_lake.empty(Path(home), database) as stored:
            admin = "admin:" + secrets.token_hex(32)
            with stored.serve(admin) as server:
                gc_job = write_tables_and_collect(server)
                write_branches(server)
                write_runs_and_rules(server)
                server.cli("role", "set", "analyst", "read:sales")
                record: dict[str, Any] = {"admin": admin, "analyst": server.principal("ann", "analyst")}
                record["answers"] = record_answers(server, gc_job)
            stored.save(Path(__file__).with_name(f"{version}-{database}.tar.xz"), record)


if __name__ == "__main__":
    main(*sys.argv[1:])
