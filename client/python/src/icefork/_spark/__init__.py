"""Row diffs and row merges as Spark jobs. Nothing else imports pyspark, and only a call with `engine=` imports this.

The rules are the server's, in its package `conflict`. A change to either needs the same change to the other.
"""

from icefork._spark.diff import diff_rows
from icefork._spark.merge import merge

__all__ = ["diff_rows", "merge"]
