"""Generated tables: partition columns of any type, transform and name, and seeded values for them."""

import os
import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count
from typing import Any
from uuid import UUID

from rig.server import Server

SEED = int(os.environ.get("ICEFORK_MATRIX_SEED") or 1)

# A value in Iceberg's JSON form.
Value = bool | int | float | str | None

# Each table has this many partitions. A row's id, modulo this, says which one holds the row.
PARTITIONS = 5

_TIMES = ["timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns"]
_HASHABLE = ["int", "long", "decimal(9,2)", "date", "time", *_TIMES, "string", "uuid", "fixed[3]", "binary"]
SOURCE_TYPES = {
    "identity": [*_HASHABLE, "boolean", "float", "double", "decimal(10,0)", "decimal(38,10)"],
    "bucket[7]": _HASHABLE,
    "truncate[3]": ["int", "long", "decimal(18,4)", "string", "binary"],
    "year": ["date", *_TIMES],
    "month": ["date", *_TIMES],
    "day": ["date", *_TIMES],
    "hour": _TIMES,
    "void": ["string", "date"],
}

# The values that encodings get wrong most often: signs, lengths, and what lies before 1970.
_EDGES: dict[str, list[Value]] = {
    "boolean": [False],
    "int": [-1, 0, 2**31 - 1],
    "long": [-1, 2**53 + 1, 2**63 - 1],
    "float": [-1.5, 0.0],
    "double": [-1.5, 1e300],
    "decimal(9,2)": ["-1.28", "1.28", "0.00", "9999999.99"],
    "decimal(10,0)": ["-129", "128", "-9999999999"],
    "decimal(12,4)": ["-0.0001", "3.2768"],
    "decimal(18,4)": ["-0.0001", "3.2768"],
    "decimal(38,10)": ["-0.0000010000", "9" * 28 + "." + "9" * 10],
    "date": ["1969-12-31", "1970-01-01"],
    "time": ["00:00:00", "23:59:59.999999"],
    "timestamp": ["1969-12-31T23:59:59.999999"],
    "timestamptz": ["1969-12-31T23:59:59.999999+00:00"],
    "timestamp_ns": ["1969-12-31T23:59:59.999999999"],
    "timestamptz_ns": ["1969-12-31T23:59:59.999999999+00:00"],
    "string": ["", "null", "São Paulo/a=b", "🧊🧊🧊🧊"],
    "uuid": [str(UUID(int=1)), str(UUID(int=2**128 - 1))],
    "fixed[3]": ["000000", "FF00FE"],
    "binary": ["00", "FF00FE80"],
}


@dataclass(frozen=True)
class Column:
    """The source of one partition field. With a parent, it is the only field of that struct."""

    name: str
    type: str = "string"
    transform: str = "identity"
    parent: str = ""

    @property
    def path(self) -> list[str]:
        return [self.parent, self.name] if self.parent else [self.name]

    @property
    def dotted(self) -> str:
        return ".".join(self.path)

    @property
    def partition_name(self) -> str:
        return self.dotted if self.transform == "identity" else f"{self.dotted}_part"


def every_type_and_transform() -> list[Column]:
    return [
        Column("_".join(map(_identifier, (transform, type))), type, transform)
        for transform, types in SOURCE_TYPES.items()
        for type in types
    ]


def _identifier(text: str) -> str:
    return "".join(letter if letter.isalnum() else "_" for letter in text).strip("_")


class Layout:
    """The table db.t: an id, and columns that it is partitioned by."""

    def __init__(self, columns: list[Column], partitioned: bool = True) -> None:
        self.columns = columns
        self._partitioned = partitioned
        self.random = random.Random(f"{SEED} {columns}")
        self._values = {column: self._draw_column(column.type) for column in columns}
        # The ids along each column's path. A new table numbers its nested fields last.
        nested = count(len(columns) + 2)
        self.field_ids = {column: [id, next(nested)] if column.parent else [id] for id, column in enumerate(columns, 2)}

    def value(self, id: int, column: Column) -> Value:
        return self._values[column][id % PARTITIONS]

    def create(self, server: Server, version: int = 2, properties: dict[str, str] | None = None) -> None:
        """Creates the table on main."""
        fields: list[Any] = [{"id": 1, "name": "id", "type": "long", "required": False}]
        spec = []
        for column, ids in self.field_ids.items():
            field = {"id": ids[-1], "name": column.name, "type": column.type, "required": False}
            if column.parent:
                field = field | {"id": ids[0], "name": column.parent, "type": {"type": "struct", "fields": [field]}}
            fields.append(field)
            spec.append({"source-id": ids[-1], "name": column.partition_name, "transform": column.transform})
        request = {
            "name": "t",
            "schema": {"type": "struct", "fields": fields},
            "partition-spec": {"fields": spec if self._partitioned else []},
            "properties": {"format-version": str(version), **(properties or {})},
        }
        server.api("POST", "/v1/namespaces/db/tables", request)

    def _draw_column(self, type: str) -> list[Value]:
        """The first partition has an edge value, the second no value, and the others values of their own."""
        return [self.random.choice(_EDGES[type]), None, *(self._draw(type) for _ in range(PARTITIONS - 2))]

    def _draw(self, type: str) -> Value:
        number = self.random.randint(-(10**9) + 9, 10**9 - 9)
        moment = datetime(1990, 1, 1) + timedelta(seconds=number, microseconds=self.random.randrange(1, 10**6))
        nanos = f"{moment.isoformat()}{self.random.randrange(1, 1000):03}"
        values: dict[str, Value] = {
            "boolean": True,
            "int": number,
            "long": number * 10**9 + 1,
            "float": number % 4096 / 8,
            "double": number / 7,
            "decimal(9,2)": f"{Decimal(number).scaleb(-2):f}",
            "decimal(10,0)": str(number),
            "decimal(12,4)": f"{Decimal(number).scaleb(-4):f}",
            "decimal(18,4)": f"{Decimal(number * 999).scaleb(-4):f}",
            "decimal(38,10)": f"{Decimal(number**3).scaleb(-10):f}",
            "date": moment.date().isoformat(),
            "time": moment.time().isoformat(),
            "timestamp": moment.isoformat(),
            "timestamptz": f"{moment.isoformat()}+00:00",
            "timestamp_ns": nanos,
            "timestamptz_ns": f"{nanos}+00:00",
            "string": "".join(self.random.choices("abcxyz ñß+%.", k=9)),
            "uuid": str(UUID(int=self.random.getrandbits(128))),
            "fixed[3]": self.random.randbytes(3).hex().upper(),
            "binary": self.random.randbytes(5).hex().upper(),
        }
        return values[type]
