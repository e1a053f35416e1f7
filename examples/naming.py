"""Two pipelines, months apart, each call their table `summary`. The later one replaces the earlier one's."""

from uuid import uuid4

import pyarrow as pa

import icefork

lake = icefork.connect()
production = lake.create_branch(f"example-{uuid4().hex[:8]}").name

REVENUE = pa.table({"revenue": [1200, 900]})
CLICKS = pa.table({"clicks": [31, 57, 12]})


def pipeline(table: str, rows: pa.Table) -> icefork.Outcome:
    """Builds a table from scratch, as many pipelines do."""
    with lake.run(production) as run:
        if run.catalog.table_exists(table):
            run.catalog.drop_table(table)
        run.catalog.create_table(table, rows.schema).append(rows)
        return run.commit()


def read(ref: str, table: str) -> pa.Table:
    return lake.catalog(ref).load_table(table).scan().to_arrow()


# A bare name is in the default namespace, which everyone shares.
pipeline("summary", REVENUE)
outcome = pipeline("summary", CLICKS)

# The runs did not overlap, so there was no conflict. There is a warning.
assert read(production, "summary") == CLICKS
(warning,) = (warning for warning in outcome.warnings if warning.code == "table-replaced")
print(f"{warning.code}: {warning.identifier}: {warning.message}")

# Nothing is lost: read the table as it was one commit ago, and put it back.
before = lake.pin(f"{production}^1")
assert read(before, "summary") == REVENUE
lake.restore_table(production, "summary", source=before)
assert read(production, "summary") == REVENUE

# The cure is a namespace for each team.
for team, rows in [("finance_team", REVENUE), ("marketing_team", CLICKS)]:
    lake.catalog(production).create_namespace(team)
    assert pipeline(f"{team}.summary", rows).warnings == ()
assert read(production, "finance_team.summary") == REVENUE
assert read(production, "marketing_team.summary") == CLICKS
print(f"Each team has its own summary on {production}.")
