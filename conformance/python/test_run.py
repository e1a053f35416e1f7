"""`lake.run` and `lake.attach`: all or nothing, expectations, leases and resuming."""

import os
import pickle
import socket
import sys
import threading
from datetime import timedelta

import pyarrow as pa
import pytest

import icefork
from rig import numbers, programs

ORDERS, REFUNDS = "sales.orders", "sales.refunds"

pytestmark = pytest.mark.filterwarnings("error::icefork.IceforkWarning")


def append(run, table, *ids):
    run.catalog.load_table(table).append(numbers.rows(*ids))


def verdicts(lake, ref):
    return [(check.name, check.status) for check in lake.checks(ref)]


def test_a_clean_exit_lands_every_table_in_one_commit(lake, ids):
    before = lake.pin()

    with lake.run("main", job_id="nightly", project_id="shop", message="Load", properties={"day": "3"}) as run:
        append(run, ORDERS, 2)
        append(run, REFUNDS, 11)
        assert lake.pin() == before

    assert (ids(), lake.pin("main^1")) == (([1, 2], [10, 11]), before)
    commit, info = lake.get_commit(), run.info()
    assert commit.message == "Load"
    assert commit.properties.items() >= {"job-id": "nightly", "project-id": "shop", "day": "3"}.items()
    assert (info.state, info.hash) == ("committed", commit.hash)
    assert [branch.name for branch in lake.branches()] == ["main"]
    assert run.commit() == info.outcome
    assert lake.get_commit() == commit


@pytest.mark.parametrize("error", [ValueError("bad row \0\udcff" + "é" * 10**5), KeyboardInterrupt(), SystemExit(0)])
def test_any_exception_fails_the_run_and_propagates(lake, ids, error):
    before = lake.pin()

    with pytest.raises(type(error)) as raised, lake.run("main") as run:  # noqa: PT012
        append(run, ORDERS, 2)
        raise error

    assert raised.value is error
    (info,) = lake.runs(state="failed")
    assert info.error.startswith(type(error).__name__)
    assert (lake.pin(), ids(info.branch)) == (before, ([1, 2], [10]))


def test_the_exception_propagates_even_if_the_server_is_gone(lake, proxy, caplog):
    with pytest.raises(ZeroDivisionError), icefork.connect(proxy.uri, retry_for=timedelta()).run():  # noqa: PT012
        proxy.handle = lambda _: None
        raise ZeroDivisionError

    assert "could not fail the run" in caplog.text


def test_a_conflict_fails_the_run_which_can_be_resumed_and_resolved(server, lake, ids):
    with pytest.raises(icefork.MergeConflictError) as refusal, lake.run("main", on_conflict="fail") as run:  # noqa: PT012
        append(run, ORDERS, 2)
        numbers.append(server, "main", ORDERS, 3)

    assert (run.info().state, run.info().conflicts) == ("failed", refusal.value.conflicts)
    with pytest.raises(icefork.RunStateError):
        run.commit()

    run.resume()
    run.commit(on_conflict="union-appends")
    assert ids() == ([1, 2, 3], [10])


def test_a_commit_that_is_a_bad_request_does_not_leave_the_run_open(lake):
    with pytest.raises(icefork.IceforkError, match="granularity"), lake.run("main", granularity="cell") as run:
        append(run, ORDERS, 2)
    assert run.info().state == "failed"


def test_a_block_may_end_its_own_run(lake, ids):
    with lake.run("main") as run:
        append(run, ORDERS, 2)
        run.fail("nothing to publish")
    assert (run.info().error, ids()) == ("nothing to publish", ([1], [10]))


def test_a_dry_run_does_not_end_the_run(lake, ids):
    with lake.run("main") as run:
        append(run, ORDERS, 2)
        assert [change.identifier for change in run.commit(dry_run=True).changes] == [ORDERS]
        assert ids() == ([1], [10])
    assert ids() == ([1, 2], [10])


def test_a_run_that_was_failed_from_outside_does_not_pass_for_committed(lake):
    with pytest.raises(icefork.RunStateError), lake.run("main") as run:
        lake.attach(run.id).fail("cancelled")


def test_the_warnings_of_a_commit_on_exit_are_shown(lake):
    with pytest.warns(icefork.IceforkWarning, match="breaking-schema-change") as shown, lake.run("main") as run:
        run.catalog.load_table(ORDERS).update_schema().rename_column("id", "key").commit()
    assert shown[0].filename == __file__


async def never_awaited():
    return True


@pytest.mark.parametrize(
    ("predicate", "details"),
    [
        (lambda: False, "it returned False"),
        (lambda: None, "it returned None"),
        (lambda: pa.scalar(False), "it returned False"),
        (never_awaited, "it returned a coroutine, which never ran"),
        (lambda: 1 / 0, "ZeroDivisionError: division by zero"),
    ],
)
def test_a_failed_expectation_stops_a_strict_run(lake, ids, predicate, details):
    with pytest.raises(icefork.CheckFailedError) as failure, lake.run("main", strict=True) as run:  # noqa: PT012
        append(run, ORDERS, 2)
        run.expect("sane", predicate)
        append(run, REFUNDS, 11)

    assert (failure.value.name, run.info().state) == ("sane", "failed")
    assert [(check.status, check.details) for check in lake.checks(run.branch)] == [("failed", details)]
    assert (ids(), ids(run.branch)) == (([1], [10]), ([1, 2], [10]))


def test_catching_a_failed_expectation_does_not_get_it_past_the_server(lake, ids):
    with pytest.raises(icefork.RuleViolationError) as refusal, lake.run("main") as run:  # noqa: PT012
        append(run, ORDERS, 2)
        with pytest.raises(icefork.CheckFailedError):
            run.expect("sane", lambda: False)

    assert [violation.rule for violation in refusal.value.violations] == ["strict"]
    with pytest.raises(icefork.RunStateError, match="sane"):
        run.commit()
    assert ids() == ([1], [10])


def test_a_failed_expectation_only_warns_in_a_lenient_run(lake, ids):
    with lake.run("main", strict=False) as run:
        append(run, ORDERS, 2)
        with pytest.warns(icefork.IceforkWarning, match="sane"):
            assert run.expect("sane", lambda: False) is False

    assert [warning.code for warning in run.info().outcome.warnings] == ["check-failed"]
    assert ids() == ([1, 2], [10])


def test_a_failed_expectation_before_any_write_does_not_block_other_runs(lake):
    with pytest.raises(icefork.CheckFailedError), lake.run("main") as run:
        run.expect("the input has arrived", lambda: False)

    with lake.run("main") as other:
        pass

    assert other.info().state == "committed"


def test_a_write_during_an_expectation_is_not_vouched_for(lake):
    with lake.run("main") as run:
        append(run, ORDERS, 2)
        assert run.expect("sane", lambda: append(run, ORDERS, -1) or True)
        assert (verdicts(lake, f"{run.branch}^1"), verdicts(lake, run.branch)) == ([("sane", "passed")], [])


def test_an_expectation_takes_a_function_and_an_open_run(lake):
    with lake.run("main") as run, pytest.raises(TypeError, match="lambda"):
        run.expect("sane", True)
    with pytest.raises(icefork.RunStateError):
        run.expect("sane", lambda: True)
    assert lake.checks("main") == []


def test_a_block_renews_its_lease_until_it_is_left(lake):
    with lake.run("main", lease=timedelta(seconds=9)) as run:
        first = run.info().expires_at
        programs.wait_until(lambda: run.info().expires_at > first)

    assert run.info().state == "committed"
    programs.wait_until(lambda: all(thread.name != "icefork-heartbeat" for thread in threading.enumerate()))


def test_a_run_whose_lease_ran_out_takes_no_block_until_it_is_resumed(lake, ids):
    run = lake.run("main", lease=timedelta(seconds=1))
    programs.wait_until(lambda: run.info().state == "failed")
    with pytest.raises(icefork.RunStateError), run:
        pytest.fail("the block ran")

    run.resume(lease=timedelta(days=2))
    with run:
        append(run, ORDERS, 2)
    assert (run.info().lease_seconds, ids()) == (2 * 86400, ([1, 2], [10]))


def test_a_run_spans_processes(server, lake, ids):
    task = """if True:
        import icefork, pyarrow, sys
        with icefork.connect().attach() as run:
            run.catalog.load_table(sys.argv[1]).append(pyarrow.table({"id": [20]}))
    """
    run = lake.run("main", job_id="dag-7", lease=timedelta(days=3))
    assert lake.run("main", job_id="dag-7").id == run.id

    for table in (ORDERS, REFUNDS):
        env = programs.environment(server.uri, ICEFORK_RUN_ID=run.id, PYTHONPATH=str(programs.PACKAGE / "src"))
        programs.run(sys.executable, "-c", task, table, env=env)
    assert (run.info().state, ids()) == ("open", ([1], [10]))

    pickle.loads(pickle.dumps(lake)).attach(run.id).commit()
    assert ids() == ([1, 20], [10, 20])
    assert [info.id for info in lake.runs(job_id="dag-7", state="committed")] == [run.id]


def test_an_exception_fails_an_attached_run(lake):
    run = lake.run("main")
    with pytest.raises(OSError, match="disk"), lake.attach(run.id):
        raise OSError("disk full")
    assert run.info().error == "OSError: disk full"


def test_attach_needs_a_run(lake):
    with pytest.raises(ValueError, match="icefork run"):
        lake.attach()
    with pytest.raises(icefork.NotFoundError):
        lake.attach("unknown")


def test_a_failed_run_keeps_its_host_and_traceback_without_secrets(lake, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "correct-horse")
    with pytest.raises(OSError, match="horse"), lake.run("main") as run:
        raise OSError(f"cannot sign in with {os.environ['DB_PASSWORD']}")

    info = run.info()
    assert (info.host, info.error) == (socket.gethostname(), "OSError: cannot sign in with ***")
    assert "test_run.py" in info.stderr
    assert info.stderr.endswith(f"{info.error}\n")
