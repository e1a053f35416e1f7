"""PyIceberg's REST catalog, with a default namespace and with requests that are repeated."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import requests
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.catalog.rest.auth import AuthManager
from pyiceberg.exceptions import RESTError
from pyiceberg.table import Table
from pyiceberg.typedef import Identifier

from icefork import _api, _names

Method = TypeVar("Method", bound=Callable[..., Any])


def open_catalog(api: _api.Api, ref: str, properties: Mapping[str, str]) -> RestCatalog:
    try:
        return _Catalog(api, ref, properties)
    except RESTError as error:
        # PyIceberg has no exception for an unknown warehouse.
        if isinstance(error.__cause__, requests.HTTPError) and error.__cause__.response is not None:
            _api.read(error.__cause__.response)
        raise


def _qualifying(method: Method, *, creates: bool = False) -> Method:
    """Wraps a method whose first argument names a table or view."""

    @functools.wraps(method)
    def call(self: "_Catalog", identifier: str | Identifier, *args: Any, **options: Any) -> Any:
        return method(self, self._qualify(identifier, creates=creates), *args, **options)

    return cast(Method, call)


class _SignedIn(AuthManager):
    """Gives PyIceberg the lake's own token, for remote signing too."""

    def __init__(self, api: _api.Api) -> None:
        self._api = api

    def auth_header(self) -> str | None:
        return self._api.authorization()


class _Catalog(RestCatalog):
    def __init__(self, api: _api.Api, ref: str, properties: Mapping[str, str]) -> None:
        self._api = api
        self._signed_in = api.tokens is not None and not properties.keys() & {"auth", "credential", "token"}
        settings: dict[str, Any] = {f"header.{name}": value for name, value in api.headers.items()}
        if self._signed_in:
            settings["auth"] = {"type": "custom", "impl": f"{__name__}.{_SignedIn.__name__}", "custom": {"api": api}}
        if api.ca_cert:
            settings["ssl"] = {"cabundle": api.ca_cert}
        super().__init__("icefork", **{**settings, **properties}, uri=api.uri, warehouse=ref)

    def _create_session(self) -> requests.Session:
        return self._api.adapt(super()._create_session(), signed_in=self._signed_in)

    def _qualify(self, identifier: str | Identifier, *, creates: bool = False) -> Identifier:
        parts, default = self.identifier_to_tuple(identifier), self._api.default_namespace
        # A new lake has no namespace, and whoever writes a bare name has none in mind.
        if creates and len(parts) == 1:
            for depth in range(1, len(default) + 1):
                if not self.namespace_exists(default[:depth]):
                    self.create_namespace_if_not_exists(default[:depth])
        return _names.qualify(parts, default)

    def rename_table(self, from_identifier: str | Identifier, to_identifier: str | Identifier) -> Table:
        renamed: Table = super().rename_table(
            self._qualify(from_identifier), self._qualify(to_identifier, creates=True)
        )
        return renamed

    create_table = _qualifying(RestCatalog.create_table, creates=True)
    create_table_transaction = _qualifying(RestCatalog.create_table_transaction, creates=True)
    register_table = _qualifying(RestCatalog.register_table, creates=True)
    load_table = _qualifying(RestCatalog.load_table)
    load_credentials = _qualifying(RestCatalog.load_credentials)
    plan_scan = _qualifying(RestCatalog.plan_scan)
    table_exists = _qualifying(RestCatalog.table_exists)
    drop_table = _qualifying(RestCatalog.drop_table)
    purge_table = _qualifying(RestCatalog.purge_table)

    create_view = _qualifying(RestCatalog.create_view, creates=True)
    register_view = _qualifying(RestCatalog.register_view, creates=True)
    load_view = _qualifying(RestCatalog.load_view)
    view_exists = _qualifying(RestCatalog.view_exists)
    drop_view = _qualifying(RestCatalog.drop_view)
