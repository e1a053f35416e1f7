"""A run inside a run joins it."""

import sys

import pytest

import icefork
from rig import binary, numbers, programs


def load(lake, number, target="main"):
    with lake.run(target) as run:
        run.catalog.load_table("sales.orders").append(numbers.rows(number))
        return run.commit()


def test_an_inner_block_lands_with_the_outer_one(lake, ids):
    with lake.run("main") as outer:
        assert load(lake, 2).status == "deferred"
        load(lake, 3, target=None)
        assert (ids()[0], ids(outer.branch)[0]) == ([1], [1, 2, 3])

    assert ([run.id for run in lake.runs()], ids()[0]) == ([outer.id], [1, 2, 3])
    assert load(lake, 4).status == "applied"


def test_an_inner_failure_fails_the_outer_block_even_if_it_is_caught(lake, ids):
    with pytest.raises(icefork.RunStateError, match="CheckFailedError"), lake.run("main", strict=False):  # noqa: PT012
        load(lake, 2)
        with pytest.raises(icefork.CheckFailedError), lake.run("main") as inner:
            inner.expect("sane", lambda: False)
        with pytest.raises(icefork.RunStateError, match="cannot join"):
            load(lake, 3)

    assert ids()[0] == [1]


def test_an_inner_run_cannot_land_elsewhere(lake):
    lake.create_branch("staging")
    with lake.run("staging"), pytest.raises(icefork.RunStateError, match="which is on staging"):
        lake.run("main")


@pytest.mark.parametrize(("status", "orders"), [(0, [1, 2]), (1, [1])])
def test_a_script_joins_the_run_that_wraps_it(server, lake, ids, tmp_path, status, orders):
    script = f"""if True:
        import icefork, pyarrow, sys
        with icefork.connect().run("main") as run:
            run.catalog.load_table("sales.orders").append(pyarrow.table({{"id": [2]}}))
        sys.exit({status})
    """
    env = programs.environment(server.uri, HOME=str(tmp_path), PYTHONPATH=str(programs.PACKAGE / "src"))

    programs.run(binary(), "run", "--on", "main", "--", sys.executable, "-c", script, env=env, expect=status)

    assert (len(list(lake.runs())), ids()[0]) == (1, orders)
