"""A bug loaded two days of payments in cents. The repair happens out of sight, and readers see it all at once."""

from uuid import uuid4

import pyarrow as pa

import icefork

lake = icefork.connect()
production = lake.create_branch(f"example-{uuid4().hex[:8]}").name

SOURCE = {"monday": [10, 20], "tuesday": [30], "wednesday": [40, 50]}


def load(branch: str, day: str, scale: int = 1) -> None:
    with lake.run(branch, job_id=day, message=f"Load {day}") as run:
        amounts = pa.table({"amount": [amount * scale for amount in SOURCE[day]]})
        run.catalog.create_namespace_if_not_exists("ledger")
        run.catalog.create_table_if_not_exists("ledger.payments", amounts.schema).append(amounts)


def payments(ref: str) -> list[int]:
    return sorted(lake.catalog(ref).load_table("ledger.payments").scan().to_arrow()["amount"].to_pylist())


load(production, "monday")
load(production, "tuesday", scale=100)
load(production, "wednesday", scale=100)
corrupt = lake.pin(production)
assert payments(production) == [10, 20, 3000, 4000, 5000]

# Pin: find the first bad commit by its job, and tag the one before it.
(first_bad,) = lake.log(production, properties={"job-id": "tuesday"}, first_parent=True)
last_good = lake.create_tag(f"{production}/last-good", f"@{first_bad.hash}^1").name
assert payments(last_good) == [10, 20]

# Restore on a side branch, and replay there with the bug fixed. Production does not move.
repair = lake.create_branch(f"{production}/repair", production).name
lake.restore_table(repair, "ledger.payments", source=last_good)
load(repair, "tuesday")
load(repair, "wednesday")
assert lake.pin(production) == corrupt

# Merge once. No reader of production ever saw the table with two days missing.
lake.merge(repair, into=production, message="Repair the payments", delete_source=True)
assert payments(production) == [10, 20, 30, 40, 50]
assert lake.pin(f"{production}^1") == corrupt

for commit in lake.log(production, table="ledger.payments", first_parent=True):
    print(commit.hash[:8], commit.message)
