"""The manual's cut-over, from Apache Iceberg's own REST server."""

import json
import time
from pathlib import Path

from pyiceberg.catalog.rest import RestCatalog

from rig import numbers
from rig.server import Server


def test_a_cut_over_from_the_reference_catalog(kit, tmp_path):
    folder = tmp_path / "old"
    folder.mkdir()
    with (
        kit.serve_reference_catalog(folder) as reference,
        Server(tmp_path / "new", "--allow-location", str(folder), auth=True) as server,
    ):
        uri = reference.stdout.readline().strip()
        old = RestCatalog("old", uri=uri)
        old.create_namespace("sales", {"owner": "finance"})
        old.create_namespace("sales.eu")
        orders, refunds = (old.create_table(name, numbers.SCHEMA) for name in ("sales.orders", "sales.eu.refunds"))
        orders.append(numbers.rows(1, 2))
        first = orders.current_snapshot().snapshot_id
        refunds.append(numbers.rows(10))

        def import_tables():
            entries = json.loads(server.cli("import", "--json", "--from", uri).stdout)["entries"]
            return {entry["identifier"]["name"]: entry["status"] for entry in entries if entry["kind"] == "table"}

        assert import_tables() == {"orders": "added", "refunds": "added"}
        orders.append(numbers.rows(3))
        assert "another catalog has written" in server.cli("adopt", "sales.orders").stdout
        assert import_tables() == {"orders": "updated", "refunds": "unchanged"}
        numbers.append(server, "main", "sales.orders", 4)

        orphan = Path(orders.location().removeprefix("file://")) / "data/orphan.parquet"
        orphan.write_text("left by a failed job")
        files = {path for path in folder.rglob("*") if path.is_file()}
        listing = json.loads(server.cli("adopt", "--json").stdout)
        assert not any("refusal" in adopted for adopted in listing["folders"]), listing
        garbage = [file["location"] for adopted in listing["folders"] for file in adopted.get("garbage", [])]
        server.cli("adopt", "--confirm", listing["token"])
        time.sleep(0.1)  # GC spares a file of the last clock tick.
        server.cli("gc", "--apply", "--min-file-age", "0s")

        assert f"file://{orphan}" in garbage
        assert {f"file://{path}" for path in files if not path.exists()} == set(garbage)
        assert server.catalog().load_namespace_properties("sales")["owner"] == "finance"
        assert numbers.read(server, "main", "sales.orders") == [1, 2, 3, 4]
        assert numbers.read(server, "main", "sales.orders", first) == [1, 2]
        assert numbers.read(server, "main", "sales.eu.refunds") == [10]
        server.cli("verify")
