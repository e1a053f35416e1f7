"""A Spark job that knows nothing of Icefork. It writes two tables, and on request crashes between them."""

import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sql("INSERT INTO sales.orders VALUES (2)")
if "--crash" in sys.argv:
    raise RuntimeError("the totals are not there yet")
spark.sql("CREATE TABLE sales.totals USING iceberg AS SELECT sum(id) AS id FROM sales.orders")
