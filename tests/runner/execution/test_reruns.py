"""Retries, --repeat, --last-failed, fail-fast and --pdb."""

import subprocess

import pytest

COUNTING = """
import os, pathlib, pytest

def times(name):
    log = pathlib.Path(f"{name}.{os.environ['GFXMATRIX_DTYPE']}")
    with log.open("a") as file:
        file.write(f"{os.getpid()}\\n")
    return len(log.read_text().split())
"""


def pids(project, name):
    path = project.root / name
    return path.read_text().split() if path.exists() else []


@pytest.fixture
def counting(project):
    def write(tests, **matrix):
        project.matrix('preload = ["json"]', **matrix)
        project.write("tests/test_a.py", COUNTING + "\n".join(tests))

    return write


def test_a_pass_after_a_failure_is_flaky_and_each_retry_has_a_new_process(project, counting):
    counting(
        [
            "def test_third_time(): assert times('third') == 3",
            "def test_crashes_once(): times('crash') > 1 or os.abort()",
            "def test_never(): assert not times('never')",
            "def test_fine(): times('fine')",
        ]
    )
    run = project.run("--retries=2")

    assert run.outcomes() == {
        "test_third_time": "flaky",
        "test_crashes_once": "flaky",
        "test_never": "failed",
        "test_fine": "passed",
    }
    assert [each["outcome"] for each in run.tests()["test_crashes_once"]["attempts"]] == ["crashed"]
    retries = [
        *pids(project, "third.fp32")[1:],
        *pids(project, "never.fp32")[1:],
        *pids(project, "crash.fp32")[1:],
    ]
    assert len(set(retries)) == len(retries) == 5
    assert len(pids(project, "fine.fp32")) == 1


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--strict"], 1), (["--fail-fast"], 0)])
def test_flaky_is_a_warning(project, counting, flags, code):
    counting(["def test_flaky(): assert times('a') > 1", "def test_next(): pass"])
    run = project.run("--retries=1", *flags)
    assert (run.code, run.outcomes()) == (code, {"test_flaky": "flaky", "test_next": "passed"})


def test_repeat_keeps_the_worst_outcome(project, counting):
    counting(
        ["def test_second_fails(): assert times('a') != 2", "def test_fine(): times('b')"],
        dtypes=["fp32", "fp16"],
    )
    run = project.run("--repeat=3")
    for dtype in ("fp32", "fp16"):
        assert run.outcomes(f"host-cpu-{dtype}") == {"test_second_fails": "failed", "test_fine": "passed"}
        assert len(pids(project, f"b.{dtype}")) == 3
    assert run.code == 1


def test_last_failed_runs_only_each_cells_own_failures(project, counting):
    counting(
        [
            "def test_half(dtype): assert times('half') > 1 or dtype.name != 'fp16'",
            "def test_single(dtype): assert times('single') > 1 or dtype.name != 'fp32'",
        ],
        dtypes=["fp16", "fp32", "fp64"],
    )
    assert project.run().code == 1

    again = project.run("--last-failed")
    outcomes = {cell: again.outcomes(cell) for cell in again.cells()}
    assert outcomes == {"host-cpu-fp16": {"test_half": "passed"}, "host-cpu-fp32": {"test_single": "passed"}}

    nothing = project.run("--last-failed")
    assert (again.code, nothing.code) == (0, 0)
    assert "nothing ran" in nothing.output


def test_last_failed_runs_a_file_that_could_not_be_imported(project):
    project.matrix()
    project.write("tests/test_a.py", "import nowhere")
    project.write("tests/test_b.py", "def test_b(): pass")
    project.run()
    project.write("tests/test_a.py", "def test_a(): pass")
    assert project.run("--last-failed").outcomes() == {"test_a": "passed"}


@pytest.mark.parametrize("arguments", [["--fail-fast"], ["--", "-x"]])
def test_fail_fast_stops_every_cell(project, counting, arguments):
    counting(
        ["def test_bad(): assert not times('bad')", "def test_next(): times('next')"], dtypes=["fp32", "fp16"]
    )

    run = project.run(*arguments)

    assert run.outcomes("host-cpu-fp32") == {"test_bad": "failed", "test_next": "not_run"}
    assert [run.result(f"host-cpu-{each}")["status"] for each in ("fp32", "fp16")] == [
        "failed",
        "interrupted",
    ]
    assert (run.code, pids(project, "next.fp32"), pids(project, "bad.fp16")) == (1, [], [])


@pytest.mark.parametrize(("typed", "after"), [("continue", "passed"), ("quit", "not_run")])
def test_pdb_has_the_terminal_and_no_deadline(project, typed, after):
    project.matrix("timeout = 0.2\nworkers = 2")
    project.write(
        "tests/test_a.py",
        """
        import time
        def test_bad():
            secret = 6 * 7
            time.sleep(0.5)
            assert False
        def test_next(): pass
        """,
    )
    process = project.start("run", "--pdb", stdin=subprocess.PIPE)
    run = project.finish(process, input=f"p f'secret is {{secret}}'\n{typed}\n")

    assert "secret is 42" in run.output
    assert run.outcomes() == {"test_bad": "failed", "test_next": after}
