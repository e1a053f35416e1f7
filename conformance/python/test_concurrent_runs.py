"""Runs beside a reader, and beside each other."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from rig import numbers
from rig.server import PATIENCE_SECONDS

TABLES = ("sales.orders", "sales.refunds")


def row_counts(catalog):
    return [int(catalog.load_table(name).current_snapshot().summary["total-records"]) for name in TABLES]


def test_a_reader_never_sees_one_table_without_the_other(lake, ids):
    start, finished = lake.pin(), threading.Event()

    def read():
        seen = set()
        while not finished.is_set():
            orders, refunds = row_counts(lake.catalog(lake.pin("main")))
            assert orders == refunds
            seen.add(orders)
        return seen

    with ThreadPoolExecutor() as pool:
        reader = pool.submit(read)
        try:
            for number in range(100, 300):
                with lake.run("main") as run:
                    for name in TABLES:
                        table = run.catalog.load_table(name)
                        table.append(numbers.rows(number))
                        # PyIceberg's commits slow down with every snapshot that a table keeps.
                        if number % 10 == 0:
                            table.maintenance.expire_snapshots().older_than(datetime.now(UTC)).commit()
        finally:
            finished.set()

    assert len(reader.result()) > 1, "the reader did not overlap the runs"
    assert ids() == ([1, *range(100, 300)], [10, *range(100, 300)])
    # So main held no state but these 200, whichever of them the reader met.
    assert lake.pin("main^200") == start


def test_fifty_runs_append_to_one_table_at_once(lake, ids):
    start, all_written = lake.pin(), threading.Barrier(50, timeout=PATIENCE_SECONDS)

    def load(number):
        with lake.run("main") as run:
            run.catalog.load_table("sales.orders").append(numbers.rows(number))
            all_written.wait()

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(load, range(100, 150)))

    assert ids() == ([1, *range(100, 150)], [10])
    assert [info.state for info in lake.runs()] == ["committed"] * 50
    assert lake.pin("main^50") == start
    assert [branch.name for branch in lake.branches()] == ["main"]
