import json
import resource
import signal

import pytest

SUITE = """
import os, pathlib, subprocess, time

def log(name):
    with open("ran", "a") as file:
        file.write(name + " ")

def test_first(): log("first")
def test_waits():
    log("waits")
    if not os.path.exists("go"):
        subprocess.Popen(["sleep", "100"], start_new_session=True)
        time.sleep(0.3)
        pathlib.Path("waiting").touch()
        time.sleep(100)
def test_last(): log("last")
"""
CUT_OFF = {"test_first": "passed", "test_waits": "not_run", "test_last": "not_run"}


def start_and_wait(project, *arguments):
    project.matrix('preload = ["json"]', dtypes=["fp32", "fp16"])
    project.write("tests/test_a.py", SUITE)
    process = project.start("run", "--jobs=1", *arguments)
    project.wait_for("waiting")
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_a_report_that_names_what_was_running(project, number):
    process = start_and_wait(project)
    process.send_signal(number)
    run = project.finish(process)

    assert (run.code, project.survivors()) == (130, [])
    assert run.outcomes("host-cpu-fp32") == CUT_OFF
    assert run.problems("host-cpu-fp32") == [("interrupted", "tests/test_a.py::test_waits")]
    assert [run.result(cell)["status"] for cell in run.cells()] == ["interrupted"] * 2
    assert len(list(run.junit("host-cpu-fp32").iter("testcase"))) >= 3
    assert "test_waits" in run.output


@pytest.mark.parametrize("workers", [1, 2])
def test_after_sigkill_nothing_lives_on_and_the_run_resumes(project, workers):
    process = start_and_wait(project, "--seed=7", f"--workers={workers}", "--", "--dist=loadfile")
    process.kill()
    process.wait()
    assert project.survivors(patience=30) == []

    report = project.gfxmatrix("report", "reports/latest", "--html", "report.html")
    assert "test_waits" in report.output
    assert (project.root / "report.html").exists()

    project.write("go", "")
    project.write("ran", "")
    run = project.run("--resume")
    assert run.code == 0
    for cell in ("host-cpu-fp32", "host-cpu-fp16"):
        assert (set(run.outcomes(cell).values()), len(run.tests(cell)), run.problems(cell)) == (
            {"passed"},
            3,
            [],
        )
        assert run.result(cell)["seed"] == 7
    assert sorted((project.root / "ran").read_text().split()) == ["first", "last", "last", "waits", "waits"]

    project.write("ran", "")
    assert (project.run("--resume").code, (project.root / "ran").read_text()) == (0, "")


def test_resume_needs_an_earlier_run(project):
    project.matrix()
    project.write("tests/test_a.py", "def test_a(): pass")
    run = project.run("--resume")
    assert run.code == 2
    assert "needs an earlier run" in run.output


def test_two_runs_keep_apart_and_may_not_share_a_cell(project):
    first = start_and_wait(project, "--reports=shared", "host-cpu-fp32")
    project.write("go", "")

    same_cell = project.run("--reports=shared", "host-cpu-fp32")
    other_cell = project.run("--reports=shared", "host-cpu-fp16")
    other_folder = project.run("host-cpu-fp32")
    first.terminate()
    project.finish(first)

    assert (same_cell.code, other_cell.code, other_folder.code) == (2, 0, 0)
    assert "another run is writing" in same_cell.output
    statuses = {
        path.parent.name: json.loads(path.read_text())["status"]
        for path in project.root.glob("shared/*/result.json")
    }
    assert statuses == {"host-cpu-fp32": "interrupted", "host-cpu-fp16": "passed"}


def test_a_report_that_does_not_fit_is_cut_down_and_fails_the_run(project):
    project.matrix()
    project.write(
        "tests/test_a.py",
        """
        import pytest
        @pytest.mark.parametrize("number", range(30))
        def test_loud(number):
            print("x" * 10_000)
            assert False
        """,
    )
    process = project.start(
        "run",
        "-j1",
        "--",
        "--show-capture=no",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2),
    )
    run = project.finish(process)

    assert list(run.outcomes().values()) == ["failed"] * 30
    assert {kind for kind, _ in run.problems()} == {"storage"}
    assert run.code == 1


def test_a_closed_pipe_does_not_stop_the_run(project):
    project.matrix()
    project.write("tests/test_a.py", "def test_a(): pass")
    process = project.start("run", "--reports=out")
    process.stdout.close()
    process.wait(120)
    assert json.loads((project.root / "out/host-cpu-fp32/result.json").read_text())["status"] == "passed"


def test_a_cell_that_only_waited_its_turn_claims_nothing(project):
    project.matrix(rest='[build]\ncommands = [["true"]]', dtypes=("fp16", "fp32"))
    project.write("tests/test_a.py", "import time\ndef test_a(): open('began', 'w'); time.sleep(100)")
    process = project.start("run", "--jobs=1")
    project.wait_for("began")
    process.send_signal(signal.SIGINT)
    waited = project.finish(process).result("host-cpu-fp32")

    assert (waited["ran_on"], waited["note"]) == ("none", "did not start")
    assert [each["where"] for each in waited["problems"]] == ["host-cpu-fp32"]


def test_a_cell_whose_build_failed_claims_nothing(project):
    project.matrix(rest='[build]\ncommands = [["false"]]')
    project.write("tests/test_a.py", "def test_a(): pass")
    result = project.run().result()
    assert (result["status"], result["ran_on"], result["note"].endswith(" failed")) == (
        "failed",
        "none",
        True,
    )
