"""Row diffs of what Spark and the Java library wrote."""

from jvm import tables
from jvm.tables import MERGE_ON_READ, SEED, compact, insert


def test_deletion_vectors_equality_deletes_and_their_compaction(server, main, fork):
    def changes(start):
        answer = server.api("GET", f"/v1/diff/rows?from={start}&to={dev.ref}&table=db.t&key=id")
        pairs = [[tuple(row.get(side, {}).values()) for side in ("before", "after")] for row in answer["rows"]]
        return sorted(pairs)

    tables.create(main, 3, MERGE_ON_READ)
    insert(main, *SEED)
    dev = fork()
    dev.sql("DELETE FROM db.t WHERE id = 1")
    dev.sql("UPDATE db.t SET v = 'new', p = 'c' WHERE id = 2")
    dev.upsert(3, "b", "upserted")
    assert ("PUFFIN",) in dev.sql("SELECT file_format FROM db.t.delete_files")
    expected = [
        [(1, "a", "old"), ()],
        [(2, "a", "old"), (2, "c", "new")],
        [(3, "b", "old"), (3, "b", "upserted")],
    ]
    assert changes("main") == expected

    server.api("POST", "/v1/tags", {"name": "loose", "from": dev.ref})
    assert compact(dev) > 0
    assert changes("loose") == []
    assert changes("main") == expected
