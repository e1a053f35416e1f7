"""After kill -9 of the script, `icefork run` or the server, a run is wholly merged or not at all, and says which."""

import signal
import time
from collections import Counter
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection

import pytest

import icefork
from rig import numbers, programs
from rig.server import PATIENCE_SECONDS

NOTHING, HALF, ALL = ([1], [10]), ([1, 2], [10]), ([1, 2], [10, 11])


def at_first_commit(proxy, *, arrives, then):
    """Calls `then` in place of an answer to the first commit of a run."""

    def handle(request):
        if not request.path.endswith("/commit"):
            return request.forward()
        proxy.handle = lambda later: later.forward()
        if arrives:
            request.forward()
        then()
        return None

    proxy.handle = handle


def test_the_script_is_killed(lake, ids, start_pipeline):
    before = lake.pin()

    wrapper = start_pipeline()
    wrapper.communicate("die\n", timeout=PATIENCE_SECONDS)

    (run,) = lake.runs()
    assert wrapper.returncode == run.exit_status == 128 + signal.SIGKILL
    assert (run.state, lake.pin(), ids(run.branch)) == ("failed", before, HALF)


def test_icefork_run_is_killed_and_the_script_goes_on(lake, ids, start_pipeline):
    before = lake.pin()

    wrapper = start_pipeline()
    wrapper.kill()
    assert wrapper.communicate(timeout=PATIENCE_SECONDS)[0] == "done\n"

    run = lake.attach(next(lake.runs()).id)
    # Nothing renews the lease now, so it might as well be short.
    run.heartbeat(lease=timedelta(seconds=1))
    programs.wait_until(lambda: run.info().state != "open")
    assert (run.info().state, lake.pin(), ids(run.branch)) == ("failed", before, ALL)
    assert "lease" in run.info().error

    run.resume(lease=timedelta(hours=1))
    run.commit()
    assert (ids(), lake.pin("main^1")) == (ALL, before)


@pytest.mark.parametrize(("arrives", "state", "rows"), [(False, "open", NOTHING), (True, "committed", ALL)])
def test_icefork_run_is_killed_in_its_commit(lake, ids, proxy, start_pipeline, arrives, state, rows):
    wrapper = start_pipeline(uri=proxy.uri)
    at_first_commit(proxy, arrives=arrives, then=wrapper.kill)
    wrapper.communicate(timeout=PATIENCE_SECONDS)

    (run,) = lake.runs()
    assert (wrapper.returncode, run.state, ids()) == (-signal.SIGKILL, state, rows)


@pytest.mark.parametrize("arrives", [False, True])
def test_icefork_run_commits_once_through_a_killed_server(server, lake, ids, proxy, start_pipeline, arrives):
    before = lake.pin()

    wrapper = start_pipeline(uri=proxy.uri)
    at_first_commit(proxy, arrives=arrives, then=server.crash_and_restart)
    wrapper.communicate(timeout=PATIENCE_SECONDS)

    assert sum(request.path.endswith("/commit") for request in proxy.seen) == 2
    assert (wrapper.returncode, ids(), icefork.connect(server.uri).pin("main^1")) == (0, ALL, before)


@pytest.mark.parametrize("arrives", [False, True])
def test_a_block_commits_once_through_a_killed_server(server, lake, ids, proxy, arrives):
    before, lake = lake.pin(), icefork.connect(proxy.uri, retry_for=timedelta(seconds=PATIENCE_SECONDS))
    at_first_commit(proxy, arrives=arrives, then=server.crash_and_restart)

    with lake.run("main") as run:
        numbers.append(server, run.branch, "sales.orders", 2)
        numbers.append(server, run.branch, "sales.refunds", 11)

    assert sum(request.path.endswith("/commit") for request in proxy.seen) == 2
    assert (run.info().state, ids(), lake.pin("main^1")) == ("committed", ALL, before)


def test_the_server_is_killed_in_mid_commit_again_and_again(server, lake, ids):
    orders, refunds = NOTHING
    states, delay = Counter(), 0.004
    # The kill comes later after a run that stayed open, and sooner after one that landed: it hunts the moment between.
    while states.total() < 30 or min(states["open"], states["committed"]) < 5:
        assert states.total() < 200, f"the kills did not fall on both sides of the commit: {states}"
        number = 100 + states.total()
        run = lake.run("main")
        for table in ("sales.orders", "sales.refunds"):
            run.catalog.load_table(table).append(numbers.rows(number))
        # Main moves too, so that the commit has manifests to write.
        numbers.append(server, "main", "sales.orders", -number)
        orders, before = [-number, *orders], lake.pin()

        with closing(HTTPConnection(server.uri.removeprefix("http://"))) as connection:
            connection.request("POST", f"/v1/runs/{run.id}/commit", "{}", {"Content-Type": "application/json"})
            time.sleep(delay)
            server.crash_and_restart()

        lake = icefork.connect(server.uri)
        run = lake.attach(run.id)
        info, branches = run.info(), [branch.name for branch in lake.branches()]
        if info.state == "committed":
            assert (lake.pin(), branches) == (f"@{info.hash}", ["main"])
        else:
            assert (info.state, lake.pin(), branches) == ("open", before, ["main", run.branch])
        states[info.state] += 1
        delay *= 0.7 if info.state == "committed" else 1.4

        run.commit()
        orders, refunds = [*orders, number], [*refunds, number]
        assert (ids(), lake.pin("main^1")) == ((orders, refunds), before)
    print(f"states after a kill: {dict(states)}")
