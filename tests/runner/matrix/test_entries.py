import json

import pytest

from gfxmatrix.errors import ConfigError
from gfxmatrix.matrix.entries import Entries, names_test

TYPED = "bin/test_scan::Scan/0.Sum"
VALUED = "rocsparse-test::quick/spmm.level3/f32_r_50"
IN_CTEST = "ctest::gfx90a-rocprim.scan::Scan/0.Sum"
METHOD = "tests/sparse/test_mm.py::TestCsr::test_x[a-b:c]"


@pytest.mark.parametrize(
    ("test_id", "matching", "others"),
    [
        (
            TYPED,
            ["bin/test_scan::Scan.Sum", "Scan.Sum", "Sum", "Scan", "test_scan"],
            ["test_*", "Scan/1.Sum", "bin"],
        ),
        (
            TYPED,
            ["Scan/0.Sum:Scan/1.Sum", "A.*:Scan/*", "-*Max*", "Scan*-A.B:*Max"],
            ["*-*Sum", "A.*:B.*", "-Scan/0.*"],
        ),
        (
            TYPED,
            ["[  FAILED  ] Scan/0.Sum, where TypeParam = int (0 ms)", "--gtest_filter=*Sum"],
            ["*-fp16*"],
        ),
        (VALUED, ["*quick*-*known_bug*", "quick/spmm.level3", "spmm.level3"], ["*quick*-*f32_r*", "level"]),
        (
            IN_CTEST,
            ["gfx90a-rocprim.scan", "*-rocprim.scan", "Scan.Sum"],
            ["*-rocprim.sort", "gfx90a-rocprim.sort"],
        ),
        (
            METHOD,
            ["test_mm.TestCsr.test_x", "tests.sparse.test_mm", "TestCsr.test_*"],
            ["test_mm", "TestCsr.test"],
        ),
        (
            METHOD,
            ["test_x (test_mm.TestCsr)", "FAIL: test_x (__main__.TestCsr.test_x)"],
            ["test_x (test_mm.TestCoo)"],
        ),
        (
            METHOD,
            ["test_x[a-b:c]", f"FAILED {METHOD} - assert 0", "./tests/sparse"],
            ["-*Max*", "test_x[a-c]"],
        ),
        ("unit::Unit_fill - unsigned int", ["Unit_fill", "Unit_fill - unsigned int"], ["Unit_fill - int"]),
    ],
)
def test_names_as_people_write_them(test_id, matching, others):
    assert [each for each in matching + others if names_test(each, test_id)] == matching


def test_each_pattern_of_a_filter_is_an_entry():
    entries = Entries(["Scan/0.Sum:Scan/9.Sum", "*Sum:*Typo*", "Gone", "test_x"])
    assert entries.unmatched([TYPED, METHOD]) == ["Scan/9.Sum", "*Typo*", "Gone"]


def rule(entries, more=""):
    return f'[[rules]]\nmatch = {{ test = {json.dumps(entries)}{more} }}\naction = "skip"\nreason = "why"\n'


def test_a_list_that_cannot_be_read_is_refused(load):
    with pytest.raises(ConfigError, match=r"rules\[0\].match.test.*@gone.txt cannot be read"):
        load(rule("@gone.txt"))


def test_a_file_of_names_and_the_entries_that_match_nothing(project):
    tests = """
        import os, pytest
        def test_broken(): assert False
        def test_fine(): pass
        @pytest.mark.parametrize("dtype", [os.environ["GFXMATRIX_DTYPE"]])
        def test_own(dtype): pass
    """
    project.write("tests/test_a.py", tests)
    saved = "\ufeff# Known failures\r\n\r\ntest_a.test_broken  # see the tracker\r\n  test_renamed \r\n"
    (project.root / "skips.txt").write_bytes(saved.encode())
    project.matrix(rest=rule("@skips.txt") + rule("test_own[fp16]"), dtypes=("fp16", "fp32"))

    whole = project.run()
    assert (whole.code, whole.outcomes("host-cpu-fp32")["test_broken"]) == (0, "skipped")
    problems = [each for cell in ("fp16", "fp32") for each in whole.result(f"host-cpu-{cell}")["problems"]]
    assert [(each["where"], each["message"]) for each in problems] == [
        ("rules[0]", "no test matches test_renamed")
    ]
    assert "test_renamed" in whole.output.partition("Notices")[2]

    assert project.run("host-cpu-fp32").problems() == []

    audit = project.gfxmatrix("audit", "--strict")
    assert audit.code == 1
    assert "rules[0]: no test matches test_renamed" in audit.output.partition("Matching nothing")[2]
