"""Waits for a request that goes on as a job."""

import contextlib
import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from icefork._errors import IceforkError, NotAuthorizedError, UnavailableError

_log = logging.getLogger("icefork")

_PAUSE_SECONDS = 1.0


class Poll(NamedTuple):
    """The job's progress while it is pending, and then its answer."""

    pending: bool
    body: Any


def follow(poll: Callable[[], Poll], cancel: Callable[[], object], retry_seconds: float) -> Any:
    """Polls until the job has an answer. It cancels a job that it gives up, since another replica may have it."""
    try:
        return _answer(poll, retry_seconds)
    except (UnavailableError, NotAuthorizedError):
        try:
            cancel()
        except IceforkError as refusal:
            if refusal.type == "JobStateException" and not (last := poll()).pending:
                return last.body
        raise
    except (KeyboardInterrupt, SystemExit):
        with contextlib.suppress(IceforkError):
            cancel()
        raise


def _answer(poll: Callable[[], Poll], retry_seconds: float) -> Any:
    # All failures share the time for retries, or else a job that crashes its server would be started forever.
    while True:
        try:
            pending, body = poll()
        except UnavailableError:
            if retry_seconds <= 0:
                raise
            time.sleep(min(retry_seconds, _PAUSE_SECONDS))
            retry_seconds -= _PAUSE_SECONDS
            continue
        if not pending:
            return body
        _log.info("read %(files-read)s of %(files-total)s files, %(bytes-read)s of %(bytes-total)s bytes", body)
