"""`icefork run -- spark-submit` makes a transaction of a Spark job."""

import shlex
import sys
from pathlib import Path

from jvm import spark
from rig import binary, lake, numbers, programs


def submit(server, home, *arguments, expect, in_script):
    """Uses the flags that `icefork connect` printed for main, in a script or pasted after `icefork run`."""
    printed = server.cli("connect", "spark", "main").stdout.partition("\nspark-sql")[2].rstrip()
    settings = spark.local_settings(home) | {"spark.driver.extraClassPath": spark.runtime_jar()}
    local = [f"--conf={key}={value}" for key, value in settings.items()]
    rest = shlex.join([*local, str(Path(__file__).parent / "jobs" / "spark_job.py"), *arguments])
    command = f"{shlex.quote(str(Path(sys.executable).with_name('spark-submit')))} {printed} {rest}"
    if in_script:
        command = shlex.join(["sh", "-c", command])
    return programs.run(
        *("sh", "-c", f"{shlex.quote(str(binary()))} run --on main -- {command}"),
        env=programs.environment(server.uri, SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable),
        cwd=home,
        expect=expect,
    )


def test_a_crash_leaves_main_alone_and_the_fixed_job_lands_in_one_commit(server, tmp_path):
    numbers.create(server, "main", "sales.orders", 1)
    before = lake.head(server)

    assert "the totals are not there yet" in submit(server, tmp_path, "--crash", expect=1, in_script=True)

    (failed,) = server.api("GET", "/v1/runs?state=failed")["runs"]
    assert lake.head(server) == before
    assert numbers.read(server, failed["branch"], "sales.orders") == [1, 2]

    submit(server, tmp_path, expect=0, in_script=False)

    assert lake.head(server, "main^1") == before
    assert [numbers.read(server, "main", table) for table in ("sales.orders", "sales.totals")] == [[1, 2], [3]]
    assert [branch["name"] for branch in server.api("GET", "/v1/branches")["branches"]] == ["main", failed["branch"]]
