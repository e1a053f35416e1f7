"""A proxy that makes something happen between the start of an engine's job and its commit."""

import re
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

import requests

from rig.server import PATIENCE_SECONDS

_COMMIT = re.compile(r"/namespaces/[^/]+/tables/[^/]+$")


class CommitGate:
    """Passes every request on to the server, and runs `meanwhile` just before the first table commit."""

    def __init__(self, server_uri: str, meanwhile: Callable[[], object] | None = None) -> None:
        self.paths: list[str] = []
        self._server_uri = server_uri
        self._meanwhile = meanwhile
        self._fault: Exception | None = None
        self._lock = threading.Lock()
        gate = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                gate._forward(self)

            do_HEAD = do_POST = do_DELETE = do_GET

            def log_message(self, format: str, *args: object) -> None:
                pass

        self._proxy = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.uri = f"http://127.0.0.1:{self._proxy.server_port}"

    def _forward(self, call: BaseHTTPRequestHandler) -> None:
        self.paths.append(call.path)
        body = call.rfile.read(int(call.headers.get("Content-Length", 0)))
        if call.command == "POST" and _COMMIT.search(call.path):
            self._interpose()
        headers = {name: call.headers[name] for name in ("Content-Type", "Idempotency-Key") if name in call.headers}
        url = self._server_uri + call.path
        answer = requests.request(call.command, url, data=body, headers=headers, timeout=PATIENCE_SECONDS)
        call.send_response(answer.status_code)
        call.send_header("Content-Type", "application/json")
        call.send_header("Content-Length", str(len(answer.content)))
        call.end_headers()
        if answer.content:
            call.wfile.write(answer.content)

    def _interpose(self) -> None:
        with self._lock:
            meanwhile, self._meanwhile = self._meanwhile, None
            try:
                if meanwhile:
                    meanwhile()
            except Exception as fault:
                self._fault = fault

    def __enter__(self) -> Self:
        threading.Thread(target=self._proxy.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._proxy.shutdown()
        self._proxy.server_close()
        if self._fault:
            raise self._fault
        assert self._meanwhile is None, "no commit came through the gate"
