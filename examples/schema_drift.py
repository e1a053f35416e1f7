"""A source starts to send ages as text. Two guards keep that out: one in the pipeline, and one on the branch."""

from uuid import uuid4

import pyarrow as pa
from pyiceberg.types import DoubleType

import icefork

lake = icefork.connect()
production = lake.create_branch(f"example-{uuid4().hex[:8]}").name
lake.catalog(production).create_namespace("voyage")

TABLE = "voyage.passengers"
GOOD = pa.table({"name": ["Ada", "Bob"], "age": [36.0, 4.5]})
DRIFTED = pa.table({"name": ["Ada", "Bob"], "age": ["36", "four and a half"]})


def load(run: icefork.Run, rows: pa.Table) -> None:
    """Rebuilds the table with whatever types arrive."""
    if run.catalog.table_exists(TABLE):
        run.catalog.drop_table(TABLE)
    run.catalog.create_table(TABLE, rows.schema).append(rows)


def careful_pipeline(rows: pa.Table) -> None:
    with lake.run(production, strict=True) as run:
        load(run, rows)
        run.expect("age is a number", lambda: run.catalog.load_table(TABLE).schema().find_type("age") == DoubleType())


def careless_pipeline(rows: pa.Table) -> None:
    with lake.run(production) as run:
        load(run, rows)


careful_pipeline(GOOD)
good = lake.pin(production)

# An expectation guards the pipeline that states it.
try:
    careful_pipeline(DRIFTED)
except icefork.CheckFailedError as error:
    print(error)
else:
    raise AssertionError("the expectation let text through")

# The failed run keeps its branch, so the bad rows can be looked at.
(failed,) = lake.runs(target=production, state="failed")
assert lake.catalog(failed.branch).load_table(TABLE).scan().to_arrow() == DRIFTED

# A contract guards the branch, whoever writes to it.
age = icefork.ColumnContract("age", type="double", not_null=True, min=0, max=120)
rules = icefork.Rules(contracts=[icefork.Contract(TABLE, columns=[age])], allow_table_replacement=True)
lake.set_rules(production, rules)
try:
    careless_pipeline(DRIFTED)
except icefork.RuleViolationError as error:
    print(error)
    assert ("contracts", TABLE) in [(violation.rule, violation.identifier) for violation in error.violations]
else:
    raise AssertionError("the contract let text through")

assert lake.pin(production) == good
print(f"{production} never held an age that is not a number.")
