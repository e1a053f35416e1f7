"""Where the checkout, the binary and the downloads are."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


def binary() -> Path:
    """Returns the binary under test: ICEFORK_BIN, or bin/icefork. A relative path starts at the repository."""
    path = REPOSITORY / (os.environ.get("ICEFORK_BIN") or "bin/icefork")
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist: run `make build`, or set ICEFORK_BIN")
    return path


def cache_dir() -> Path:
    """Returns the home of the virtualenv and of every download, which outlives the checkout."""
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "icefork"
    path.mkdir(parents=True, exist_ok=True)
    return path
