import json

import pytest

from gfxmatrix.reporting.diff import diff_outline
from gfxmatrix.results.comparison import compare
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.model import BuildRecord, KernelUsage, Problem
from gfxmatrix.results.sources import find_sources
from made_results import case, cell, gfxmatrix, store, sweep

SPEC = "rocm6.4 gfx90a fp16"
BUILD_ERROR = Problem(kind="build", where="k.hip:3", message="bad")


@pytest.fixture
def compared(tmp_path):
    def compare_runs(before, after):
        runs = (store(tmp_path / "before", *before), store(tmp_path / "after", *after))
        return compare(*(Merge(find_sources([run])) for run in runs))

    return compare_runs


def changes(comparison):
    return {
        change: [each.test.split("::")[-1] for each in found] for change, found in comparison.changes.items()
    }


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("passed", "passed", []),
        ("failed", "timeout", []),
        ("passed", "crashed", ["broken"]),
        ("xfailed", "failed", ["broken"]),
        ("failed", "passed", ["fixed"]),
        ("xfailed", "passed", ["fixed"]),
        ("skipped", "passed", ["enabled"]),
        ("skipped", "failed", ["broken", "enabled"]),
        ("failed", "skipped", ["skipped"]),
        ("passed", "xfailed", ["skipped"]),
        ("passed", None, ["gone"]),
        (None, "passed", ["added"]),
        ("failed", "not_run", []),
    ],
)
def test_each_change_of_outcome(compared, before, after, expected):
    runs = ([cell(SPEC, [case("same"), *([case("x", each)] if each else [])])] for each in (before, after))
    assert changes(compared(*runs)) == {change: ["x"] for change in expected}


def test_enabled_tests_are_counted_once_and_the_one_left_behind_is_named(tmp_path):
    def run(name, enabled):
        tests = [
            case(f"test_mm[{number}]")
            if number < enabled
            else case(f"test_mm[{number}]", "skipped", "not on ROCm")
            for number in range(20)
        ]
        tests.append(case("tests/b.py::test_other", "skipped", "needs 40 GiB"))
        store(tmp_path / name, cell(SPEC, tests), cell("rocm7.0 gfx942 fp16", tests))

    run("before", 0)
    run("after", 19)
    finished = gfxmatrix("diff", "before", "after", "--markdown", cwd=tmp_path)
    assert finished.returncode == 0
    assert finished.stdout.startswith("## 19 tests enabled on ROCm (2 cells, emulated)\n")
    assert "still skipped\n\n- `tests/a.py::test_mm[19]`" in finished.stdout
    assert "test_other" not in finished.stdout


def test_a_broken_test_is_exit_1_and_is_in_the_data(tmp_path):
    store(tmp_path / "a", cell(SPEC, [case("x")]))
    store(tmp_path / "b", cell(SPEC, [case("x", "failed", "wrong")]))
    finished = gfxmatrix("diff", "a", "b", "--json", cwd=tmp_path)
    (broken,) = json.loads(finished.stdout)["changes"]["broken"]
    assert (finished.returncode, broken["test"], broken["why"]) == (1, "tests/a.py::x", "wrong")


@pytest.mark.parametrize(
    ("before", "change"),
    [
        (cell(SPEC, status="skipped", ran_on="none"), "enabled"),
        (cell(SPEC, [case("x", "skipped", phase="collect")]), "enabled"),
        (cell(SPEC, [case("x", "error", phase="collect")]), "fixed"),
    ],
)
def test_a_whole_cell_or_file_stands_for_its_tests(compared, before, change):
    for test in before.tests:
        test.id = "tests/a.py"
    assert changes(compared([before], [cell(SPEC, [case("x"), case("y")])])) == {change: ["x", "y"]}


@pytest.mark.parametrize(
    ("after", "note"),
    [
        (cell(SPEC, [case("x", "failed")], ran_on="device"), "on the emulator before, and on the device now"),
        (cell(SPEC, [case("x", "failed", ran_on="cpu"), case("y")]), "moved from the emulator to the cpu"),
        (cell(SPEC, [case("x")], pytest_args=("-k", "x")), "other pytest arguments"),
        (cell(SPEC, [case("x")], shard=(1, 2)), "did not finish"),
    ],
)
def test_what_cannot_be_compared_is_said_and_not_counted(compared, after, note):
    comparison = compared([cell(SPEC, [case("x"), case("y")])], [after])
    assert changes(comparison) == {}
    assert note in diff_outline(comparison, [after]).as_text()


def test_a_failed_build_is_broken_and_its_tests_are_not_gone(compared):
    comparison = compared([cell(SPEC, [case("x")])], [cell(SPEC, problems=[BUILD_ERROR], ran_on="none")])
    assert changes(comparison) == {"broken": ["build: k.hip:3"]}


def test_a_repaired_build_is_fixed_and_its_tests_are_not_new(compared):
    comparison = compared([cell(SPEC, problems=[BUILD_ERROR], ran_on="none")], [cell(SPEC, [case("x")])])
    assert changes(comparison) == {"fixed": ["build: k.hip:3"]}


@pytest.mark.parametrize(("line", "expected"), [(None, {"fixed": ["build: k.hip:3"]}), (4, {})])
def test_compile_only_runs_show_a_repair_and_not_an_error_that_moved(compared, line, expected):
    def built(line):
        problems = [Problem(kind="build", where=f"k.hip:{line}", message="bad")] if line else []
        builds = (BuildRecord(title="gfx90a", ok=not line, duration=1),)
        return [
            cell(SPEC, ran_on="none", status="failed" if line else "built", builds=builds, problems=problems)
        ]

    assert changes(compared(built(3), built(line))) == expected


def test_only_large_shifts_are_listed_and_a_shared_build_once(compared):
    def run(slow, noise, margin, vgprs, scratch):
        kernel = KernelUsage(name="scan", vgprs=vgprs, sgprs=vgprs // 8, scratch=scratch)
        builds = (BuildRecord(title="gfx90a", ok=True, duration=1, kernels=(kernel,)),)
        tests = [
            case("slow", duration=slow),
            case("noisy", duration=noise, margin=noise),
            case("m", margin=margin),
        ]
        return [cell(SPEC, tests, builds=builds), cell("rocm6.4 gfx90a fp32", builds=builds)]

    shifts = compared(run(1, 0.001, 0.2, 32, 0), run(5, 0.02, 0.9, 64, 16)).shifts
    assert sorted((each.measure, each.before, each.after) for each in shifts) == [
        ("duration", 1, 5),
        ("margin", 0.2, 0.9),
        ("scratch", 0, 16),
        ("vgprs", 32, 64),
    ]


@pytest.mark.parametrize(
    ("breaks", "words"),
    [
        (lambda t, a, d: d == "bf16" and t < "rocm7", ": bf16 on ROCm < 7.0 only (8 cells)"),
        (lambda t, a, d: True, ": all 48 cells compared"),
        (lambda t, a, d: (t, a, d) == ("rocm6.4", "gfx90a", "fp16"), ": rocm64-gfx90a-fp16"),
    ],
)
def test_where_a_change_is_gets_the_words_of_the_diagnosis(compared, breaks, words):
    after = sweep(breaks)
    text = diff_outline(compared(sweep(lambda *_: False), after), after).as_text()
    assert f"tests/a.py::test_scan{words}\n" in text


def test_cells_that_one_run_lacks_do_not_narrow_a_change(compared):
    after = sweep(lambda *_: True)
    text = diff_outline(compared(sweep(lambda *_: False, dtypes=["fp16"]), after), after).as_text()
    assert "test_scan: all 16 cells compared" in text
