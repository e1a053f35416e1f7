"""Two people create the same table at the same time. The first merge wins, and the second is told why it did not."""

from uuid import uuid4

import pyarrow as pa

import icefork

lake = icefork.connect()
production = lake.create_branch(f"example-{uuid4().hex[:8]}").name
lake.catalog(production).create_namespace("planning")


def forecast_on_a_branch(person: str, units: int) -> str:
    branch = lake.create_branch(f"{production}/{person}", production).name
    rows = pa.table({"units": [units]})
    lake.catalog(branch).create_table("planning.forecast", rows.schema).append(rows)
    return branch


def units(ref: str, table: str = "planning.forecast") -> object:
    return lake.catalog(ref).load_table(table).scan().to_arrow()["units"].to_pylist()


# Neither sees the other's work, so neither waits or fails.
ada = forecast_on_a_branch("ada", 100)
bob = forecast_on_a_branch("bob", 250)

lake.merge(ada, into=production, delete_source=True)

try:
    lake.merge(bob, into=production)
except icefork.MergeConflictError as error:
    print(error)
    assert [(c.identifier, c.reason) for c in error.conflicts] == [("planning.forecast", "both-created")]
else:
    raise AssertionError("the second merge went through")

# Production holds Ada's table, and Bob's is safe on his branch.
assert (units(production), units(bob)) == ([100], [250])

# Under another name, it merges.
lake.catalog(bob).rename_table("planning.forecast", "planning.optimistic_forecast")
lake.merge(bob, into=production, delete_source=True)
assert (units(production), units(production, "planning.optimistic_forecast")) == ([100], [250])
print(f"Both forecasts are on {production}.")
