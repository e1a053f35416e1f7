"""Writes merged tables on a branch of the job's own, from which the server takes them."""

import re
import uuid
import warnings

from pyspark.sql import functions as F

from icefork._api import Api, route
from icefork._errors import IceforkError, IceforkWarning, NotFoundError
from icefork._spark import versions
from icefork._spark.columns import decode, encode_row, quote
from icefork._spark.job import Job
from icefork._spark.table import Edits, Table


def open_branch(api: Api, job: Job, start: str) -> str:
    """Creates a branch that lasts as long as the job. Its name is one that the role `writer` allows."""
    user = re.sub(r"[^\w./-]", "_", api.call("GET", "/v1/whoami").get("name") or "anonymous")
    name = f"{user}.spark-merge-{uuid.uuid4().hex}"
    # The branch may exist even if the answer is lost.
    job.callback(_delete_branch, api, name)
    api.call("POST", "/v1/branches", {"name": name, "from": start})
    return name


def _delete_branch(api: Api, name: str) -> None:
    try:
        api.call("DELETE", route("branches", name))
    except NotFoundError:
        pass
    except IceforkError as error:
        # An exception would hide how the merge ended.
        warnings.warn(f"could not delete the branch {name}: {error}", IceforkWarning, stacklevel=2)


def write(api: Api, job: Job, branch: str, table: Table, edits: Edits) -> None:
    """Applies the edits to the branch's copy of the target's table, as one snapshot at most."""
    if table.newest.schema != table.target.schema:
        updates = [
            {"action": "add-schema", "schema": table.newest.schema},
            {"action": "set-current-schema", "schema-id": -1},
        ]
        api.call("POST", versions.table_route(branch, table.name), {"requirements": [], "updates": updates})

    # These names cannot be those of the table's columns.
    names = [f"{name}_{uuid.uuid4().hex}" for name in edits.rows.columns]
    rows = job.keep(edits.rows.toDF(*names))
    action, key, row = map(F.col, names)
    values = {path.field.name: decode(path.of(row), path.field) for path in table.columns.columns()}
    actions = {name for (name,) in rows.select(action).distinct().collect()}
    name = job.table(versions.load(api, branch, table.name))
    if actions == {"insert"}:
        rows.select(*(value.alias(column) for column, value in values.items())).writeTo(name).append()
    elif actions:
        present = encode_row(table.columns, table.columns)
        matches = edits.bounds(present) & (action != "insert") & (edits.key_of(present) == key)
        assignments = {quote(column): value for column, value in values.items()}
        writer = rows.mergeInto(name, matches).whenMatched(action == "delete").delete()
        writer.whenMatched().update(assignments).whenNotMatched(action == "insert").insert(assignments).merge()
