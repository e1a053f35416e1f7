"""`icefork run -- spark-submit` makes a transaction of a Spark job."""

import sys
from pathlib import Path

from jvm import connect, spark
from rig import binary, lake, numbers, programs


def submit(server, home, *arguments, expect):
    catalog = connect.spark_catalog(server, "main") | {".warehouse": "{ref}"}
    settings = spark.local_settings(home) | {f"spark.sql.catalog.icefork{key}": value for key, value in catalog.items()}
    settings |= {"spark.sql.defaultCatalog": "icefork", "spark.driver.extraClassPath": spark.runtime_jar()}
    return programs.run(
        *(binary(), "run", "--on", "main", "--", Path(sys.executable).with_name("spark-submit")),
        *(word for key, value in settings.items() for word in ("--conf", f"{key}={value}")),
        *(Path(__file__).parent / "jobs" / "spark_job.py", *arguments),
        env=programs.environment(server.uri, SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable),
        cwd=home,
        expect=expect,
    )


def test_a_crash_leaves_main_alone_and_the_fixed_job_lands_in_one_commit(server, tmp_path):
    numbers.create(server, "main", "sales.orders", 1)
    before = lake.head(server)

    assert "the totals are not there yet" in submit(server, tmp_path, "--crash", expect=1)

    (failed,) = server.api("GET", "/v1/runs?state=failed")["runs"]
    assert lake.head(server) == before
    assert numbers.read(server, failed["branch"], "sales.orders") == [1, 2]

    submit(server, tmp_path, expect=0)

    assert lake.head(server, "main^1") == before
    assert [numbers.read(server, "main", table) for table in ("sales.orders", "sales.totals")] == [[1, 2], [3]]
    assert [branch["name"] for branch in server.api("GET", "/v1/branches")["branches"]] == ["main", failed["branch"]]
