"""PyIceberg, DuckDB, Java and Spark behind the same few calls, on the table of a Layout at any ref."""

import json
from collections.abc import Iterable
from datetime import time
from typing import Any
from uuid import UUID

import pyarrow as pa
from pyiceberg.expressions import EqualTo, IsNull, Reference
from pyiceberg.table import Table

from jvm.layouts import Column, Layout, Value
from jvm.spark import SparkCatalog
from rig.duck_process import DuckProcess
from rig.server import Server

# Each row's id, and its values as one engine spells them.
Rows = list[tuple[int, str]]


def _is_bytes(column: Column) -> bool:
    return column.type.startswith(("binary", "fixed"))


def _spelled(rows: Iterable[tuple[Any, ...]]) -> Rows:
    return sorted((row[0], repr(row[1:])) for row in rows)


class PyIceberg:
    name = "pyiceberg"

    def __init__(self, server: Server, layout: Layout) -> None:
        self._catalog = server.catalog()
        self._layout = layout

    def table(self, ref: str) -> Table:
        table: Table = self._catalog.load_table((f"db@{ref}", "t"))
        return table

    def append(self, ref: str, *ids: int) -> None:
        table = self.table(ref)
        schema = table.schema().as_arrow()
        arrays = {"id": pa.array(ids, pa.int64())}
        for column in self._layout.columns:
            type = schema.field(column.path[0]).type
            values = pa.array([self._plain(column, self._layout.value(id, column)) for id in ids])
            if column.parent:
                arrays[column.parent] = pa.StructArray.from_arrays([values.cast(type[0].type)], [column.name])
            else:
                # PyIceberg cannot partition by Arrow's UUID type, but takes the bare bytes.
                arrays[column.name] = values.cast(getattr(type, "storage_type", type))
        table.append(pa.table(arrays))

    def delete(self, ref: str, id: int) -> None:
        self.table(ref).delete(f"id = {id}")

    def rows(self, ref: str) -> Rows:
        return _spelled(tuple(row.values()) for row in self.table(ref).scan().to_arrow().to_pylist())

    def find(self, ref: str, column: Column, value: Value) -> list[int]:
        term = Reference(column.dotted)
        condition = IsNull(term=term) if value is None else EqualTo(term=term, value=self._plain(column, value))
        return sorted(self.table(ref).scan(condition, ("id",)).to_arrow()["id"].to_pylist())

    @staticmethod
    def _plain(column: Column, value: Value) -> Any:
        if not isinstance(value, str):
            return value
        if column.type == "uuid":
            return UUID(value).bytes
        if column.type == "time":
            return time.fromisoformat(value)
        return bytes.fromhex(value) if _is_bytes(column) else value


class DuckDB:
    name = "duckdb"

    def __init__(self, process: DuckProcess, layout: Layout) -> None:
        self._process = process
        self._layout = layout

    def append(self, ref: str, *ids: int) -> None:
        rows = ([str(id), *(self._cell(id, column) for column in self._layout.columns)] for id in ids)
        values = ", ".join(f"({', '.join(row)})" for row in rows)
        self._process.sql(f'INSERT INTO icefork."db@{ref}".t VALUES {values}')

    def delete(self, ref: str, id: int) -> None:
        self._process.sql(f'DELETE FROM icefork."db@{ref}".t WHERE id = {id}')

    def rows(self, ref: str) -> Rows:
        return _spelled(self._select(ref, "id, t::VARCHAR", "true"))

    def find(self, ref: str, column: Column, value: Value) -> list[int]:
        name = ".".join(f'"{part}"' for part in column.path)
        condition = f"{name} IS NULL" if value is None else f"{name} = {self._literal(column, value)}"
        return sorted(id for (id,) in self._select(ref, "id", condition))

    def _select(self, ref: str, columns: str, condition: str) -> list[Any]:
        return self._process.sql(f'SELECT {columns} FROM icefork."db@{ref}".t WHERE {condition}')

    def _cell(self, id: int, column: Column) -> str:
        literal = self._literal(column, self._layout.value(id, column))
        return f"{{'{column.name}': {literal}}}" if column.parent else literal

    @staticmethod
    def _literal(column: Column, value: Value) -> str:
        if value is None:
            return "NULL"
        return f"unhex('{value}')" if _is_bytes(column) else f"'{value}'"


class Spark:
    name = "spark"

    def __init__(self, catalog: SparkCatalog) -> None:
        self._catalog = catalog

    def rows(self, ref: str) -> Rows:
        return _spelled(self._catalog.sql(f"SELECT id, to_json(struct(*)) FROM `db@{ref}`.t"))

    def find(self, ref: str, column: Column, value: Value) -> list[int]:
        name = ".".join(f"`{part}`" for part in column.path)
        literal = f"X'{value}'" if _is_bytes(column) else f"CAST('{value}' AS {self._type(column)})"
        condition = f"{name} IS NULL" if value is None else f"{name} = {literal}"
        return sorted(id for (id,) in self._catalog.sql(f"SELECT id FROM `db@{ref}`.t WHERE {condition}"))

    @staticmethod
    def _type(column: Column) -> str:
        return {"timestamp": "timestamp_ntz", "timestamptz": "timestamp", "uuid": "string"}.get(
            column.type, column.type
        )


class Java:
    """The Java library, in Spark's JVM. It writes a file for each row."""

    name = "java"

    def __init__(self, catalog: SparkCatalog, layout: Layout) -> None:
        self._catalog = catalog
        self._layout = layout
        self._library = catalog.jvm.Rows

    def table(self, ref: str) -> Any:
        return self._catalog.java_table(f"`db@{ref}`.t")

    def append(self, ref: str, *ids: int) -> None:
        self._library.append(self.table(ref), "\n".join(map(self._json, ids)))

    def delete(self, ref: str, id: int) -> None:
        self._library.delete(self.table(ref), id)

    def rows(self, ref: str) -> Rows:
        lines = (line.split(" ", 1) for line in self._library.read(self.table(ref)).splitlines())
        return sorted((int(id), values) for id, values in lines)

    def files(self, table: Any, column: Column | None = None, value: Value = None) -> dict[str, str]:
        """Returns the files that a scan for a value plans, each with its partition, a tab, and its statistics."""
        lines = self._library.plan(table, column and column.dotted, json.dumps(value)).splitlines()
        files = dict(line.split(".parquet ", 1) for line in lines)
        assert len(files) == len(lines), "a file is live twice"
        return files

    def _json(self, id: int) -> str:
        row: dict[int, Any] = {1: id}
        for column in self._layout.columns:
            value = self._layout.value(id, column)
            *parent, own = self._layout.field_ids[column]
            row |= {parent[0]: {own: value}} if parent else {own: value}
        return json.dumps(row)
