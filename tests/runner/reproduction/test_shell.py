"""`gfxmatrix shell`"""

import subprocess
import sys

import pytest

from gfxmatrix.plugin.seeds import seed_for

SETTINGS = """
[build]
commands = [["touch", "{build_dir}/built"]]
[dtypes.fp16]
env = { OF_THE_CELL = "yes" }
[[rules]]
match = { test = "*test_ruled_out" }
action = "skip"
reason = "a rule"
"""
SEED = seed_for(9, "tests/test_a.py::test_same_seed_as_a_run")
TESTS = f"""
import os, random

def test_in_the_cell(cell, dtype):
    assert (dtype.name, os.environ["OF_THE_CELL"]) == ("fp16", "yes")
    assert (cell.build_dir / "built").exists()

def test_same_seed_as_a_run():
    assert random.random() == random.Random({SEED}).random()

def test_ruled_out():
    assert False

def test_to_debug():
    answer = 6 * 7
    assert False
"""


@pytest.fixture
def library(project):
    project.matrix(rest=SETTINGS, dtypes=["fp16", "fp32"])
    project.write("tests/test_a.py", TESTS)
    return project


def test_plain_pytest_and_its_debugger_work_in_the_shell(library):
    process = library.start("shell", "host-cpu-fp16", "--seed=9", env={"SHELL": "sh"}, stdin=subprocess.PIPE)
    typed = "printf 'p answer\\nc\\n' | pytest --pdb\nexit 7\n"
    run = library.finish(process, input=typed)
    assert run.code == 7
    assert "(Pdb) 42" in run.output and "1 failed, 2 passed, 1 skipped" in run.output, run.output


def test_a_command_runs_in_place_of_the_shell(library):
    run = library.gfxmatrix(
        "shell", "host-fp32", "--", "sh", "-c", 'echo "in $GFXMATRIX_CELL"; kill -TERM $$'
    )
    assert run.code == 143 and "in host-cpu-fp32" in run.output


def test_the_cell_reaches_through_a_launcher_that_passes_no_variables(library):
    launcher = (
        f'[toolchains.host]\nlauncher = ["env", "-i", "PATH=/usr/bin:/bin"]\npython = "{sys.executable}"'
    )
    library.matrix(rest=SETTINGS + launcher, dtypes=["fp16"])
    run = library.gfxmatrix("shell", "host-cpu-fp16", "--", "pytest", "-k", "in_the_cell")
    assert run.code == 0 and "1 passed" in run.output, run.output


def test_several_cells_are_refused(library):
    run = library.gfxmatrix("shell", "host-*")
    assert run.code == 2 and "Name one: host-cpu-fp16, host-cpu-fp32." in run.output
