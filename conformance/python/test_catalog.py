"""`lake.catalog` is PyIceberg's own catalog, in which a bare name is in the default namespace."""

import inspect
import pickle

import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import ForbiddenError, NoSuchTableError

import icefork
from rig import numbers
from rig.server import Server


@pytest.mark.parametrize("namespace", ["default", "org.team"])
def test_bare_names_are_in_the_default_namespace_everywhere(tmp_path, namespace):
    with Server(tmp_path, "--default-namespace", namespace) as server:
        lake = icefork.connect(server.uri)
        catalog = lake.catalog()
        assert not catalog.table_exists("draft")
        assert catalog.list_namespaces() == []

        catalog.create_table(identifier="draft", schema=numbers.SCHEMA).append(numbers.rows(1))
        catalog.rename_table("draft", ("orders",)).append(numbers.rows(2))
        with catalog.create_table_transaction("staged", numbers.SCHEMA) as transaction:
            transaction.append(numbers.rows(3))
        assert numbers.read(server, "main", f"{namespace}.orders") == [1, 2]
        assert numbers.read(server, "main", f"{namespace}.staged") == [3]

        catalog.drop_table("orders")
        with pytest.raises(NoSuchTableError):
            catalog.load_table("orders")
        assert next(lake.log(table="orders")) == lake.get_commit()
        assert lake.restore_table("main", "orders", source="main^1").changes[0].identifier == f"{namespace}.orders"
        lake.set_rules("main", icefork.Rules(contracts=[icefork.Contract("orders")]))
        assert lake.get_rules("main").contracts[0].table == f"{namespace}.orders"


def test_every_method_of_pyiceberg_that_takes_a_name_is_covered(server):
    catalog = icefork.connect(server.uri).catalog()
    assert isinstance(catalog, RestCatalog)

    methods = inspect.getmembers(RestCatalog, inspect.isfunction)
    naming = {name for name, method in methods if {"self", "identifier"} <= inspect.signature(method).parameters.keys()}
    inherited = {name for name in naming if not name.startswith("_")} - vars(type(catalog)).keys()
    # This one calls create_table and load_table.
    assert inherited == {"create_table_if_not_exists"}


def test_a_catalog_at_a_tag_reads_and_does_not_write(lake):
    lake.create_tag("v1")
    orders = lake.catalog("v1").load_table("sales.orders")
    assert orders.scan().to_arrow() == numbers.rows(1)
    with pytest.raises(ForbiddenError):
        orders.append(numbers.rows(2))


def test_an_unknown_ref_is_not_found(lake):
    with pytest.raises(icefork.NotFoundError, match="nowhere"):
        lake.catalog("nowhere")


def test_properties_reach_pyiceberg(lake):
    lake.catalog("main", **{"header.X-Icefork-Message": "Add marts"}).create_namespace("marts")
    assert lake.get_commit().message == "Add marts"


def test_a_table_can_be_sent_to_another_process(lake, ids):
    pickle.loads(pickle.dumps(lake.catalog().load_table("sales.orders"))).append(numbers.rows(2))
    assert ids() == ([1, 2], [10])
