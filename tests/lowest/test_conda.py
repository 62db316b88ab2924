"""Run by the `lowest_pytest` session alone: in conda's Python 3.10, with plugins that no other test wants."""

import os
import pkgutil
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

import gfxmatrix
from projects import Project, Run


@pytest.fixture
def project(tmp_path):
    with closing(Project(tmp_path / "project")) as made:
        yield made


def test_every_module_can_be_imported():
    assert (sys.version_info[:2], pytest.__version__) == ((3, 10), "7.3.2")
    for module in pkgutil.walk_packages(gfxmatrix.__path__, "gfxmatrix."):
        if not module.name.endswith(("__main__", ".tox")):
            import_module(module.name)


def test_a_runner_that_is_installed_elsewhere_adopts_a_suite_that_has_no_plugins(project):
    project.write(
        "tests/test_a.py",
        """
        import pathlib, sys, time, pytest
        @pytest.fixture
        def resource():
            yield
            pathlib.Path("cleaned").touch()
        @pytest.mark.timeout(1)
        def test_hangs(resource): time.sleep(600)
        def test_where(): assert (sys.version_info[:2], pytest.__version__) == ((3, 10), "7.3.2")
        """,
    )
    activated = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = project.env | {"PATH": activated, "PYTEST_ADDOPTS": ""}
    for arguments in (["init"], ["run", "-n2", "--reports=out"]):
        command = [os.environ["NEWER_PYTHON"], "-m", "gfxmatrix", *arguments]
        done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True, timeout=240)

    run = Run(done.returncode, done.stdout + done.stderr, project.root / "out")
    assert run.outcomes() == {"test_hangs": "timeout", "test_where": "passed"}
    assert (run.result()["workers"], run.problems()) == (1, [("setting", "tests")])
    assert (project.root / "cleaned").exists()


def test_forked_tests_have_their_own_outcomes(project):
    project.matrix()
    project.write(
        "tests/test_a.py",
        """
        import os, pytest
        changed = []
        @pytest.mark.forked
        def test_passes(record_property): changed.append(record_property("key", 1))
        @pytest.mark.forked
        def test_fails():
            assert 1 == 2
        @pytest.mark.forked
        def test_aborts(): os.abort()
        def test_unharmed(): assert not changed
        """,
    )
    project.load_plugins("pytest_forked")
    run = project.run()

    assert list(run.outcomes().values()) == ["passed", "failed", "crashed", "passed"]
    passes, fails, *_ = run.tests().values()
    assert (passes["properties"], fails["message"], fails["line"]) == ([["key", 1]], "assert 1 == 2", 8)
    assert run.problems() == []


def test_pytest_randomly_has_one_seed_for_a_run_and_repro_gives_it_back(project):
    project.matrix()
    project.write(
        "tests/test_a.py",
        """
        import os, random, pytest
        @pytest.mark.parametrize("n", range(2))
        def test_ends_its_process(n, pytestconfig):
            with open("seen", "a") as file:
                print(pytestconfig.option.randomly_seed, file=file)
            os._exit(1)
        """,
    )
    project.load_plugins("randomly")

    def seeds():
        seen = set((project.root / "seen").read_text().split())
        (project.root / "seen").unlink()
        return seen

    def repeated(run):
        test = "tests/test_a.py::test_ends_its_process[0]"
        assert project.gfxmatrix("repro", run.reports / "host-cpu-fp32", test).code == 1
        return seeds()

    first = project.run()
    assert seeds() == {str(first.result()["drawn_seed"])} == repeated(first)
    second = project.run("--", "--randomly-seed", "7")
    assert seeds() == {"7"} == repeated(second)
    assert first.result()["drawn_seed"] != second.result()["drawn_seed"]
