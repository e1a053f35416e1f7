"""Longer histories of several branches, each merge checked against a model of the rows."""

import os
import random

import pytest

from jvm import tables
from jvm.history import History
from jvm.lake import Refused
from jvm.tables import COPY_ON_WRITE, FLAVOURS

V2_COW, V2_MOR, V3_COW, V3_MOR = FLAVOURS

# Every script starts from rows in a, b and c, on main and dev. A merge must succeed unless it ends in "?".
# Then the design lets it refuse, which ends the script.
SCRIPTS = {
    "unions both ways": (
        [V2_COW, V3_COW],
        "dev insert a; main insert a; main merge dev; dev insert a; main insert b; main merge dev; dev merge main; "
        "dev insert a; main compact; main merge dev; main insert a; dev compact; dev merge main",
    ),
    "unions between fast-forwards": (
        [V3_COW],
        "dev insert a; main insert a; dev fast_forward; dev insert a; main compact; dev fast_forward; dev compact; "
        "main insert a; main merge dev; dev insert b; dev fast_forward; main merge dev",
    ),
    "manifests rewritten on both sides": (
        [V2_MOR, V3_MOR],
        "dev insert a; dev delete c; dev rewrite_manifests; main insert b; main rewrite_manifests; main merge dev; "
        "main rewrite_manifests; dev insert a; dev fast_forward",
    ),
    "deletes from rows that an earlier merge brought": (
        [V2_COW, V2_MOR, V3_MOR],
        "dev insert a; main insert b; main insert b; main merge dev; dev delete a; main insert b; main merge dev",
    ),
    "updates of rows that an earlier merge gave new ids": (
        [V3_COW, V3_MOR],
        "dev insert a; main insert b; main merge dev; dev update a; main insert b; main merge dev?",
    ),
    "deletes from merged rows that the target compacted": (
        [V2_MOR, V3_MOR],
        "dev insert a; main insert b; main merge dev; main compact; dev delete a; main merge dev?",
    ),
    "compaction of rows that an earlier merge gave new ids": (
        [V3_COW],
        "dev insert a; main insert b; main merge dev; dev compact; dev insert c; main insert b; main merge dev; "
        "dev merge main",
    ),
    "equality deletes of rows that an earlier merge renumbered": (
        [V2_COW],
        "dev insert a; main insert b; main insert b; main insert b; main merge dev; dev upsert a; main insert b; "
        "main merge dev; dev equality_delete a; main merge dev; dev merge main; main upsert a; dev insert c; "
        "dev merge main",
    ),
    "compaction of equality deletes that an earlier merge renumbered": (
        [V2_COW],
        "dev upsert a; main insert b; main insert b; main insert b; main merge dev; dev compact a; dev upsert a; "
        "main insert b; main merge dev; dev merge main",
    ),
    "updates of rows added on the branch": (
        [V2_COW, V2_MOR],
        "dev insert a; dev update a; main insert b; main merge dev; dev fast_forward",
    ),
    "the target compacts what the source deletes from": (
        [V2_COW, V2_MOR, V3_MOR],
        "dev delete a; main insert b; main compact; main merge dev; dev merge main",
    ),
    "the source compacts what the target deletes from": (
        [V2_COW, V2_MOR, V3_MOR],
        "dev compact; dev insert b; main delete a; main merge dev; dev fast_forward",
    ),
    "equality deletes against compaction": (
        [V2_COW, V3_COW],
        "main upsert a; dev fork; dev equality_delete a; dev compact b; main compact a; main upsert b; "
        "main merge dev; dev merge main",
    ),
    "deletes, then compaction, on one side": (
        [V2_MOR, V3_MOR],
        "main delete a; dev fork; dev delete a; dev compact a; main delete b; main merge dev; dev delete a; "
        "main merge dev",
    ),
    "the source rewrites delete files": (
        [V2_MOR, V3_MOR],
        "main delete a; main delete b; dev fork; dev delete a; dev rewrite_deletes; main delete b; main merge dev; "
        "dev merge main",
    ),
    "the target rewrites delete files": (
        [V2_MOR, V3_MOR],
        "main delete a; dev fork; dev delete a; main rewrite_deletes; main insert b; main merge dev; dev fast_forward",
    ),
    "a union while old deletes are rewritten and applied": (
        [V2_MOR, V3_MOR],
        "main delete a; dev fork; dev insert a; dev rewrite_deletes; main insert a; main compact; main merge dev; "
        "dev insert a; dev compact; dev fast_forward",
    ),
    "deletes fast-forwarded again and again": (
        [V2_MOR, V3_MOR],
        "dev delete a; main delete b; dev fast_forward; dev delete a; main update b; dev fast_forward; "
        "main insert c; main merge dev",
    ),
    "overwrites in different partitions": (
        [V2_MOR, V3_COW],
        "main delete a; dev fork; dev overwrite a; dev clear c; main overwrite b; main merge dev; dev merge main",
    ),
    "the source evolves the spec": (
        [V2_MOR, V3_COW],
        "dev add_field bucket(2,id); dev insert a; main insert a; main merge dev; dev fast_forward; dev delete a; "
        "main delete b; main merge dev; dev merge main",
    ),
    "the target drops the spec and compacts across partitions": (
        [V2_MOR],
        "main drop_field p; main compact; dev insert a; main merge dev; dev delete b; main merge dev",
    ),
    "the source upgrades to v3": (
        [V2_COW],
        "dev upgrade; dev insert a; main insert a; main merge dev; dev insert b; main insert b; dev merge main; "
        "main merge dev",
    ),
    "the target upgrades to v3": (
        [V2_COW],
        "main upgrade; main insert a; dev insert a; dev delete b; main merge dev; dev fast_forward",
    ),
    "updates of rows whose ids the branch gave out": (
        [V3_COW],
        "dev insert a; dev update a; main insert b; main merge dev?",
    ),
    "compaction to a new sequence number": (
        [V2_MOR],
        "main upsert a; main delete b; dev fork; dev compact_afresh; dev insert a; main insert a; main upsert c; "
        "main merge dev; dev merge main",
    ),
    "a rollback of rows that an earlier merge brought": (
        [V2_COW],
        "dev insert a; main insert b; main merge dev; dev roll_back_insert; main insert b; main merge dev?",
    ),
    "a rollback of rows that the target then compacts": (
        [V3_COW],
        "main insert a; dev fork; dev roll_back_insert; dev insert b; main compact; main merge dev?",
    ),
    "a union after compaction and expiry": (
        [V2_COW, V3_COW],
        "dev insert a; dev compact; dev expire; main insert a; main expire; main merge dev?; dev insert a; "
        "dev compact; dev expire; main compact; main merge dev?",
    ),
    "a delete hidden by compaction and expiry": (
        [V2_MOR],
        "dev delete a; dev insert a; dev compact; dev expire; main insert a; main merge dev?",
    ),
    "rows that arrive by two routes": (
        [V2_COW, V3_COW],
        "ops fork; dev insert a; ops insert a; ops merge dev; main insert a; main merge dev; main compact; "
        "ops compact; main merge ops?; dev merge ops?; main merge dev?",
    ),
    "a criss-cross of deletes": (
        [V2_MOR, V3_MOR],
        "ops fork; dev delete a; ops upsert b; main insert c; main merge dev; main merge ops; dev merge ops; "
        "dev delete a; main upsert b; main merge dev?; dev merge main?",
    ),
}

OWN_PARTITION = {"main": "a", "dev": "b", "ops": "c"}

# ICEFORK_TEST_SEEDS=100:200 plays those seeds instead.
SEEDS = range(*map(int, os.environ.get("ICEFORK_TEST_SEEDS", "0:4").split(":")))


@pytest.fixture
def begin(lake, main, fork):
    def create(version, mode):
        tables.create(main, version, mode)
        history = History(lake, main, fork)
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
        try:
            history.play(step.removesuffix("?"))
        except Refused as refusal:
            print(refusal)
            if not step.endswith("?"):
                raise
            break
    history.check_rows()


def random_write(rng, branch, mode):
    """Each branch changes its own partition and all append to d, so that most merges can succeed."""
    own = OWN_PARTITION[branch] if rng.random() < 0.9 else rng.choice("abcd")
    steps = [f"insert {own}", f"insert {own}d", f"delete {own}", f"update {own}", f"compact {own}"] * 2
    steps += [f"upsert {own}", f"equality_delete {own}", f"overwrite {own}"]
    steps += ["insert d", "compact", "compact_afresh", "rewrite_manifests", "expire"]
    if mode != COPY_ON_WRITE:
        steps.append("rewrite_deletes")
    return f"{branch} {rng.choice(steps)}"


@pytest.mark.parametrize("seed", SEEDS)
def test_random_history(begin, seed):
    rng = random.Random(seed)
    version, mode = FLAVOURS[seed % len(FLAVOURS)]
    history = begin(version, mode)
    history.play("ops fork")
    merged = 0
    for _ in range(8):
        pair = target, source = rng.sample(list(OWN_PARTITION), 2)
        for branch in [*pair, rng.choice(pair)]:
            history.play(random_write(rng, branch, mode))
        try:
            history.play(
                f"{target} fast_forward" if source == "main" and rng.random() < 0.5 else f"{target} merge {source}"
            )
            merged += 1
        except Refused:
            history.check_rows()
            history.play(f"{source if target == 'main' else target} fork")
    history.check_rows()
    assert merged, "every merge was refused, so this seed proves nothing"
