"""xdist's modes, and suites that are awkward for it."""

import json

import pytest

CRASHY = """
import os, pytest
@pytest.mark.parametrize("number", range(6))
def test_{name}(number):
    with open("ran", "a") as log:
        log.write(f"{name}{{number}}\\n")
    if number == 2:
        os._exit(3)
"""


@pytest.mark.parametrize("mode", ["load", "worksteal", "loadfile", "loadscope", "loadgroup"])
def test_each_mode_runs_every_test_once_despite_crashes(project, mode):
    project.matrix('preload = ["json"]')
    for name in "abc":
        project.write(f"tests/test_{name}.py", CRASHY.format(name=name))

    run = project.run("--", "-n", "2", "--dist", mode)

    expected = {f"test_{n}[{i}]": "crashed" if i == 2 else "passed" for n in "abc" for i in range(6)}
    assert (run.outcomes(), run.problems()) == (expected, [])
    assert sorted((project.root / "ran").read_text().split()) == [f"{n}{i}" for n in "abc" for i in range(6)]


def test_the_each_mode_keeps_the_worst_outcome(project):
    project.matrix('preload = ["json"]')
    project.write("tests/test_a.py", "def test_a(worker_id): assert worker_id == 'gw0'\ndef test_b(): pass")
    assert project.run("-n2", "--", "--dist=each").outcomes() == {"test_a": "failed", "test_b": "passed"}


def test_workers_really_run_side_by_side(project):
    project.matrix("workers = 2\ntimeout = 100")
    project.write(
        "tests/test_a.py",
        """
        import os, pathlib, time, pytest
        @pytest.mark.parametrize("own, other", [("a", "b"), ("b", "a")])
        def test_meet(own, other):
            pathlib.Path(own).touch()
            while not os.path.exists(other):
                time.sleep(0.01)
        """,
    )
    run = project.run()
    assert run.code == 0
    assert {test["worker"] for test in run.tests().values()} == {0, 1}


@pytest.mark.parametrize(("seconds", "cells_at_once"), [(60, 1), (1, 2)])
def test_only_cells_that_are_mostly_start_up_share_cpus(project, seconds, cells_at_once):
    project.matrix("workers = 2", dtypes=["fp16", "fp32"])
    project.write("tests/test_a.py", "def test_a(): pass\ndef test_b(): pass")
    project.write("known.json", json.dumps({"cells": {"host-cpu-fp16": seconds, "host-cpu-fp32": seconds}}))
    run = project.run("--jobs=2", "--durations=known.json")
    assert run.output.partition(": passed")[0].count(": on the CPU") == cells_at_once


def test_ids_that_differ_between_processes_fall_back_to_one_worker(project):
    project.matrix()
    project.write(
        "tests/test_a.py",
        """
        import os, pytest
        @pytest.mark.parametrize("pid", [os.getpid()])
        def test_changing(pid): pass
        def test_steady(): pass
        """,
    )
    run = project.run("--workers=2")
    assert (run.code, sorted(run.outcomes().values())) == (0, ["passed", "passed"])


def test_a_fork_that_returns_into_pytest_runs_nothing_twice(project):
    project.matrix()
    project.write(
        "tests/test_a.py",
        """
        import os
        def test_forks():
            if pid := os.fork():
                os.waitpid(pid, 0)
        def test_next():
            with open("ran", "a") as log:
                log.write("once")
        """,
    )
    assert project.run().outcomes() == {"test_forks": "passed", "test_next": "passed"}
    assert (project.root / "ran").read_text() == "once"


@pytest.mark.parametrize("workers", [1, 2])
def test_other_ways_to_ruin_a_process(project, workers):
    project.matrix('timeout = 20\npreload = ["json"]')
    ways = {
        "keyboard_interrupt": ("raise KeyboardInterrupt", "crashed"),
        "pytest_exit": ("pytest.exit('enough')", "crashed"),
        "system_exit": ("sys.exit(0)", "failed"),
        "kill_group": ("os.killpg(0, signal.SIGTERM)", "crashed"),
        "kill_parent": ("os.kill(os.getppid(), signal.SIGKILL); time.sleep(9)", "crashed"),
        "exec": ("os.execvp('true', ['true'])", "crashed"),
        "close_files": ("os.closerange(0, 1024)", "crashed"),
        "read_stdin": ("assert os.read(0, 1) == b''", "passed"),
        "change_folder": ("os.chdir('/')", "passed"),
    }
    tests = "".join(
        f"def test_{name}(): {code}\ndef test_after_{name}(): pass\n" for name, (code, _) in ways.items()
    )
    project.write("tests/test_a.py", f"import os, signal, sys, time, pytest\n{tests}")

    run = project.run(f"--workers={workers}")

    expected = {f"test_{name}": outcome for name, (_, outcome) in ways.items()}
    assert run.outcomes() == expected | {f"test_after_{name}": "passed" for name in ways}
    assert (run.code, run.problems(), project.survivors()) == (1, [], [])


def test_what_a_shared_fixture_starts_is_no_leak(project):
    project.matrix()
    project.write(
        "tests/test_a.py",
        """
        import concurrent.futures, os, subprocess, threading, pytest
        POOL = concurrent.futures.ThreadPoolExecutor()
        @pytest.fixture(scope="session")
        def server():
            stop = threading.Event()
            threading.Thread(target=stop.wait).start()
            with subprocess.Popen(["sleep", "100"]) as process:
                yield
                process.kill()
            stop.set()
        def test_uses(server): POOL.submit(int).result()
        def test_crashes(server): os._exit(1)
        def test_uses_again(server): POOL.submit(int).result()
        """,
    )
    run = project.run()
    assert run.outcomes() == {"test_uses": "passed", "test_crashes": "crashed", "test_uses_again": "passed"}
    assert (run.problems(), project.survivors()) == ([], [])


def test_a_worker_that_waits_for_the_others_has_not_hung_at_exit(project):
    project.matrix("exit_timeout = 7")
    project.write("tests/test_a.py", "import time\ndef test_short(): pass\ndef test_long(): time.sleep(9)")
    run = project.run("--workers=2")
    assert (run.code, run.problems()) == (0, [])


@pytest.mark.parametrize("workers", [1, 2])
def test_a_closed_stream_or_a_mock_harms_no_other_test(project, workers):
    project.matrix("timeout = 60")
    project.write(
        "tests/test_a.py",
        """
        import os, sys, time, pytest
        def test_closes(): sys.stdout.close()
        @pytest.mark.parametrize("name", ["time.monotonic", "time.clock_gettime", "os.getpid"])
        @pytest.mark.parametrize("value", [1, 10**12])
        def test_mocks(monkeypatch, name, value):
            monkeypatch.setattr(name, lambda *_: value)
            print("still captured")
        """,
    )
    outcomes = project.run(f"--workers={workers}").outcomes()
    assert (outcomes.pop("test_closes"), list(outcomes.values())) == ("failed", ["passed"] * 6)


@pytest.mark.parametrize(("ini", "workers"), [("", 2), ("-n 4 --dist loadfile", 1)])
def test_coverage_is_measured_whoever_chose_the_workers(project, ini, workers):
    project.matrix()
    project.write("pytest.ini", f"[pytest]\naddopts = -p pytest_cov {ini}")
    project.write("tests/test_a.py", "def test_a():\n    assert id\ndef test_b():\n    assert id")
    run = project.run(f"--workers={workers}", "--", "--cov=tests", "--cov-fail-under=100")
    assert (run.code, "Total coverage: 100.00%" in run.output) == (0, True), run.output


def test_unless_told_otherwise_a_suite_gets_the_workers_that_it_asks_for(project):
    project.matrix()
    project.write("pytest.ini", "[pytest]\naddopts = -n auto")
    project.write("tests/test_a.py", "def test_a(worker_id): assert worker_id != 'master'")
    run = project.run("--jobs=2", env={"PYTEST_XDIST_AUTO_NUM_WORKERS": "64"})
    assert (run.code, run.result()["workers"]) == (0, 2)


def test_a_controller_that_fails_is_reported_and_not_its_idle_workers(project):
    project.matrix()
    project.write("tests/conftest.py", "def pytest_configure_node(node): raise KeyError('no licence')")
    project.write("tests/test_a.py", "def test_a(): pass")
    problems = project.run("--workers=2").result()["problems"]
    assert [each["message"] for each in problems] == ["pytest failed: KeyError: 'no licence'"]


def test_a_listener_in_the_controller_hears_of_every_phase(project):
    project.matrix()
    project.write("tests/test_a.py", "def test_a(): pass\ndef test_b(): pass")
    assert project.run("--workers=2", "--", "--junitxml=own.xml").code == 0
    assert (project.root / "own.xml").read_text().count("<testcase ") == 2

    listener = """
        import os
        def note(what):
            if "PYTEST_XDIST_WORKER" not in os.environ:
                with open("heard", "a") as file: print(what, file=file)
        def pytest_runtest_logstart(): note("start")
        def pytest_runtest_logreport(report): note(report.when)
        """
    project.write("conftest.py", listener)
    assert project.run("--workers=2").code == 0
    assert sorted((project.root / "heard").read_text().split()) == sorted(
        ["start", "setup", "call", "teardown"] * 2
    )


def test_the_controller_is_spared_only_the_reports_that_say_nothing(project):
    project.matrix()
    tests = """
        def test_silent(): pass
        def test_with_a_property(record_property): record_property("key", "value")
        """
    project.write("tests/test_a.py", tests)
    summary = """
        def pytest_terminal_summary(terminalreporter):
            reports = [each for kind in ("", "passed") for each in terminalreporter.stats.get(kind, ())]
            heard = [f"{each.head_line}:{each.when}" for each in reports]
            if not hasattr(terminalreporter.config, "workerinput"):
                open("heard", "w").write(" ".join(sorted(heard)))
        """
    project.write("conftest.py", summary)
    assert project.run("--workers=2").code == 0
    expected = ["test_silent:call", "test_with_a_property:call", "test_with_a_property:teardown"]
    assert (project.root / "heard").read_text().split() == expected
