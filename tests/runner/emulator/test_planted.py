"""The quick part of tests/planted: its patches, its judge, its mutants, and a few trials."""

from dataclasses import replace

import pytest

from tests.planted.bench import Fate, try_mutants
from tests.planted.bugs import BUGS
from tests.planted.mutants import KERNELS, Mutant, mutants_of
from tests.planted.trial import ROOT, Report, complaint

WAVE64 = {"wavefront": ["wave64"]}


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_the_patch_applies_and_the_docs_list_it(bug):
    source = (ROOT / "kernels" / bug.file).read_text()
    assert bug.plant(source) != source
    assert all((ROOT / "tests" / name).is_file() for name in bug.area.tests)
    assert bug.name in (ROOT / "docs/internals/kernels.md").read_text()


def test_a_patch_that_no_longer_applies_is_an_error():
    with pytest.raises(ValueError, match="occurs 0 times"):
        BUGS[0].plant("")


@pytest.mark.parametrize(
    ("causes", "expected"),
    [
        ([("failure", {}), ("failure", WAVE64)], None),
        ([], "not caught: expected a failure, and found nothing"),
        ([("build", WAVE64)], "not caught: expected a failure, and found build"),
        ([("failure", {})], "the diagnosis names no axis"),
        ([("failure", {"wavefront": ["wave32"]})], "the diagnosis blames 'cause 0'"),
        ([("failure", WAVE64), ("failure", {"dtype": ["fp16"]})], "the diagnosis blames 'cause 1'"),
    ],
)
def test_the_judge(causes, expected):
    bug = replace(BUGS[0], only={"wavefront": "wave64"})
    found = [{"kind": kind, "axes": axes, "where": f"cause {i}"} for i, (kind, axes) in enumerate(causes)]
    assert complaint(bug, Report(1, "", found)) == expected


def test_mutants_change_code_and_nothing_else():
    changed = [mutant.old for mutant in mutants_of("common/grid.h")]  # not its comment, nor `<cstdint>`
    assert changed == ["int64_t", "min", "int64_t", "-", "1", "/", "+", "1"]
    assert [mutant.old for mutant in mutants_of("primitives/dispatch.h")] == ["1", "2"]  # nor its dtypes


def change(file, context, old, new):
    return Mutant(file, (KERNELS / file).read_text().index(context) + context.index(old), old, new)


def test_the_suites_catch_planted_bugs_and_spare_sound_changes():
    collectives = "primitives/collectives.hip"
    bugs = [bug for bug in BUGS if bug.name in ("ballot-cut-to-32-bits", "no-barrier-before-reuse")]
    expected = {change(bug.file, bug.right, bug.right, bug.wrong): Fate.CAUGHT for bug in bugs}
    expected[change(collectives, "int64_t index = rows.first", "int64_t", "int32_t")] = Fate.CAUGHT
    expected[change(collectives, "int64_t{blockIdx.x}", "int64_t", "int32_t")] = Fate.REFUSED
    expected[change(collectives, "kThreads = 128", "128", "256")] = Fate.SURVIVED
    results = try_mutants(
        "rocm65-gfx942-fp16", list(expected), ["-k", "test_block_collective or far_collectives or one_head"]
    )
    assert {mutant: result.fate for mutant, result in results.items()} == expected
