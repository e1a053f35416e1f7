"""The README's quick start, exactly as a reader would paste it."""

import re
import subprocess
import sys

from rig import REPOSITORY, lake
from rig.server import PATIENCE_SECONDS

DEFAULT_ADDRESS = "http://127.0.0.1:8181"


def test_the_quick_start_runs(server, tmp_path):
    block = re.search(r"^```python\n(.*?)^```", (REPOSITORY / "README.md").read_text(), re.DOTALL | re.MULTILINE)
    assert block, "the README has no Python block"
    assert DEFAULT_ADDRESS in block[1], "the quick start would not reach this test's server"
    empty_lake = lake.head(server)

    script = block[1].replace(DEFAULT_ADDRESS, server.uri)
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert lake.head(server) != empty_lake
    assert any(entry["rows"] > 0 for entry in server.api("GET", "/v1/entries")["entries"])
