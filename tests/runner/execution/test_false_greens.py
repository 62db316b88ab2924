"""What plugins, forks, retries and shared fixtures may not hide, and whom they may not blame."""

import os
from pathlib import Path

import pytest

from gfxmatrix.supervision import storage

RACY = "def test_ok(): pass\ndef test_racy(): assert False"
UNSTABLE = '[[rules]]\nmatch = { test = "test_racy" }\naction = "unstable"\nreason = "racy"'
FINISH = "def pytest_sessionfinish(session, exitstatus):\n    "
AFTER_LOOP = "@pytest.hookimpl(wrapper=True)\ndef pytest_runtestloop(session):\n    yield\n    "


def messages(run):
    return [problem["message"] for problem in run.result()["problems"]]


@pytest.mark.parametrize(
    ("conftest", "rule", "workers", "said"),
    [
        (f"{FINISH}if not exitstatus: session.exitstatus = 1", UNSTABLE, 1, "exit status to 1"),
        (f"{FINISH}session.exitstatus = pytest.ExitCode.TESTS_FAILED", "", 1, "exit status to 1"),
        (f"{FINISH}if hasattr(session.config, 'workerinput'): session.exitstatus = 5", UNSTABLE, 2, "to 5"),
        (f"{FINISH}raise OSError('plugin bug')", UNSTABLE, 1, "plugin bug"),
        (f"{AFTER_LOOP}session.testsfailed += 1", "", 1, "exit status to 1"),  # as pytest-cov does
        ("atexit.register(os._exit, 3)", UNSTABLE, 1, "exited with status 3"),
        (
            "def pytest_runtest_logreport(report):\n    assert report.passed, 'plugin bug'",
            UNSTABLE,
            2,
            "plugin bug",
        ),
        (f"{AFTER_LOOP}os._exit(0)", UNSTABLE, 1, "between tests"),
    ],
)
def test_a_plugins_verdict_or_error_is_kept_beside_a_failed_test(project, conftest, rule, workers, said):
    project.matrix(rest=rule)
    project.write("tests/conftest.py", f"import atexit, os, pytest\n{conftest}")
    project.write("tests/test_a.py", RACY)
    run = project.run(f"--workers={workers}")
    assert (run.code, any(said in each for each in messages(run))) == (1, True), run.output


def test_an_unstable_failure_is_no_plugins_verdict(project):
    project.matrix(rest=UNSTABLE)
    project.write("tests/test_a.py", RACY)
    run = project.run("--workers=2")
    assert (run.code, messages(run)) == (0, [])


@pytest.mark.parametrize(
    ("conftest", "arguments"),
    [
        ("", ["--collect-only"]),
        ("", ["--setup-plan"]),
        ("import pytest\ndef pytest_collection_finish(): pytest.exit('done', returncode=0)", []),
    ],
)
def test_a_pytest_that_ends_well_without_running_the_tests_is_not_green(project, conftest, arguments):
    project.matrix()
    project.write("tests/conftest.py", conftest)
    project.write("tests/test_a.py", "def test_a(): pass")
    run = project.run("--", *arguments)
    assert (run.code, run.outcomes()) == (1, {"test_a": "not_run"})


def test_a_fork_that_falls_back_into_pytest_keeps_its_exit_status(project):
    project.matrix()
    project.write(
        "tests/test_a.py",
        """
        import os, sys, unittest, pytest

        def status_of(child):
            if (pid := os.fork()) == 0:
                exec(child)
                return None
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

        AT_IMPORT = status_of("assert False")

        @pytest.fixture(scope="module")
        def in_fixture(): return status_of("assert False")

        def test_import_and_fixture(in_fixture): assert (AT_IMPORT, in_fixture) == (1, 1)

        @pytest.mark.parametrize("child, code", [("assert False", 1), ("sys.exit(7)", 7), ("pass", 0)])
        def test_child(child, code): assert status_of(child) in (None, code)

        class Case(unittest.TestCase):
            def test_unittest(self): assert status_of("assert False") == 1
        """,
    )
    run = project.run()
    assert (run.code, list(run.outcomes().values())) == (0, ["passed"] * 5), run.output


def test_a_retry_that_excuses_itself_clears_nothing(project):
    project.matrix("retries = 1")
    project.write(
        "tests/test_a.py",
        """
        import os, pytest
        @pytest.mark.parametrize("excuse", ["skip", "xfail"])
        def test_a(excuse):
            if os.path.exists(excuse):
                getattr(pytest, excuse)("not now")
            os.mkdir(excuse)
            assert False
        """,
    )
    run = project.run()
    assert (run.code, set(run.outcomes().values())) == (1, {"failed"})


def test_a_shared_fixture_that_hangs_costs_two_timeouts(project):
    project.matrix("timeout = 60")
    project.write(
        "tests/test_a.py",
        """
        import time, pytest
        @pytest.fixture(scope="session", params=[999, 0])
        def context(request): time.sleep(request.param)
        @pytest.mark.timeout(1)
        @pytest.mark.parametrize("number", range(4))
        def test_a(context, number): pass
        """,
    )
    run = project.run()
    assert list(run.outcomes().values()) == ["timeout"] * 2 + ["error"] * 2 + ["passed"] * 4
    assert all("fixture context" in test["message"] for test in list(run.tests().values())[:4])


@pytest.mark.parametrize(
    ("blocks", "free", "free_files", "write_failed", "is_full"),
    [
        (1000, 0, 9, False, True),
        (1000, 500, 9, False, False),
        (1000, 500, 9, True, True),
        (10**6, 10**5, 9, True, False),
        (10**6, 10**5, 0, False, True),
        (0, 0, 9, True, False),
    ],
)
def test_when_the_temporary_folder_is_to_blame(monkeypatch, blocks, free, free_files, write_failed, is_full):
    status = os.statvfs_result((4096, 4096, blocks, free, free, 10, free_files, free_files, 0, 255))
    monkeypatch.setattr(os, "statvfs", lambda folder: status)
    assert storage.is_full(Path("tmp"), write_failed=write_failed) is is_full


def test_a_full_temporary_folder_is_a_storage_problem(project):
    """The supervisor is shown a full folder, since only root could mount one."""
    project.matrix()
    project.write(
        "site/sitecustomize.py",
        "import os\nos.statvfs = lambda folder: os.statvfs_result((4096, 4096, 9, 0, 0, 9, 9, 9, 0, 255))",
    )
    project.write("tests/test_a.py", "def test_a(): open('/dev/full', 'wb', 0).write(b'x')")
    paths = filter(None, (str(project.root / "site"), project.env.get("PYTHONPATH")))
    run = project.run(env={"PYTHONPATH": os.pathsep.join(paths)})
    assert (run.outcomes(), [kind for kind, _ in run.problems()]) == ({"test_a": "not_run"}, ["storage"])
