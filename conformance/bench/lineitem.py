"""The engines' part of the rows on TPC-H lineitem: it writes the table and its branches, and times DuckDB.

Each line of input names a method of Lineitem and its arguments, as a JSON list. Each line of output is its result.
"""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.table import Table

from rig import duck_worker

# The table has the first tenth of the parts, and the large table has all.
PARTS, SMALL_PARTS = 100, 10
KEY = ["l_orderkey", "l_linenumber"]
# A part has one key in four, in runs of 8. So this is one order in 296, and in three parts 0.1% of the table's rows.
STRIDE = 37 * 32


@dataclass(frozen=True)
class Update:
    column: str
    value: str
    where: str

    def applied(self) -> str:
        return f"CASE WHEN {self.where} THEN {self.value} ELSE {self.column} END AS {self.column}"


def generate(scale: str, folder: Path) -> list[Path]:
    """Returns the parts in the order of their keys. They are kept for the next run."""
    if not folder.exists():
        unfinished = folder.with_name(folder.name + "-unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        program = Path(sys.executable).with_name("tpchgen-cli")
        options = ["--tables=lineitem", f"--scale-factor={scale}", f"--parts={PARTS}", f"--output-dir={unfinished}"]
        subprocess.run([program, "parquet", *options], check=True, stdout=sys.stderr)
        unfinished.rename(folder)
    return [folder / "lineitem" / f"lineitem.{part}.parquet" for part in range(1, PARTS + 1)]


def live_files(table: Table) -> tuple[set[str], set[str]]:
    """Returns the paths of the data files and of the delete files."""
    tasks = list(table.scan().plan_files())
    return {task.file.file_path for task in tasks}, {file.file_path for task in tasks for file in task.delete_files}


class Lineitem:
    def __init__(self, uri: str, mode: str, scale: str, folder: str) -> None:
        self.uri, self.mode = uri, mode
        self.parts = generate(scale, Path(folder))
        self.duck = duck_worker.start()
        self.duck.execute("SET enable_progress_bar = false")
        last = [self.one(f"SELECT max(l_orderkey) FROM '{part}'")[0] for part in self.parts[:4]]
        # The source changes the first three files. The target changes the second to the fourth: other rows, and
        # another cell of a tenth of the source's rows.
        self.source = Update("l_quantity", "l_quantity + 1", f"l_orderkey <= {last[2]} AND l_orderkey % {STRIDE} = 1")
        self.target = Update(
            "l_comment",
            "'checked'",
            f"l_orderkey > {last[0]} AND l_orderkey <= {last[3]} "
            f"AND (l_orderkey % {STRIDE} = 2 OR l_orderkey % {10 * STRIDE} = 1)",
        )
        self.changed_parts = f"l_orderkey <= {last[3]}"
        originals = f"read_parquet({[str(part) for part in self.parts[:4]]})"
        self.duck.execute(f"CREATE VIEW originals AS FROM {originals}")
        self.duck.execute(
            f"CREATE TABLE changes AS SELECT {', '.join(KEY)}, {self.source.value} AS l_quantity "
            f"FROM originals WHERE {self.source.where}"
        )
        self.changed: int = self.one("SELECT count(*) FROM changes")[0]
        merged = f"(SELECT * REPLACE ({self.source.applied()}, {self.target.applied()}) FROM originals)"
        self.merged_checksum = self.checksum(merged)

    def one(self, query: str) -> tuple[Any, ...]:
        (row,) = self.duck.execute(query).fetchall()
        return row

    def at(self, branch: str) -> str:
        """Returns DuckDB's name for the table on a branch."""
        options = f"TYPE iceberg, ENDPOINT '{self.uri}', AUTHORIZATION_TYPE 'none'"
        self.duck.execute(f"ATTACH IF NOT EXISTS '{branch}' AS at_{branch} ({options})")
        return f"at_{branch}.tpch.lineitem"

    def table(self, branch: str) -> Table:
        table: Table = RestCatalog("icefork", uri=self.uri, warehouse=branch).load_table("tpch.lineitem")
        return table

    def checksum(self, rows: str) -> tuple[Any, ...]:
        row_hash = "hash(l_quantity::DECIMAL(15, 2), *COLUMNS(* EXCLUDE l_quantity))"
        return self.one(f"SELECT count(*), sum({row_hash}) FROM {rows} WHERE {self.changed_parts}")

    def timed(self, statement: str, expected: tuple[int, ...]) -> dict[str, int]:
        began, cpu = time.perf_counter_ns(), time.process_time_ns()
        answer = self.one(statement)
        took = {"elapsed": time.perf_counter_ns() - began, "cpu": time.process_time_ns() - cpu}
        if answer != expected:
            raise ValueError(f"DuckDB answered {answer}, not {expected}")
        return took

    def count(self, branch: str) -> int:
        return int(self.one(f"SELECT count(*) FROM {self.at(branch)}")[0])

    def create(self, branch: str) -> int:
        """Has DuckDB write a file for each part, and returns the number of rows."""
        table = self.at(branch)
        self.duck.execute(f"CREATE SCHEMA at_{branch}.tpch")
        self.duck.execute(f"CREATE TABLE {table} AS FROM originals LIMIT 0")
        for part in self.parts[:SMALL_PARTS]:
            self.duck.execute(f"INSERT INTO {table} FROM '{part}'")
        with self.table(branch).transaction() as transaction:
            transaction.set_properties({"icefork.merge.key": ",".join(KEY), "write.merge.mode": self.mode})
        return self.count(branch)

    def enlarge(self, branch: str) -> int:
        self.table(branch).add_files([part.as_uri() for part in self.parts[SMALL_PARTS:]])
        return self.count(branch)

    def change(self, source: str, target: str) -> int:
        """Returns how many rows the source changed."""
        self.update(source, self.source)
        self.update(target, self.target)
        return self.changed

    def update(self, branch: str, update: Update) -> None:
        if self.mode == "merge-on-read":
            self.duck.execute(f"UPDATE {self.at(branch)} SET {update.column} = {update.value} WHERE {update.where}")
            return
        table = self.table(branch)
        query = f"SELECT * REPLACE ({update.applied()}) FROM originals WHERE {update.where}"
        rows = self.duck.execute(query).to_arrow_table().cast(table.schema().as_arrow())
        keys = sorted(set(rows["l_orderkey"].to_pylist()))
        # PyIceberg skips no file by a long list alone.
        bounds = f"l_orderkey >= {keys[0]} AND l_orderkey <= {keys[-1]}"
        table.overwrite(rows, f"{bounds} AND l_orderkey IN ({', '.join(map(str, keys))})")

    def except_refs(self, base: str, source: str) -> dict[str, int]:
        return self.except_both_ways("", self.at(base), self.at(source))

    def except_files(self, base: str, source: str) -> dict[str, int]:
        """Compares only the rows of the files that one side has, and the rows that the new delete files name."""
        (old, _), (new, deletes) = live_files(self.table(base)), live_files(self.table(source))
        came = f"read_parquet({sorted(new - old)})"
        if not deletes:
            return self.except_both_ways("", f"read_parquet({sorted(old - new)})", came)
        positions = f"read_parquet({sorted(deletes)})"
        (files,) = self.one(f"SELECT list(DISTINCT file_path) FROM {positions}")
        deleted = (
            f"WITH deleted AS MATERIALIZED (SELECT data.* FROM read_parquet({files}) data "
            f"SEMI JOIN {positions} d ON 'file://' || data.filename = d.file_path AND data.file_row_number = d.pos)"
        )
        return self.except_both_ways(deleted, "deleted", came)

    def except_both_ways(self, prelude: str, old: str, new: str) -> dict[str, int]:
        counts = (f"(SELECT count(*) FROM (FROM {a} EXCEPT FROM {b}))" for a, b in [(old, new), (new, old)])
        return self.timed(f"{prelude} SELECT {', '.join(counts)}", (self.changed, self.changed))

    def merge_into(self, branch: str) -> dict[str, int]:
        # DuckDB writes only position deletes, and refuses a table that asks for anything else.
        with self.table(branch).transaction() as transaction:
            transaction.set_properties({"write.merge.mode": "merge-on-read"})
        return self.timed(
            f"MERGE INTO {self.at(branch)} USING changes USING ({', '.join(KEY)}) "
            "WHEN MATCHED THEN UPDATE SET l_quantity = changes.l_quantity",
            (self.changed,),
        )

    def verify_merged(self, branch: str) -> int:
        """Checks every cell of the files that either side changed, and returns the table's number of rows."""
        if self.checksum(self.at(branch)) != self.merged_checksum:
            raise ValueError("the merged table does not have the rows of both changes")
        return self.count(branch)


def main() -> None:
    lineitem = Lineitem(*sys.argv[1:])
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(lineitem, method)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
