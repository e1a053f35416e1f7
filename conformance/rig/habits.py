"""Rewrites manifests and manifest lists into the shapes of writers that cannot run here."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import fastavro


@dataclass
class AvroFile:
    header: dict[str, str]
    schema: Any
    records: list[Any]

    @property
    def is_list(self) -> bool:
        return any(field["name"] == "manifest_path" for field in self.schema["fields"])

    @property
    def partition_fields(self) -> list[Any]:
        if self.is_list:
            return []
        return list(_field(_field(self.schema, "data_file")["type"], "partition")["type"]["fields"])


Habit = Callable[[AvroFile], None]


def adopt(habit: Habit, paths: Iterable[Path]) -> None:
    """Rewrites files in place, uncompressed. A server that has read them must be restarted."""
    files = {path: _read(path) for path in paths}
    # A list holds the lengths of its manifests, so lists go last.
    for path, file in sorted(files.items(), key=lambda item: item[1].is_list):
        for manifest in file.records if file.is_list else []:
            manifest["manifest_length"] = Path(manifest["manifest_path"].removeprefix("file://")).stat().st_size
        habit(file)
        with path.open("wb") as output:
            fastavro.writer(output, file.schema, file.records, metadata=file.header)


def _read(path: Path) -> AvroFile:
    with path.open("rb") as source:
        reader = fastavro.reader(source)
        header = {key: value for key, value in reader.metadata.items() if not key.startswith("avro.")}
        return AvroFile(header, json.loads(reader.metadata["avro.schema"]), list(reader))


def _field(record: Any, name: str) -> Any:
    return next(field for field in record["fields"] if field["name"] == name)


def _drop_fields(record: Any, *names: str) -> None:
    record["fields"] = [field for field in record["fields"] if field["name"] not in names]


def clickhouse(file: AvroFile) -> None:
    """As of 26.11: no `content` in the header, a format in mixed case, and dates as plain integers."""
    file.header.pop("content", None)
    if file.is_list:
        file.header = {"format-version": file.header["format-version"]}
        return
    for entry in file.records:
        entry["data_file"] |= {"file_format": "Parquet", "value_counts": None, "nan_value_counts": None}
    for field in file.partition_fields:
        if field["type"][1] == {"type": "int", "logicalType": "date"}:
            field["type"][1] = "int"
            for entry in file.records:
                partition = entry["data_file"]["partition"]
                day = partition[field["name"]]
                partition[field["name"]] = day and (day - date(1970, 1, 1)).days


def impala(file: AvroFile) -> None:
    """As in Impala's test tables: an empty header, the counts' former names, and no file sequence numbers."""
    file.header = {}
    _drop_fields(file.schema, "file_sequence_number")
    if not file.is_list:
        return
    for status in ("added", "existing", "deleted"):
        _field(file.schema, f"{status}_files_count")["name"] = f"{status}_data_files_count"
        for manifest in file.records:
            manifest[f"{status}_data_files_count"] = manifest[f"{status}_files_count"]


def bigquery(file: AvroFile) -> None:
    """An empty header, few fields in another order, and everything nullable. For unpartitioned appends."""
    file.header = {}
    if file.is_list:
        _drop_fields(file.schema, "partitions", "key_metadata")
    else:
        _drop_fields(file.schema, "snapshot_id", "sequence_number", "file_sequence_number")
        unknown = ["column_sizes", "nan_value_counts", "key_metadata", "split_offsets", "equality_ids", "sort_order_id"]
        _drop_fields(_field(file.schema, "data_file")["type"], *unknown)
        for entry in file.records:
            entry["data_file"]["partition"] = None
    file.schema["fields"].sort(key=lambda field: field["name"])
    _loosen(file.schema)


def _loosen(type: Any) -> Any:
    """Returns a type as nullable, having made all fields and items inside it so."""
    if isinstance(type, list):
        return _loosen(type[1])
    if isinstance(type, dict):
        for field in type.get("fields", []):
            field["type"] = _loosen(field["type"])
        if "items" in type:
            type["items"] = _loosen(type["items"])
    return ["null", type]


def partition_as(type: Any, convert: Callable[[Any], Any] = lambda value: value) -> Habit:
    """Returns the habit of writing every partition value as one Avro type."""

    def habit(file: AvroFile) -> None:
        for field in file.partition_fields:
            field["type"] = ["null", type]
            for entry in file.records:
                partition = entry["data_file"]["partition"]
                value = partition[field["name"]]
                partition[field["name"]] = None if value is None else convert(value)

    return habit
