"""The package through a network that fails, and against a server that is newer or is not Icefork."""

import json
import uuid
from datetime import timedelta

import pytest

import icefork
from rig import numbers


def fail_each_write(proxy, *faults):
    """Meets each write with the faults in turn, and then lets it through."""

    def handle(request):
        attempts = sum(seen.idempotency_key == request.idempotency_key for seen in proxy.seen)
        if request.method in ("GET", "HEAD") or attempts > len(faults):
            return request.forward()
        return faults[attempts - 1](request)

    proxy.handle = handle


def lose_the_answer(request):
    request.forward()


def test_every_write_is_repeated_with_its_key_and_lands_once(lake, ids, proxy):
    start = lake.pin()
    flaky = icefork.connect(proxy.uri)
    fail_each_write(proxy, lambda _: (503, b"<html>restarting</html>"), lose_the_answer)

    flaky.create_branch("etl")
    flaky.set_rules("etl", icefork.Rules(required_checks=["audit"]))
    with flaky.run("etl") as run:
        run.catalog.load_table("sales.orders").append(numbers.rows(2))
        run.expect("audit", lambda: True)
    flaky.delete_rules("etl")
    flaky.rename_branch("etl", "done")
    assert flaky.merge("done", into="main").status == "applied"
    flaky.delete_branch("done")

    assert (ids(), lake.pin("main^1")) == (([1, 2], [10]), start)
    assert [info.state for info in lake.runs()] == ["committed"]
    keys = [request.idempotency_key for request in proxy.seen if request.method not in ("GET", "HEAD")]
    assert {(keys.count(key), uuid.UUID(key).version) for key in keys} == {(3, 7)}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "may have been made"),
        ((502, b"Bad Gateway"), "Bad Gateway"),
        ((503, b'{"error": {"message": "busy", "type": "ServiceUnavailableException", "code": 503}}'), "busy"),
    ],
)
def test_repeating_comes_to_an_end(proxy, answer, message):
    lake = icefork.connect(proxy.uri, retry_for=timedelta(seconds=0.2))
    proxy.handle = lambda _: answer

    with pytest.raises(icefork.UnavailableError, match=message):
        lake.create_branch("etl")

    assert sum(request.method == "POST" for request in proxy.seen) > 1


def as_job(proxy, *answers):
    """Answers a merge with a 202, and its polls with `answers` in turn. The last one repeats."""
    progress = {"files-read": 1, "files-total": 4, "bytes-read": 10, "bytes-total": 40}
    script = [lambda request: (202, json.dumps({"id": request.idempotency_key} | progress).encode())] * 2 + [*answers]

    def handle(request):
        if request.method != "POST":
            return request.forward()
        return (script.pop(0) if len(script) > 1 else script[0])(request)

    proxy.handle = handle


def test_a_job_is_followed_through_a_fault_to_its_answer(lake, proxy, caplog):
    lake.create_branch("etl")
    lake.catalog("etl").load_table("sales.orders").append(numbers.rows(2))
    as_job(proxy, lambda _: (502, b"Bad Gateway"), lambda request: request.forward())

    with caplog.at_level("INFO", "icefork"):
        assert icefork.connect(proxy.uri).merge("etl", into="main").status == "applied"

    assert "read 1 of 4 files" in caplog.text
    assert len({request.idempotency_key for request in proxy.seen if request.method == "POST"}) == 1


def test_a_job_that_is_given_up_is_cancelled_unless_it_has_landed(lake, ids, proxy):
    lake.create_branch("etl")
    lake.catalog("etl").load_table("sales.orders").append(numbers.rows(2))
    impatient = icefork.connect(proxy.uri, retry_for=timedelta(0))

    as_job(proxy, lambda _: (502, b"Bad Gateway"))
    with pytest.raises(icefork.UnavailableError):
        impatient.merge("etl", into="main")
    late_copy, cancel = proxy.seen[-2:]
    assert (cancel.method, late_copy.forward()[0], ids()[0]) == ("DELETE", 409, [1])

    as_job(proxy, lose_the_answer, lambda request: request.forward())
    assert impatient.merge("etl", into="main").status == "applied"


def test_a_refusal_is_not_repeated(proxy):
    with pytest.raises(icefork.AlreadyExistsError):
        icefork.connect(proxy.uri).create_branch("main")
    assert [request.method for request in proxy.seen] == ["GET", "POST"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "icefork serve"),
        ((200, b"<html>Welcome</html>"), "not Icefork"),
        ((200, b'{"defaults": {}, "overrides": {}}'), "not Icefork"),
        ((404, b'{"error": "no such page"}'), "not Icefork"),
    ],
)
def test_connect_says_at_once_that_icefork_is_not_there(proxy, answer, message):
    proxy.handle = lambda _: answer
    with pytest.raises(icefork.UnavailableError, match=message):
        icefork.connect(proxy.uri)
    assert len(proxy.seen) == 1


def test_new_fields_are_ignored(lake, proxy):
    def with_new_fields(request):
        status, body = request.forward()
        return status, json.dumps(json.loads(body, object_hook=lambda known: known | {"new-field": [1]})).encode()

    proxy.handle = with_new_fields
    newer = icefork.connect(proxy.uri)

    assert newer.branches() == lake.branches()
    assert newer.get_commit().author == lake.get_commit().author
    assert newer.diff("main^1", "main")[0].details.added == lake.diff("main^1", "main")[0].details.added


def test_a_list_is_followed_over_its_pages(server, proxy):
    lake = icefork.connect(proxy.uri)
    for number in range(1001):
        server.api("POST", "/v1/tags", {"name": f"v{number:04}"})

    assert [tag.name for tag in lake.tags()] == [f"v{number:04}" for number in range(1001)]
    assert any("pageToken" in request.path for request in proxy.seen)
