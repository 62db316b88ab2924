import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from gfxmatrix.processes import tree

HANG = "import time, pytest\n{decorator}\ndef test_slow(): time.sleep({seconds})\ndef test_next(): pass\n"


@pytest.mark.parametrize(
    ("matrix", "ini", "arguments", "decorator"),
    [
        ("timeout = 500", "", [], "@pytest.mark.timeout(0.5)"),
        ("timeout = 500", "", ["--timeout=0.5"], ""),
        ("", "timeout = 0.5", [], ""),
        ("timeout = 0.5", "timeout = 500", [], ""),
        ("", "timeout = 0.5\ntimeout_method = thread", [], ""),
        ("timeout = 0.5", "", ["-p", "no:timeout"], ""),
    ],
    ids=["marker", "option", "ini", "matrix", "thread-method", "without-pytest-timeout"],
)
def test_each_source_of_a_limit(project, matrix, ini, arguments, decorator):
    project.matrix(matrix)
    project.write("pytest.ini", f"[pytest]\n{ini}")
    project.write("tests/test_a.py", HANG.format(decorator=decorator, seconds=100))
    env = {"PYTEST_ADDOPTS": ""} if "no:timeout" in arguments else {}

    run = project.run("--", *arguments, env=env)

    assert run.outcomes() == {"test_slow": "timeout", "test_next": "passed"}
    assert run.tests()["test_slow"]["message"] == "timed out after 0.5 s in its call"


def test_a_marker_can_lengthen_or_lift_the_limit(project):
    project.matrix("timeout = 0.3")
    project.write(
        "tests/test_a.py",
        """
        import time, pytest
        @pytest.mark.timeout(100)
        def test_longer(): time.sleep(0.6)
        @pytest.mark.timeout(0)
        def test_unlimited(): time.sleep(0.6)
        @pytest.fixture
        def slow(): time.sleep(0.2)
        @pytest.mark.timeout(0.1, func_only=True)
        def test_call_only(slow): time.sleep(100)
        """,
    )
    run = project.run()
    assert run.outcomes() == {
        "test_longer": "passed",
        "test_unlimited": "passed",
        "test_call_only": "timeout",
    }
    assert run.tests()["test_call_only"]["phase"] == "call"


def test_a_hang_is_announced_early_and_leaves_evidence(project):
    project.matrix("timeout = 3")
    project.write(
        "tests/test_a.py",
        """
        import os, pathlib, subprocess, pytest
        @pytest.fixture
        def resource():
            yield
            pathlib.Path("cleaned").touch()
        def test_stuck(resource):
            print("last words", flush=True)
            pathlib.Path(os.environ["GFXMATRIX_LAST_KERNEL"]).write_text("spin, grid (1, 1, 1)\\n")
            subprocess.run(["sleep", "99"])
        """,
    )
    run = project.run()

    test = run.tests()["test_stuck"]
    assert "last words" in test["output"]
    assert "test_stuck" in test["evidence"]["stacks"]
    assert "sleep 99" in test["evidence"]["stacks"]
    assert test["evidence"]["last_kernel"] == "spin, grid (1, 1, 1)"
    assert run.output.index("test_stuck is still running") < run.output.index("TIMEOUT")
    assert (project.root / "cleaned").exists()


def test_an_expected_failure_that_hangs_is_still_a_timeout(project):
    project.matrix("timeout = 0.3")
    project.write("tests/test_a.py", HANG.format(decorator="@pytest.mark.xfail", seconds=100))
    assert project.run().outcomes() == {"test_slow": "timeout", "test_next": "passed"}


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("fault", "kind"),
    [("import time; time.sleep(100)", "collection_hang"), ("import os; os.abort()", "collection_crash")],
)
def test_a_bad_file_or_conftest_is_named_and_the_others_run(project, workers, fault, kind):
    project.matrix('collect_timeout = 3\npreload = ["json"]')
    project.write("tests/test_bad.py", fault)
    project.write("tests/deep/conftest.py", fault)
    project.write("tests/deep/test_below.py", "def test_below(): pass")
    project.write("tests/test_good.py", "def test_good(): pass")
    project.write("tests/test_syntax.py", "def (")

    run = project.run(f"--workers={workers}")

    assert sorted(run.problems()) == [(kind, "tests/deep/conftest.py"), (kind, "tests/test_bad.py")]
    assert run.outcomes() == {"test_good": "passed", "tests/test_syntax.py": "error"}
    assert (run.code, project.survivors()) == (1, [])


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("import time; time.sleep(100)", "collection_hang"),
        ("import os; os.abort()", "collection_crash"),
        ("import nowhere", "pytest"),
    ],
)
def test_a_bad_first_conftest_is_named(project, fault, kind):
    project.matrix("collect_timeout = 2")
    project.write("tests/conftest.py", fault)
    project.write("tests/test_a.py", "def test_a(): pass")
    run = project.run()
    assert (run.code, run.problems()) == (1, [(kind, "tests/conftest.py")])


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("conftest", "kind"),
    [
        ("import atexit, time\ndef pytest_runtest_call(): atexit.register(time.sleep, 100)", "exit_hang"),
        ("import time\ndef pytest_sessionfinish(): time.sleep(100)", "exit_hang"),
        ("import atexit, os\ndef pytest_runtest_call(): atexit.register(os.abort)", "exit_crash"),
    ],
    ids=["atexit-hang", "sessionfinish-hang", "atexit-crash"],
)
def test_a_fault_at_exit_fails_the_cell_and_no_test(project, workers, conftest, kind):
    project.matrix('exit_timeout = 2\npreload = ["json"]')
    project.write("tests/conftest.py", conftest)
    project.write("tests/test_a.py", "def test_a(): pass\ndef test_b(): pass")

    run = project.run(f"--workers={workers}")

    assert run.outcomes() == {"test_a": "passed", "test_b": "passed"}
    assert {found for found, _ in run.problems()} == {kind}
    assert (run.code, project.survivors()) == (1, [])


def test_the_cells_limit_names_the_running_test(project):
    project.matrix("cell_timeout = 6")
    project.write("tests/test_a.py", "def test_first(): pass\n" + HANG.format(decorator="", seconds=100))

    run = project.run()

    assert run.outcomes() == {"test_first": "passed", "test_slow": "not_run", "test_next": "not_run"}
    assert run.problems() == [("cell_timeout", "tests/test_a.py::test_slow")]
    assert (run.code, run.result()["status"], project.survivors()) == (1, "failed", [])


def test_a_stopped_process_takes_a_signal_in_its_main_thread_before_it_runs_on():
    program = """
import faulthandler, os, signal, threading, time
faulthandler.register(signal.SIGUSR1, all_threads=False)
for _ in range(8):
    threading.Thread(target=time.sleep, args=[60], daemon=True).start()
def stops(): os.kill(os.getpid(), signal.SIGSTOP)
for _ in range(30):
    stops()
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE, text=True) as child:
        for _ in range(30):
            os.waitpid(child.pid, os.WUNTRACED)
            tree.send_signal(child.pid, signal.SIGUSR1)
            tree.send_signal(child.pid, signal.SIGCONT)
        assert child.stderr.read().count("in stops") == 30


def test_in_a_container_stacks_come_from_faulthandler(project):
    launcher = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*launcher, "true"]).returncode:
        pytest.skip("this machine allows no PID namespace")
    project.matrix("timeout = 1", f"[toolchains.host]\nlauncher = {json.dumps(launcher)}")
    project.write(
        "tests/test_a.py",
        """
        import ctypes, signal
        def test_stuck():
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            ctypes.PyDLL(None).system(b"sleep 100")
        def test_next(): pass
        """,
    )
    run = project.run()

    assert run.outcomes() == {"test_stuck": "timeout", "test_next": "passed"}
    assert 'test_a.py", line 5 in test_stuck' in run.tests()["test_stuck"]["evidence"]["stacks"]
    assert project.survivors(patience=5) == []
