"""A table's columns, and the form in which Spark compares their values.

Spark cannot compare maps, and takes -0.0 for 0.0. So a value is encoded: a map as its entries in order, and a
floating-point number as its text. Fields are named by position, which keeps users' names out of expressions.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import Column
from pyspark.sql import functions as F

from icefork._errors import IceforkError

FLOATS = ("float", "double")

_SPARK_TYPES = {
    **{name: name for name in ("boolean", "int", "long", "float", "double", "date", "string", "binary")},
    "timestamp": "timestamp_ntz",
    "timestamptz": "timestamp",
    "uuid": "string",
    "fixed": "binary",
}


@dataclass(frozen=True)
class Field:
    """A column, or a part of one. `fields` are those of a struct, the element of a list, or a map's key and value."""

    id: int
    name: str
    type: str
    fields: tuple[Field, ...] = ()
    # The value in files that lack the field, in Iceberg's JSON form.
    default: Any = None

    def walk(self) -> Iterator[Field]:
        for field in self.fields:
            yield field
            yield from field.walk()

    def paths(self) -> dict[str, Path]:
        """Returns, by dotted name, the fields that have one value in each row."""
        paths: dict[str, Path] = {}
        for index, field in enumerate(self.fields if self.type == "struct" else ()):
            paths.setdefault(field.name, Path((index,), field))
            for name, inner in field.paths().items():
                paths.setdefault(f"{field.name}.{name}", Path((index, *inner.indexes), inner.field))
        return paths

    def describe(self) -> dict[str, Any]:
        """Returns the field as the API's RowColumn."""
        parts = {"fields": [field.describe() for field in self.fields]} if self.fields else {}
        return {"name": self.name, "type": self.type, **parts}

    def columns(self) -> list[Path]:
        return [Path((index,), field) for index, field in enumerate(self.fields)]


@dataclass(frozen=True)
class Path:
    """Where a field is in an encoded row."""

    indexes: tuple[int, ...]
    field: Field

    def of(self, row: Column) -> Column:
        for index in self.indexes:
            row = row[f"_{index}"]
        return row


def parse(kind: Any, id: int = 0, name: str = "", default: Any = None) -> Field:
    """Reads a type or a schema of Iceberg's metadata."""
    if isinstance(kind, str):
        return Field(id, name, kind.replace(" ", ""), default=default)
    if kind["type"] == "struct":
        fields = [parse(f["type"], f["id"], f["name"], f.get("initial-default")) for f in kind["fields"]]
    else:
        parts = ("element",) if kind["type"] == "list" else ("key", "value")
        fields = [parse(kind[part], kind[f"{part}-id"], part) for part in parts]
    return Field(id, name, kind["type"], tuple(fields))


def spark_type(field: Field) -> str:
    """Returns the type of a field without parts."""
    if field.type.startswith("decimal("):
        return field.type
    if name := _SPARK_TYPES.get(field.type.partition("[")[0]):
        return name
    raise IceforkError(f"Spark cannot compare the column {field.name!r}, of type {field.type}")


def literal(value: Any, field: Field) -> Column:
    """Returns a value that is in Iceberg's JSON form."""
    text = str(value)
    if spark_type(field) == "binary":
        return F.unhex(F.lit(text))
    if field.type == "timestamptz" and not set(text[len("2025-05-19") :]) & set("Z+-"):
        # Spark would take the session's zone.
        text += "Z" if ":" in text else "T00:00:00Z"
    return F.lit(text.lower() if field.type == "uuid" else text).cast(spark_type(field))


def pack(values: Iterable[Column]) -> Column:
    """Returns an encoded struct."""
    return F.struct(*(value.alias(f"_{index}") for index, value in enumerate(values)))


def encode_row(stored: Field, wanted: Field) -> Column:
    """Returns a row of a table whose columns are `stored`, with the columns `wanted`. Fields match by id."""
    return _encode_fields([F.col(quote(field.name)) for field in stored.fields], stored, wanted)


def _encode_fields(values: Sequence[Column], stored: Field, wanted: Field) -> Column:
    found = {field.id: (value, field) for value, field in zip(values, stored.fields, strict=True)}
    return pack(_encode(*found[field.id], field) if field.id in found else _initial(field) for field in wanted.fields)


def _encode(value: Column, stored: Field, wanted: Field) -> Column:
    match wanted.type:
        case "struct":
            return F.when(value.isNotNull(), _encode_fields([value[f.name] for f in stored.fields], stored, wanted))
        case "list":
            return F.transform(value, lambda item: _encode(item, stored.fields[0], wanted.fields[0]))
        case "map":
            entries = F.map_entries(value)
            return F.sort_array(F.transform(entries, lambda e: _encode_fields([e["key"], e["value"]], stored, wanted)))
    value = value.cast(spark_type(wanted))
    return value.cast("string") if wanted.type in FLOATS else value


def _initial(field: Field) -> Column:
    if field.default is None:
        return F.lit(None).cast(_encoded_type(field))
    return _encode(literal(field.default, field), field, field)


def _encoded_type(field: Field) -> str:
    if not field.fields:
        return "string" if field.type in FLOATS else spark_type(field)
    if field.type == "list":
        return f"array<{_encoded_type(field.fields[0])}>"
    struct = f"struct<{','.join(f'_{index}:{_encoded_type(part)}' for index, part in enumerate(field.fields))}>"
    return f"array<{struct}>" if field.type == "map" else struct


def decode(value: Column, field: Field, *, uuid_bytes: bool = False) -> Column:
    """Returns an encoded value as a table holds it. Spark writes a UUID from text, and Arrow takes its bytes."""

    def parts(struct: Column) -> Column:
        return F.struct(*(decode(p.of(struct), p.field, uuid_bytes=uuid_bytes).alias(p.field.name) for p in paths))

    paths = field.columns()
    match field.type:
        case "struct":
            return F.when(value.isNotNull(), parts(value))
        case "list":
            return F.transform(value, lambda item: decode(item, field.fields[0], uuid_bytes=uuid_bytes))
        case "map":
            return F.map_from_entries(F.transform(value, parts))
        case "uuid" if uuid_bytes:
            return F.unhex(F.translate(value, "-", ""))
    return value.cast(field.type) if field.type in FLOATS else value


def to_json(value: Any, field: Field) -> Any:
    """Returns an encoded value, which came through Arrow, as the server shows it."""
    if value is None:
        return None
    match field.type:
        case "struct":
            return {part.name: to_json(value[f"_{index}"], part) for index, part in enumerate(field.fields)}
        case "list":
            return [to_json(item, field.fields[0]) for item in value]
        case "map":
            return {f"{p.name}s": [to_json(entry[f"_{i}"], p) for entry in value] for i, p in enumerate(field.fields)}
        case "float" | "double":
            return value if value in ("NaN", "Infinity", "-Infinity") else float(value)
        case "date":
            return value.isoformat()
        case "timestamp" | "timestamptz":
            return value.isoformat(timespec="microseconds")
    if field.type.startswith("decimal("):
        return format(value, "f")
    return value.hex().upper() if isinstance(value, bytes) else value


def widen(wanted: Field, stored: Field) -> Field:
    """Returns `wanted` with the wider type wherever the two differ."""
    if _promotes(stored.type, wanted.type):
        found = {field.id: field for field in stored.fields}
        return replace(wanted, fields=tuple(widen(field, found.get(field.id, field)) for field in wanted.fields))
    if _promotes(wanted.type, stored.type):
        return replace(wanted, type=stored.type)
    raise IceforkError(f"Spark cannot compare the column {wanted.name!r} as both {stored.type} and {wanted.type}")


def _promotes(old: str, new: str) -> bool:
    if old.startswith("decimal(") and new.startswith("decimal("):
        (old_digits, old_scale), (new_digits, new_scale) = (t.removeprefix("decimal(").split(",") for t in (old, new))
        return old_scale == new_scale and int(old_digits) <= int(new_digits)
    return old == new or (old, new) in {("int", "long"), ("float", "double"), ("date", "timestamp")}


def match_by_name(stored: Field, wanted: Field) -> Field:
    """Gives the columns of one table the ids that their names have in another."""
    named = {field.name: field for field in wanted.fields}
    absent = Field(-1, "", "")
    fields = tuple(match_by_name(field, named.get(field.name, absent)) for field in stored.fields)
    return replace(stored, id=wanted.id, fields=fields)


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
