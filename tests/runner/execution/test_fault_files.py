"""Seventeen files that misbehave on purpose. Each has two healthy tests before `test_fault` and two after."""

import json
import shutil
from pathlib import Path

import pytest

FAULTS = Path(__file__).parent / "fixtures/faults"
LIMIT = 2
HEALTHY = dict.fromkeys(("test_before_1", "test_before_2", "test_after_1", "test_after_2"), "passed")
# The outcome, the phase, and a part of the message.
EXPECTED = {
    "abort": ("crashed", "call", "SIGABRT"),
    "bad_bytes": ("failed", "call", r"invalid:\udcff"),
    "child_holds_stdout": ("passed", "call", ""),
    "exit_thread": ("passed", "call", ""),
    "exit_zero": ("crashed", "call", "status 0"),
    "fixture_setup": ("timeout", "setup", "after 2 s"),
    "fixture_teardown": ("timeout", "teardown", "after 2 s"),
    "flood": ("failed", "call", "after the flood"),
    "grandchild_session": ("timeout", "call", "after 2 s"),
    "import_hang": None,
    "native_gil": ("timeout", "call", "after 2 s"),
    "native_nogil": ("timeout", "call", "after 2 s"),
    "segfault": ("crashed", "call", "SIGSEGV"),
    "sigkill": ("crashed", "call", "SIGKILL"),
    "sigstop": ("timeout", "call", "after 2 s"),
    "sleep_loop": ("timeout", "call", "after 2 s"),
    "swallow": ("timeout", "call", "after 2 s"),
}
PROBLEMS = {
    "child_holds_stdout": [("leak", "tests/test_child_holds_stdout.py::test_fault")],
    "exit_thread": [("leak", "tests/test_exit_thread.py::test_fault")],
    "import_hang": [("collection_hang", "tests/test_import_hang.py")],
}


def write_project(project, suite, preload, axes=""):
    shutil.copytree(FAULTS, project.root / "tests")
    # On a busy machine, writing 300 MB can take longer than the others may.
    project.write(
        "tests/conftest.py",
        """
        import pytest
        def pytest_itemcollected(item):
            if "flood" in item.nodeid:
                item.add_marker(pytest.mark.timeout(120))
        """,
    )
    project.write("tests/test_sound.py", "def test_sound(): pass")
    project.write(
        "test_matrix.toml",
        f"""
        [matrix]
        toolchains = ["host"]
        archs = ["cpu"]
        dtypes = ["fp32"]
        {axes}
        [run]
        timeout = {LIMIT}
        collect_timeout = 5
        exit_timeout = 60
        preload = {json.dumps(preload)}
        [suites.faults]
        pytest = {json.dumps(suite)}
        """,
    )


def test_every_file_has_an_expectation():
    assert sorted(path.stem.removeprefix("test_") for path in FAULTS.glob("*.py")) == sorted(EXPECTED)


@pytest.mark.parametrize(("workers", "preload"), [(1, []), (1, ["json"]), (2, ["json"])])
def test_each_file_alone_is_clean(project, workers, preload):
    axes = f"axes.fault = {json.dumps(list(EXPECTED))}"
    write_project(project, ["tests/test_{fault}.py", "tests/test_sound.py"], preload, axes)

    run = project.run(f"--workers={workers}", f"--jobs={3 * workers}")

    assert run.code == 1
    assert project.survivors() == []
    for fault, expected in EXPECTED.items():
        cell = f"host-cpu-fp32-{fault}"
        outcomes = {"test_sound": "passed"} | (HEALTHY | {"test_fault": expected[0]} if expected else {})
        assert run.outcomes(cell) == outcomes, fault
        assert run.problems(cell) == PROBLEMS.get(fault, []), fault
        assert run.result(cell)["status"] == ("passed" if expected and expected[0] == "passed" else "failed")
        assert {case.get("name") for case in run.junit(cell).iter("testcase")} >= set(outcomes)
        assert f"tests/test_{fault}.py" in run.output
        if expected:
            culprit = run.tests(cell)["test_fault"]
            assert culprit["phase"] == expected[1], fault
            assert expected[2] in culprit["message"], fault
            if expected[0] == "timeout":
                assert f"test_{fault}.py" in culprit["evidence"]["stacks"], fault
    flood = run.tests("host-cpu-fp32-flood")["test_fault"]["output"]
    assert "bytes left out" in flood
    assert len(flood) < 64_000


def test_all_files_together_on_fresh_workers(project):
    write_project(project, ["tests"], preload=[])

    run = project.run("--workers=2")

    outcomes = {test["id"]: test["outcome"] for test in run.result()["tests"]}
    wanted = {
        f"tests/test_{fault}.py::{name}": outcome
        for fault, expected in EXPECTED.items()
        if expected
        for name, outcome in (HEALTHY | {"test_fault": expected[0]}).items()
    }
    assert outcomes == wanted | {"tests/test_sound.py::test_sound": "passed"}
    assert sorted(run.problems()) == sorted(problem for each in PROBLEMS.values() for problem in each)
    assert (run.code, project.survivors()) == (1, [])


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--strict"], 1)])
def test_a_leak_alone_is_a_warning(project, flags, code):
    write_project(project, ["tests/test_child_holds_stdout.py", "tests/test_exit_thread.py"], preload=[])

    run = project.run(*flags)

    assert [kind for kind, _ in run.problems()] == ["leak", "leak"]
    assert (run.code, project.survivors()) == (code, [])
