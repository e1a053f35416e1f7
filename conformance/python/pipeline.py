"""A script that knows nothing of Icefork. It appends to two tables, and between them does what its input says."""

import os
import signal
import sys

import pyarrow as pa
from pyiceberg.catalog import load_catalog

catalog = load_catalog("default")
catalog.load_table("sales.orders").append(pa.table({"id": [2]}))

print("halfway", flush=True)
match sys.stdin.readline().strip():
    case "crash":
        raise RuntimeError("the refunds are not there yet")
    case "die":
        os.kill(os.getpid(), signal.SIGKILL)

catalog.load_table("sales.refunds").append(pa.table({"id": [11]}))
print("done", flush=True)
