"""What was made with the first release goes on working. The release itself is taken from git, and run."""

import ast
import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from repositories import commit

RELEASE = "b768494"
ROOT = Path(__file__).parents[2]
FLAGS = """
import json
from gfxmatrix.frontends.cli import cli
def flags(command, path):
    yield from (f"{path} {name}" for each in command.params for name in each.opts)
    for name in command.list_commands(None) if hasattr(command, "list_commands") else ():
        yield from flags(command.get_command(None, name), f"{path} {name}")
print(json.dumps(list(flags(cli, ""))))
"""
TESTS = """
import os, signal, time
def test_passes(): pass
def test_fails(): assert os.path.exists("mended")
def test_stops():
    if os.path.exists("stop"):
        open("stopping", "w").close()
        time.sleep(60)
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone does not have the commit {RELEASE}")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


@pytest.fixture
def old(release):
    return {"PYTHONPATH": str(release / "runner")}


def printed(project, *arguments, env=(), cwd=None):
    env = project.env | dict(env)
    return subprocess.check_output([sys.executable, *arguments], cwd=cwd or project.root, env=env, text=True)


def test_what_its_docs_templates_and_suites_import_is_there(release):
    places = [
        "README.md",
        "noxfile.py",
        "docs",
        "examples",
        "kernels",
        "benchmarks",
        "runner/gfxmatrix/frontends/starter/templates",
    ]
    places += [f"tests/{name}" for name in ("primitives", "sparse", "tf32", "planted")]
    found = subprocess.check_output(
        ["grep", "-rhoIE", "from gfxmatrix[a-z_.]* import [A-Za-z_, ]+", *places], cwd=release, text=True
    )
    statements = [ast.parse(line).body[0] for line in set(found.splitlines())]
    assert len(statements) > 15
    for statement in statements:
        module = importlib.import_module(statement.module)
        assert [name.name for name in statement.names if not hasattr(module, name.name)] == [], (
            statement.module
        )


def test_its_flags_are_there(project, old):
    was, now = (set(json.loads(printed(project, "-c", FLAGS, env=env))) for env in (old, {}))
    assert (" run --resume" in was, was - now) == (True, set())


def test_its_matrix_has_the_same_sessions(project, release, old):
    was, now = (printed(project, "-m", "nox", "-l", env=env, cwd=release) for env in (old, {}))
    assert (was, "rocm65-fp16" in now) == (now, True)


def test_the_project_that_it_starts_passes(project, old):
    assert project.gfxmatrix("init", env=old).code == 0
    first = json.loads(project.gfxmatrix("list", "--json").output)[0]["name"]
    run = project.finish(project.start("-s", first, module="nox"))
    assert (run.code, set(run.outcomes().values())) == (0, {"passed"})


def test_its_runs_are_reported_rerun_and_found_in_its_history(project, old):
    project.matrix()
    project.write("tests/test_a.py", TESTS)
    commit(project)
    assert project.run("--reports=old", env=old).code == 1
    assert project.gfxmatrix("report", "old", "--html=old.html").code == 1

    project.write("mended", "")
    assert project.run("--last-failed", "--reports=old").code == 0
    assert re.search(r"2 passed, 1 flaky", project.gfxmatrix("report", "old").output)
    assert "test_fails" in project.gfxmatrix("history", "flaky").output


def test_a_run_of_it_that_was_interrupted_is_resumed(project, old):
    project.matrix()
    project.write("tests/test_a.py", TESTS)
    commit(project)
    stop = project.write("stop", "")
    process = project.start("run", "--jobs=1", env=old)
    project.wait_for("stopping")
    process.terminate()
    assert project.finish(process).code == 130

    stop.unlink()
    project.write("mended", "")
    run = project.run("--resume")
    assert run.outcomes() == {"test_passes": "passed", "test_fails": "failed", "test_stops": "passed"}
    assert (run.code, run.problems()) == (1, [])


@pytest.mark.parametrize("name", ["nox", "testing"])
def test_each_public_name_exists_and_is_in_the_manual(name):
    module, page = (
        importlib.import_module(f"gfxmatrix.{name}"),
        (ROOT / "docs/guides/writing-tests.md").read_text(),
    )
    assert [each for each in module.__all__ if not (hasattr(module, each) and f"`{each}" in page)] == []
