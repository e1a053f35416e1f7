"""Spark and Trino against a server with authentication, by the settings that `icefork connect` prints."""

import pytest
from trino.exceptions import TrinoQueryError

from rig.server import Server


def test_each_engine_works_as_its_own_principal(spark, trino, tmp_path):
    with Server(tmp_path, auth=True) as server:
        server.api("POST", "/v1/namespaces", {"namespace": ["db"]})

        def committer():
            return server.api("GET", "/v1/commits/main")["committer"]["name"]

        # These stand in for the variable that the settings name.
        in_spark = spark.at(server, "main", {"credential": server.principal("spark", "maintainer")})
        as_trino = {"iceberg.rest-catalog.oauth2.credential": server.principal("trino", "maintainer")}
        in_trino = trino.at(server, "main", as_trino)

        in_spark.sql("CREATE TABLE db.t USING iceberg AS SELECT 1 AS id")
        assert committer() == "spark"
        in_trino.sql("CREATE TABLE db.u AS SELECT id + 1 AS id FROM db.t")
        assert committer() == "trino"
        assert in_spark.sql("SELECT id FROM db.u") == [(2,)]

        # In this mode Trino asks to act as its user, on no more than its own word.
        per_user = trino.at(server, "main", as_trino | {"iceberg.rest-catalog.session": "USER"})
        with pytest.raises(TrinoQueryError):
            per_user.rows()
