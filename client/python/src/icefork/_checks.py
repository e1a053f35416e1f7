"""Turns a predicate into a verdict, and reports it."""

import inspect
import traceback
from collections.abc import Callable

from icefork import _secrets
from icefork._api import Api, route

_LONGEST_DESCRIPTION = 1000


def judge(predicate: Callable[[], object]) -> tuple[str | None, Exception | None]:
    """Returns why the predicate fails, or None, and the exception that it raised, if any."""
    try:
        result = predicate()
        # These are truthy without having checked anything.
        if inspect.iscoroutine(result) or inspect.isgenerator(result):
            result.close()
            return f"it returned a {type(result).__name__}, which never ran", None
        # So is a false Arrow scalar, in older versions of PyArrow.
        if callable(as_py := getattr(result, "as_py", None)):
            result = as_py()
        return (None if result else f"it returned {result!r:.200}"), None
    except Exception as error:
        return describe(error), error


def describe(error: BaseException) -> str:
    """Returns the end of the error's traceback, short enough for the server to accept."""
    return _secrets.hide("".join(traceback.format_exception_only(error))).strip()[:_LONGEST_DESCRIPTION]


def report(api: Api, ref: str, name: str, *, passed: bool, details: str | None) -> None:
    status = "passed" if passed else "failed"
    api.call("POST", route("commits", ref, "checks"), {"name": name, "status": status, "details": details})
