"""The Python package, stock PyIceberg and DuckDB, against a server with authentication and TLS."""

import pickle
import sys
import time
from datetime import timedelta

import pytest
from pyiceberg.exceptions import OAuthError, UnauthorizedError

import icefork
from rig import duck_worker, numbers
from rig.certificate import Certificate
from rig.server import Server


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(autouse=True)
def no_other_authorities(monkeypatch):
    """In stock PyIceberg, these variables override the catalog's own setting."""
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server(tmp_path, tls):
    with Server(tmp_path / "server", auth=True, tls=tls) as running:
        assert running.uri.startswith("https://")
        numbers.create(running, "main", "sales.orders", 1)
        yield running


def test_the_package_signs_in_over_tls(server, tls, tmp_path, monkeypatch):
    credential = server.principal("nightly", "maintainer")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(Certificate(tmp_path).authority))
    lake = pickle.loads(pickle.dumps(icefork.connect(server.uri, credential=credential, ca_cert=tls.authority)))
    with lake.run("main") as run:
        table = run.catalog.load_table("sales.orders")
        table.append(numbers.rows(2))

    assert lake.catalog().load_table("sales.orders").scan().count() == 2
    assert server.api("GET", "/v1/commits/main")["committer"]["name"] == "nightly"
    assert credential.partition(":")[2] not in repr((lake, run, table.io.properties)) + server.log()


def test_the_package_takes_a_token_or_a_credential_from_the_environment(server, tls, monkeypatch):
    monkeypatch.setenv("ICEFORK_CA_CERT", str(tls.authority))
    monkeypatch.setenv("ICEFORK_CREDENTIAL", server.principal("ada", "writer"))
    assert icefork.connect(server.uri).create_branch("ada.work").owner == "ada"
    monkeypatch.setenv("ICEFORK_TOKEN", server.headers()["Authorization"].removeprefix("Bearer "))
    assert icefork.connect(server.uri).create_branch("other").owner == "admin"


def test_each_failure_to_sign_in_names_its_cause(server, tls):
    with pytest.raises(icefork.UnavailableError, match="ICEFORK_CA_CERT"):
        icefork.connect(server.uri, credential=server.credential)
    for means, cause in [
        ({}, "ICEFORK_CREDENTIAL"),
        ({"credential": "admin:wrong"}, "the name or the secret is wrong"),
        ({"token": "made-up"}, "not one that this lake issued"),
    ]:
        with pytest.raises(icefork.NotAuthorizedError, match=cause):
            icefork.connect(server.uri, ca_cert=tls.authority, **means)
    with pytest.raises(ValueError, match="name:secret"):
        icefork.connect(server.uri, credential="only-a-secret")
    with pytest.raises(OAuthError, match="invalid_client: the name or the secret is wrong"):
        server.catalog("main", {"credential": "admin:wrong"})
    with pytest.raises(UnauthorizedError, match="needs a bearer token"):
        server.catalog("main", {"credential": None})


def test_the_package_signs_in_again_once_its_token_is_refused(server, tls):
    credential = server.principal("ada", "reader")
    lake = icefork.connect(server.uri, credential=credential, ca_cert=tls.authority, retry_for=timedelta(0))
    catalog = lake.catalog()

    for call in (lake.pin, catalog.list_namespaces):
        server.cli("principal", "bootstrap", "spare", "--new-signing-key", "--data-dir", str(server.data_dir))
        server.headers()  # A sign-in makes the server see that at once.
        assert call()
    server.api("POST", "/v1/principals/ada/rotate-secret")
    with pytest.raises(icefork.NotAuthorizedError, match="secret is wrong"):
        lake.pin()


def test_clients_carry_on_past_the_life_of_a_token(tmp_path, tls):
    with Server(tmp_path, "--token-lifetime", "3s", auth=True, tls=tls) as server:
        lake = icefork.connect(server.uri, credential=server.credential, ca_cert=tls.authority)
        own, stock = lake.catalog(), server.catalog()
        time.sleep(4)
        own.create_namespace("sales")
        assert stock.list_namespaces() == [("sales",)]
        assert lake.get_commit().message


def test_the_command_of_a_run_signs_in_as_its_parent(server):
    script = """
import icefork, pyarrow as pa
from pyiceberg.catalog import load_catalog
load_catalog().create_table("sales.stock", pa.schema([("id", pa.int64())]))
icefork.connect().catalog().create_table("sales.own", pa.schema([("id", pa.int64())]))
"""
    source = f"import sys; sys.path[:0] = {icefork.__path__[0].removesuffix('icefork')!r},\n{script}"
    server.cli("run", "--on", "main", "--", sys.executable, "-c", source)
    assert sorted(name for _, name in server.catalog().list_tables("sales")) == ["orders", "own", "stock"]


def test_the_printed_settings_sign_in_and_hold_no_secret(tmp_path, monkeypatch):
    with Server(tmp_path, auth=True) as server:
        numbers.create(server, "main", "sales.orders", 1)
        name, _, secret = server.credential.partition(":")
        printed = {engine: server.cli("connect", engine).stdout for engine in ("pyiceberg", "duckdb", "spark", "trino")}
        assert secret not in str(printed)

        monkeypatch.setenv("ICEFORK_CREDENTIAL", server.credential)
        defined = {}
        exec(printed["pyiceberg"], defined)
        assert defined["catalog"].list_tables("sales") == [("sales", "orders")]

        # A DuckDB that had attached another server under this name would at times list no schema.
        with duck_worker.start() as connection:
            statements = printed["duckdb"].partition("LOAD iceberg;")[2]
            connection.execute(statements.replace("<name>", name).replace("<secret>", secret))
            assert connection.sql("SELECT id FROM icefork.sales.orders").fetchall() == [(1,)]
