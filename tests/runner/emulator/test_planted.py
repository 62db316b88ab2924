"""The quick part of tests/planted: its patches, its judge and its page."""

from dataclasses import replace

import pytest

from tests.planted.bugs import BUGS
from tests.planted.trial import ROOT, Report, complaint

WAVE64 = {"wavefront": ["wave64"]}


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_the_patch_applies_and_the_docs_list_it(bug):
    source = (ROOT / "kernels" / bug.file).read_text()
    assert bug.plant(source) != source
    assert all((ROOT / "tests" / name).is_file() for name in bug.area.tests)
    assert f"| {bug.name} |" in (ROOT / "docs/planted-bugs.md").read_text()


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
