"""Longer histories of two branches, each merge checked against a model of the rows."""

import os
import random

import pytest

from jvm import tables
from jvm.history import History
from jvm.lake import Refused
from jvm.tables import COPY_ON_WRITE, FLAVOURS

V2_COW, V2_MOR, V3_COW, V3_MOR = FLAVOURS

# Every script starts from rows in a, b and c, on both branches. A merge must succeed unless it ends in "?".
# Then the design lets it refuse, which ends the script.
SCRIPTS = {
    "unions both ways": (
        [V2_COW, V3_COW],
        "dev insert a; main insert a; main merge; dev insert a; main insert b; main merge; dev merge; "
        "dev insert a; main compact; main merge; main insert a; dev compact; dev merge",
    ),
    "unions between fast-forwards": (
        [V3_COW],
        "dev insert a; main insert a; dev fast_forward; dev insert a; main compact; dev fast_forward; "
        "dev compact; main insert a; main merge; dev insert b; dev fast_forward; main merge",
    ),
    "manifests rewritten on both sides": (
        [V2_MOR, V3_MOR],
        "dev insert a; dev delete c; dev rewrite_manifests; main insert b; main rewrite_manifests; main merge; "
        "main rewrite_manifests; dev insert a; dev fast_forward",
    ),
    "deletes from rows that an earlier merge brought": (
        FLAVOURS,
        "dev insert a; main insert b; main insert b; main merge; dev delete a; main insert b; main merge",
    ),
    "updates of rows that an earlier merge gave new ids": (
        [V3_COW, V3_MOR],
        "dev insert a; main insert b; main merge; dev update a; main insert b; main merge?",
    ),
    "compaction of rows that an earlier merge gave new ids": (
        [V3_COW],
        "dev insert a; main insert b; main merge; dev compact; dev insert c; main insert b; main merge; dev merge",
    ),
    "equality deletes of rows that an earlier merge renumbered": (
        [V2_COW],
        "dev insert a; main insert b; main insert b; main insert b; main merge; dev upsert a; main insert b; "
        "main merge; dev equality_delete a; main merge; dev merge; main upsert a; dev insert c; dev merge",
    ),
    "compaction of equality deletes that an earlier merge renumbered": (
        [V2_COW],
        "dev upsert a; main insert b; main insert b; main insert b; main merge; dev compact a; dev upsert a; "
        "main insert b; main merge?; dev merge?",
    ),
    "updates of rows added on the branch": (
        FLAVOURS,
        "dev insert a; dev update a; main insert b; main merge?; dev fast_forward?",
    ),
    "the target compacts what the source deletes from": (
        [V2_COW, V2_MOR, V3_MOR],
        "dev delete a; main insert b; main compact; main merge?; dev merge?",
    ),
    "the source compacts what the target deletes from": (
        [V2_COW, V2_MOR, V3_MOR],
        "dev compact; dev insert b; main delete a; main merge?; dev fast_forward?",
    ),
    "equality deletes against compaction": (
        [V2_COW, V3_COW],
        "main upsert a; dev fork; dev equality_delete a; dev compact b; main compact a; main upsert b; main merge?; "
        "dev merge?",
    ),
    "deletes, then compaction, on one side": (
        [V2_MOR, V3_MOR],
        "main delete a; dev fork; dev delete a; dev compact a; main delete b; main merge; dev delete a; main merge?",
    ),
    "the source rewrites delete files": (
        [V2_MOR, V3_MOR],
        "main delete a; main delete b; dev fork; dev delete a; dev rewrite_deletes; main delete b; main merge?; "
        "dev merge?",
    ),
    "the target rewrites delete files": (
        [V2_MOR, V3_MOR],
        "main delete a; dev fork; dev delete a; main rewrite_deletes; main insert b; main merge?; dev fast_forward?",
    ),
    "a union while old deletes are rewritten and applied": (
        [V2_MOR, V3_MOR],
        "main delete a; dev fork; dev insert a; dev rewrite_deletes; main insert a; main compact; main merge; "
        "dev insert a; dev compact; dev fast_forward?",
    ),
    "deletes fast-forwarded again and again": (
        [V2_MOR, V3_MOR],
        "dev delete a; main delete b; dev fast_forward; dev delete a; main update b; dev fast_forward; "
        "main insert c; main merge",
    ),
    "overwrites in different partitions": (
        [V2_MOR, V3_COW],
        "main delete a; dev fork; dev overwrite a; dev clear c; main overwrite b; main merge; dev merge",
    ),
    "the source evolves the spec": (
        [V2_MOR, V3_COW],
        "dev add_field bucket(2,id); dev insert a; main insert a; main merge; dev delete a; main delete b; "
        "main merge?; dev merge?",
    ),
    "the target drops the spec and compacts across partitions": (
        [V2_MOR],
        "main drop_field p; main compact; dev insert a; main merge; dev delete b; main merge?",
    ),
    "the source upgrades to v3": (
        [V2_COW],
        "dev upgrade; dev insert a; main insert a; main merge; dev insert b; main insert b; dev merge; main merge",
    ),
    "the target upgrades to v3": (
        [V2_COW],
        "main upgrade; main insert a; dev insert a; dev delete b; main merge; dev fast_forward",
    ),
}

# ICEFORK_TEST_SEEDS=100:200 plays those seeds instead.
SEEDS = range(*map(int, os.environ.get("ICEFORK_TEST_SEEDS", "0:4").split(":")))


@pytest.fixture
def begin(lake, main, fork):
    def create(version, mode):
        tables.create(main, version, mode)
        history = History(lake, main, fork())
        history.play("main insert abc")
        history.play("dev fork")
        return history

    return create


@pytest.mark.parametrize(
    ("version", "mode", "script"),
    [
        pytest.param(version, mode, script, id=f"{name}, v{version} {mode}")
        for name, (flavours, script) in SCRIPTS.items()
        for version, mode in flavours
    ],
)
def test_script(begin, version, mode, script):
    history = begin(version, mode)
    for step in script.split("; "):
        print(step)
        try:
            history.play(step.removesuffix("?"))
        except Refused as refusal:
            print(refusal)
            if not step.endswith("?"):
                raise
            break
    history.check_rows()


def random_write(rng, mode):
    """Each branch changes its own partition and both append to a third, so that most merges can succeed."""
    branch, own = rng.choice([("main", "a"), ("dev", "b")])
    if rng.random() < 0.1:
        own = rng.choice("abc")
    steps = [f"insert {own}", f"insert {own}c", f"delete {own}", f"update {own}", f"compact {own}"] * 2
    steps += [f"upsert {own}", f"equality_delete {own}", f"overwrite {own}", "compact", "rewrite_manifests"]
    if mode != COPY_ON_WRITE:
        steps.append("rewrite_deletes")
    return f"{branch} {rng.choice(steps)}"


@pytest.mark.parametrize("seed", SEEDS)
def test_random_history(begin, seed):
    rng = random.Random(seed)
    version, mode = FLAVOURS[seed % len(FLAVOURS)]
    history = begin(version, mode)
    merged = 0
    for _ in range(6):
        steps = [random_write(rng, mode) for _ in range(rng.randint(2, 4))]
        for step in [*steps, rng.choice(["main merge", "main merge", "dev merge", "dev fast_forward"])]:
            print(step)
            try:
                history.play(step)
                merged += step not in steps
            except Refused as refusal:
                print(refusal)
                history.check_rows()
                history.play("dev fork")
    history.check_rows()
    assert merged, "every merge was refused, so this seed proves nothing"
