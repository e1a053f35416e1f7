"""`icefork run` makes a transaction of a plain PyIceberg script, and the package joins in."""

import sys

import pytest

from rig import binary, programs
from rig.paths import REPOSITORY
from rig.server import PATIENCE_SECONDS


def test_a_crash_leaves_main_alone_and_the_fixed_script_lands_in_one_commit(lake, ids, start_pipeline):
    before = lake.pin()

    crashing = start_pipeline()
    crashing.communicate("crash\n", timeout=PATIENCE_SECONDS)

    (failed,) = lake.runs()
    assert (crashing.returncode, failed.state, failed.exit_status) == (1, "failed", 1)
    assert failed.command[-1].endswith("pipeline.py")
    assert (lake.pin(), ids(failed.branch)) == (before, ([1, 2], [10]))

    fixed = start_pipeline("--job-id", "nightly")
    assert lake.pin() == before
    fixed.communicate(timeout=PATIENCE_SECONDS)

    assert fixed.returncode == 0
    assert (ids(), lake.pin("main^1")) == (([1, 2], [10, 11]), before)
    assert lake.get_commit().properties["job-id"] == "nightly"
    assert [branch.name for branch in lake.branches()] == ["main", failed.branch]


@pytest.mark.parametrize(("limit", "status", "state", "orders"), [(2, 0, "committed", [1, 2]), (1, 1, "failed", [1])])
def test_a_script_attaches_to_the_run_that_wraps_it(server, lake, ids, tmp_path, limit, status, state, orders):
    script = f"""if True:
        import icefork, pyarrow
        lake = icefork.connect()
        orders = lake.catalog().load_table("sales.orders")
        orders.append(pyarrow.table({{"id": [2]}}))
        with lake.attach() as run:
            run.expect("few orders", lambda: orders.scan().count() <= {limit})
    """
    env = programs.environment(server.uri, HOME=str(tmp_path), PYTHONPATH=str(programs.PACKAGE / "src"))

    programs.run(binary(), "run", "--on", "main", "--", sys.executable, "-c", script, env=env, expect=status)

    (run,) = lake.runs()
    assert (run.state, ids()[0]) == (state, orders)
    assert ("few orders" in (run.error or "")) == (state == "failed")


PRINTED_SETTINGS_IN_USE = {
    "pyiceberg": """{printed}
import pyarrow
catalog.load_table("sales.orders").append(pyarrow.table(dict(id=[2])))
""",
    # DuckDB reads no variable, so its script asks for the settings each time.
    "duckdb": """
import subprocess
from rig.duck_worker import start
printed = subprocess.check_output([{binary!r}, "connect", "duckdb"], text=True)
start().execute(printed.partition("LOAD iceberg;")[2] + "INSERT INTO icefork.sales.orders VALUES (2)")
""",
}


@pytest.mark.parametrize("engine", PRINTED_SETTINGS_IN_USE)
def test_the_printed_settings_write_to_the_run(server, lake, ids, tmp_path, engine):
    printed = server.cli("connect", engine, "main").stdout
    script = PRINTED_SETTINGS_IN_USE[engine].format(printed=printed, binary=str(binary())) + "raise SystemExit(7)"
    env = programs.environment(server.uri, HOME=str(tmp_path), PYTHONPATH=str(REPOSITORY / "conformance"))

    programs.run(binary(), "run", "--", sys.executable, "-c", script, env=env, expect=7)

    (run,) = lake.runs()
    assert (ids()[0], ids(run.branch)[0]) == ([1], [1, 2])
