"""What must hold of db.t after any merge, beyond its rows. A plain scan passes several wrong merges."""

from collections import Counter
from itertools import pairwise

from jvm.lake import Lake
from jvm.spark import SparkCatalog
from jvm.tables import DATA, EQUALITY_DELETES, POSITION_DELETES


def audit(lake: Lake, spark: SparkCatalog) -> None:
    metadata, snapshots = lake.metadata(spark.ref), lake.snapshots(spark.ref)
    current = snapshots[-1]
    numbers = [snapshot["sequence-number"] for snapshot in snapshots]
    assert all(older < newer for older, newer in pairwise(numbers)), f"sequence numbers do not rise: {numbers}"
    assert numbers[-1] <= metadata["last-sequence-number"]

    files = spark.sql(
        "SELECT data_file.content, data_file.record_count, sequence_number, file_sequence_number, "
        "data_file.file_path, data_file.content_offset, data_file.referenced_data_file "
        "FROM db.t.entries WHERE status < 2"
    )
    records: Counter[int] = Counter()
    for content, count, data_number, file_number, *_ in files:
        assert data_number <= file_number <= numbers[-1]
        records[content] += count
    assert len({(path, offset) for *_, path, offset, _ in files}) == len(files), "a file is live twice"
    with_vector = [target for *_, offset, target in files if offset is not None]
    assert len(set(with_vector)) == len(with_vector), "a data file has two deletion vectors"

    data_files = sum(content == DATA for content, *_ in files)
    totals = {
        "total-data-files": data_files,
        "total-delete-files": len(files) - data_files,
        "total-records": records[DATA],
        "total-position-deletes": records[POSITION_DELETES],
        "total-equality-deletes": records[EQUALITY_DELETES],
    }
    assert {key: int(current["summary"][key]) for key in totals} == totals

    if metadata["format-version"] >= 3 and "first-row-id" in current:
        lineage = spark.sql("SELECT _row_id, _last_updated_sequence_number, id FROM db.t")
        assert len({row_id for row_id, *_ in lineage}) == len(lineage), f"row ids repeat: {sorted(lineage)}"
        for row_id, updated, _ in lineage:
            assert row_id < metadata["next-row-id"], "the next write would reuse a row id"
            assert updated <= numbers[-1], "a row was last updated in the future"
