"""Splitting a cell's tests, and what the merge of the parts insists on."""

import json
import random

import pytest

from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.sharding import with_shard
from made_results import case, cell, store

SPEC, NAME = "rocm6.4 gfx942 fp16", "rocm64-gfx942-fp16"


@pytest.mark.parametrize("seed", range(20))
def test_each_test_is_in_one_shard_and_the_shards_are_level(tmp_path, seed):
    draw = random.Random(seed)
    count = draw.randint(1, 9)
    seconds = {f"a.py::test[{n}]": draw.expovariate(1) ** 3 + 0.01 for n in range(draw.randint(1, 200))}
    (file := tmp_path / "durations.json").write_text(json.dumps({"tests": seconds}))
    ids = [*seconds, *(f"new.py::test[{n}]" for n in range(seed % 3))]
    shares = []
    for number in range(1, count + 1):
        draw.shuffle(ids)  # Machines need not collect in one order.
        shares.append(with_shard(RunOptions(), f"{number}/{count}", file).choose(NAME, "unit", ids))
        assert shares[-1] == [each for each in ids if each in shares[-1]]
    assert sorted(each for share in shares for each in share) == sorted(ids)
    if len(ids) == len(seconds):
        loads = [sum(seconds[each] for each in share) for share in shares]
        assert max(loads) - min(loads) <= max(seconds.values()) + 1e-9


def test_recorded_durations_give_a_slow_test_a_shard_to_itself(project, command):
    project.matrix()
    project.write("tests/a.py", "".join(f"def test_{name}(): ...\n" for name in "abcd"))
    project.write("pytest.ini", "[pytest]\npython_files = *.py")
    earlier = [case("test_c", duration=60), *(case(f"test_{name}") for name in "abd")]
    store(project.root / "earlier", cell(SPEC, earlier))
    assert command("ci", "durations", "earlier", "-o", "durations.json")[0] == 0

    shares = []
    for shard, durations in (("1/2", "durations.json"), ("2/2", "earlier")):
        run = project.run("--shard", shard, "--durations", durations)
        shares.append(list(run.outcomes()))
        assert run.cells() == [f"host-cpu-fp32.shard-{shard[0]}-of-2"]
    assert sorted(shares) == [["test_a", "test_b", "test_d"], ["test_c"]]
    assert command("report", "reports")[0] == 0

    project.run("--shard=2/2")
    code, text = command("report", "reports")
    assert code == 1 and "split by different durations" in text


def test_sharding_does_not_hide_a_cell_without_tests(project):
    project.matrix()
    project.write("tests/test_a.py", "")
    run = project.run("--shard=1/2")
    assert (run.code, run.problems()) == (1, [("no_tests", "host-cpu-fp32")])


@pytest.mark.parametrize("typed", ["0/2", "3/2", "2", "1/0", "a/b", "1/2/3", "1/99999", ""])
def test_a_bad_shard_is_refused(project, command, typed):
    project.matrix()
    project.write("tests/test_a.py", "")
    code, text = command("run", "--shard", typed)
    assert code == 2 and "Write I/N" in text


def shard(number, *tests, **fields):
    return cell(SPEC, tests or [case(f"test_{number}")], shard=(number, 2), **fields)


def idle(number, **fields):
    return shard(number, case(f"test_{number}", "skipped", **fields), status="skipped", ran_on="none")


@pytest.mark.parametrize(
    ("results", "said"),
    [
        ([shard(1), shard(2)], None),
        ([shard(1), idle(2)], None),
        ([idle(1, rule="rules[0]"), idle(2, rule="rules[0]")], None),
        ([shard(2)], f"No result for shard 1/2 of {NAME}."),
        ([shard(1), shard(2, case("test_1"))], "overlap (tests/a.py::test_1)"),
        ([idle(1), idle(2)], "Nothing ran in any shard"),
        ([shard(1, commit="a" * 40), shard(2, commit="b" * 40)], "different commits: aaaaaaaaaaaa"),
        ([cell("rocm6.4 gfx942 fp32", [case("test_a")])], f"the expected cells: {NAME}."),
        ([], f"the expected cells: {NAME}."),
    ],
)
def test_the_merge_passes_only_the_whole_of_one_commit(project, command, results, said):
    (project.root / "results").mkdir()
    store(project.root / "results", *results)
    project.write("expected.json", json.dumps({"include": [{"cells": [NAME]}]}))
    code, text = command("report", "results", "--expect", "expected.json")
    assert code == (1 if said else 0), text
    assert (said or "") in text
