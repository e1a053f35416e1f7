"""Follows a page of the manual as a reader would: every block, in order."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import requests

from rig.ports import reserve_port
from rig.server import PATIENCE_SECONDS

DEFAULT_ADDRESS = "127.0.0.1:8181"
SERVERS = ("icefork serve", "icefork demo", "make run")
# A command may have to compile the binary.
BUILD_PATIENCE_SECONDS = 1200


@dataclass
class Block:
    """A fenced block, with the file that the sentence before it says to save it as."""

    language: str
    text: str
    save_as: str | None

    def commands(self) -> list[str]:
        """Returns a shell block's lines, without their comments."""
        return [re.sub(r"\s+#.*", "", line) for line in self.text.splitlines() if line.strip()]


def blocks(page: Path) -> Iterator[Block]:
    """Yields the blocks of a Markdown file."""
    pattern = r"(?:[Ss]ave this as `([^`\n]+)`:\n\n)?^```(\w*)\n(.*?)^```"
    for save_as, language, text in re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE):
        yield Block(language, text, save_as or None)


class Reader:
    """A shell in `folder` that finds `icefork` in `programs`. Only its server's port differs from the manual's."""

    def __init__(self, folder: Path, programs: Path) -> None:
        self.folder = folder
        self.address = f"127.0.0.1:{reserve_port()}"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("ICEFORK_")}
        self.environment |= {
            "PATH": os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "GOBIN": str(programs),
            "ICEFORK_LISTEN": self.address,
            "ICEFORK_URI": f"http://{self.address}",
        }
        self._home = folder.parent / f"{folder.name}-config"
        self._server: subprocess.Popen[bytes] | None = None
        self._printed = ""

    def follow(self, block: Block) -> None:
        """Saves or runs a block. Each line of a text block must be, in order, in what the one before printed."""
        text = block.text.replace(DEFAULT_ADDRESS, self.address)
        if block.save_as:
            (self.folder / block.save_as).write_text(text)
        elif block.language == "sh":
            self._printed = "".join(self.run(command) for command in block.commands())
        elif block.language == "python":
            (self.folder / "pasted.py").write_text(text)
            self._printed = self.run("python pasted.py")
        elif block.language == "text":
            pattern = ".*".join(re.escape(line) for line in text.splitlines())
            assert re.search(pattern, self._printed, re.DOTALL), f"{text}is not in:\n{self._printed}"
        else:
            raise AssertionError(f"no test can run this block:\n{text}")

    def run(self, command: str) -> str:
        """Returns what a command printed. A server is left running, in place of the last one."""
        command = command.replace(DEFAULT_ADDRESS, self.address)
        if command.startswith("icefork demo"):
            command += f" --listen {self.address}"  # It reads no variables.
        if command.startswith(SERVERS):
            self._serve(command)
            return ""
        # The active branch is kept there, and Go's own settings too.
        private = {} if command.startswith(("go ", "make ", "pip ")) else {"XDG_CONFIG_HOME": str(self._home)}
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.environment | private,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=BUILD_PATIENCE_SECONDS,
        )
        assert done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stdout}"
        return done.stdout

    def _answers(self) -> bool:
        try:
            return requests.get(f"http://{self.address}/", timeout=PATIENCE_SECONDS).ok
        except requests.ConnectionError:
            return False

    def _serve(self, command: str) -> None:
        self._stop()
        self._server = subprocess.Popen(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        deadline = time.monotonic() + (BUILD_PATIENCE_SECONDS if command.startswith("make") else PATIENCE_SECONDS)
        while not self._answers():
            assert self._server.poll() is None, f"{command} exited {self._server.returncode}"
            assert time.monotonic() < deadline, f"{command} serves no front page"
            time.sleep(0.1)

    def _stop(self) -> None:
        if self._server is not None and self._server.poll() is None:
            os.killpg(self._server.pid, signal.SIGINT)
            self._server.wait(PATIENCE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
