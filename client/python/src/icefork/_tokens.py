"""The bearer token of a connection, and when to replace it."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

SignIn = Callable[[Mapping[str, str]], Mapping[str, Any]]


class Tokens:
    """Holds a fixed token, or a credential and the latest token that it gave. No message here quotes either.

    It has no lock, so that it can be pickled: threads that meet an old token each sign in, which does no harm.
    """

    def __init__(self, credential: str | None, token: str | None) -> None:
        self._form: dict[str, str] = {}
        self._held = ("", -math.inf)
        if token:
            self._held = (token.strip(), math.inf)
            if not all("!" <= character <= "~" for character in token.strip()):
                raise ValueError("a token is one word of ASCII, without Bearer in front")
            return
        name, _, secret = (credential or "").strip().partition(":")
        if not (name and secret):
            raise ValueError("a credential is a principal's name and its secret, as name:secret")
        self._form = {"grant_type": "client_credentials", "client_id": name, "client_secret": secret}

    def current(self, sign_in: SignIn, *, renew: bool) -> str:
        token, renew_at = self._held
        # A monotonic clock would mean nothing to the process that unpickles this.
        now = time.time()
        if self._form and (renew or now >= renew_at):
            answer = sign_in(self._form)
            token = answer["access_token"]
            self._held = (token, now + 0.9 * answer["expires_in"])
        return token
