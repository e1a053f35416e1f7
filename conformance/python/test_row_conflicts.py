"""Row strategies, and conflicts that show their rows."""

import pyarrow as pa
import pytest

import icefork

PRICES = "sales.prices"


def prices(*rows):
    return pa.table({"id": [row[0] for row in rows], "price": [row[1] for row in rows]})


def read(lake):
    return lake.catalog().load_table(PRICES).scan().to_arrow().sort_by("id")


def test_a_conflict_shows_its_rows_and_the_arguments_that_go_on(lake):
    table = lake.catalog().create_table(PRICES, prices((0, "")).schema)
    table.append(prices((1, "a"), (2, "b")))
    lake.create_branch("etl")
    lake.catalog("etl").load_table(PRICES).overwrite(prices((1, "\x1b[2J"), (2, "B")))
    table.overwrite(prices((1, "A"), (2, "b"), (3, "c")))

    with pytest.raises(icefork.MergeConflictError, match='granularity="row"'):
        lake.merge("etl", into="main")
    lake.set_rules("main", icefork.Rules(merge_defaults=[icefork.MergeDefault("sales.*", granularity="row")]))
    with pytest.raises(icefork.MergeConflictError, match="key, with the columns") as keyless:
        lake.merge("etl", into="main")
    assert "rows=True" not in str(keyless.value)
    with pytest.raises(icefork.MergeConflictError) as refusal:
        lake.fast_forward("main", source="etl", key="id")

    (conflict,) = refusal.value.conflicts
    (row,) = conflict.rows
    assert (conflict.count, row.key, row.columns, row.target) == (1, {"id": 1}, ("price",), {"id": 1, "price": "A"})
    assert r"key {'id': 1}: base {'price': 'a'}, source {'price': '\x1b[2J'}" in str(refusal.value)
    assert """[icefork.Resolution('sales.prices', take="source", rows=True)]""" in str(refusal.value)
    lake.merge("etl", into="main", key=["id"], resolutions=[icefork.Resolution(PRICES, take="target", rows=True)])
    assert read(lake) == prices((1, "A"), (2, "B"), (3, "c"))


def test_a_run_publishes_with_its_key(lake):
    table = lake.catalog().create_table(PRICES, prices((0, "")).schema)
    run = lake.run("main", key="id")
    run.catalog.load_table(PRICES).append(prices((1, "a")))
    table.append(prices((1, "A")))

    with pytest.raises(icefork.MergeConflictError, match='on_conflict="union-all"'):
        run.commit(dry_run=True)
    run.commit(on_conflict="union-all")
    assert read(lake)["id"].to_pylist() == [1, 1]


@pytest.mark.parametrize("name", ["t[1]", 'it\'s "a" b', "*"])
@pytest.mark.parametrize("tried", [{"granularity": "partition"}, {"granularity": "row", "key": "id"}])
def test_each_suggested_argument_works_when_pasted(lake, name, tried):
    table = lake.catalog().create_table(("sales", name), prices((0, "")).schema)
    table.append(prices((1, "a"), (2, "b")))
    lake.create_branch("etl")
    lake.catalog("etl").load_table(("sales", name)).overwrite(prices((1, "x"), (2, "b")))
    table.overwrite(prices((1, "y"), (2, "b")) if "key" in tried else prices((1, "a"), (2, "y")))
    with pytest.raises(icefork.MergeConflictError) as refusal:
        lake.merge("etl", into="main", **tried)

    ways = str(refusal.value).partition("pass one of:\n")[2].splitlines()

    assert len(ways) == 2
    for way in ways:
        arguments = tried | {"key": "id"} | eval(f"dict({way}\n)", {"icefork": icefork})
        assert lake.merge("etl", into="main", dry_run=True, **arguments).status == "applied"


def test_a_revert_suggests_only_what_it_takes(lake):
    table = lake.catalog().create_table(PRICES, prices((0, "")).schema)
    table.append(prices((1, "a")))
    table.overwrite(prices((1, "b")))
    bad = lake.pin()
    table.overwrite(prices((1, "c")))
    with pytest.raises(icefork.MergeConflictError) as refusal:
        lake.revert("main", bad)

    (way,) = str(refusal.value).partition("pass one of:\n")[2].splitlines()

    lake.revert("main", bad, **eval(f"dict({way}\n)", {"icefork": icefork}))
    assert read(lake) == prices((1, "a"))
