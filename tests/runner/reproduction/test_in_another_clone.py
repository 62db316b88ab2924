"""A failure recorded in one clone, and `gfxmatrix repro` in another."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from fake_gpus import fake_amd_gpus, fake_toolchains
from gfxmatrix.plugin.seeds import seed_for
from projects import Project
from real_toolchains import write_matrix
from repositories import clone, commit, git

SEED = 41
TESTS = """
import os, pathlib, random, pytest

LEFT_ON = []

@pytest.mark.parametrize("n", range(4))
def test_earlier(n):
    if n == 1:
        LEFT_ON.append("tf32")

def test_victim():
    assert not LEFT_ON

def test_seed():
    assert random.random() != random.Random({unlucky}).random()

def test_variable():
    assert os.environ.get("HSA_XNACK") != "1" or "HIP_LAUNCH_BLOCKING" in os.environ

def test_third_time():
    with open("tries", "a") as file:
        file.write("x")
        assert file.tell() != 3

def test_crash():
    os.abort()
""".format(unlucky=seed_for(SEED, "tests/test_a.py::test_seed"))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("ci"))
    project.matrix()
    project.write("tests/test_a.py", TESTS)
    commit(project)
    project.write("tries", "xx")
    run = project.run(f"--seed={SEED}", env={"HSA_XNACK": "1"})
    assert list(run.outcomes().values()) == [*["passed"] * 4, *["failed"] * 4, "crashed"]
    return project, run


@pytest.fixture
def mine(recorded, tmp_path):
    """A clone, beside which the results lie as a downloaded artifact."""
    project, run = recorded
    shutil.make_archive(tmp_path / "artifact", "zip", run.reports)
    return clone(project, tmp_path / "mine")


def commands(output):
    return re.findall(r"^ +\$ (.*)$", output, re.MULTILINE)


def test_a_seed_dependent_failure_comes_back_with_the_pasted_command(recorded, mine):
    project, run = recorded
    assert mine.run("--", "-k", "test_seed").code == 0
    shutil.copytree(run.reports, mine.root / run.reports.relative_to(project.root))
    pasted = [shlex.split(line)[1:] for line in commands(run.output)]
    assert len(pasted) == 5

    again = mine.gfxmatrix(*next(words for words in pasted if words[-1].endswith("test_seed")))

    assert again.code == 1, again.output
    assert f"seed {SEED}" in again.output and "No recorded fact differs here." in again.output
    assert "The failure came back on the CPU." in again.output


def test_an_order_dependent_failure_is_narrowed_to_the_test_that_poisons_it(mine):
    run = mine.gfxmatrix("repro", "../artifact.zip", "test_victim", "--narrow")
    assert run.code == 1
    assert re.findall(r"test_victim (came back|did not come back)", run.output) == [
        "did not come back",
        "came back",
    ]
    assert "It is broken by tests/test_a.py::test_earlier[1]." in run.output

    shortest = mine.gfxmatrix(*shlex.split(commands(run.output)[-1])[1:])
    assert shortest.code == 1 and "1 passed, 1 failed" in shortest.output


def test_with_no_test_named_each_failure_gets_its_verdict(recorded, mine):
    result = recorded[1].reports / "host-cpu-fp32/result.json"
    run = mine.gfxmatrix("repro", result, env={"HIP_LAUNCH_BLOCKING": "1"})
    assert "As recorded: HIP_LAUNCH_BLOCKING unset, HSA_XNACK=1" in run.output
    back = re.findall(r"::(\w+) came back: (\w+)", run.output)
    assert back == [("test_seed", "failed"), ("test_variable", "failed"), ("test_crash", "crashed")]
    assert "Of 5 failures, 3 came back" in run.output
    assert commands(run.output)[-1].endswith("test_victim --replay")


def test_repeat_stops_at_the_first_failure(mine):
    run = mine.gfxmatrix("repro", "../artifact.zip", "test_third_time", "--repeat=50")
    assert (run.code, (mine.root / "tries").read_text()) == (1, "xxx")
    assert "in try 3 of 50" in run.output


def test_a_failure_that_is_fixed_passes_and_one_that_is_gone_does_not(mine):
    mine.write("tests/test_a.py", "def test_seed(): ...")
    fixed = mine.gfxmatrix("repro", "../artifact.zip", "test_seed", "--no-replay")
    assert fixed.code == 0 and "did not come back on the CPU, with 1 difference still open" in fixed.output
    gone = mine.gfxmatrix("repro", "../artifact.zip", "test_victim")
    assert gone.code == 2 and "was not collected" in gone.output


def test_only_the_victims_own_worker_is_replayed(project):
    # Whichever worker runs a test here is poisoned for its later ones.
    project.matrix()
    poisons = (
        "RAN = []\n@pytest.mark.parametrize('n', range(8))\ndef test(n): RAN.append(n); assert len(RAN) != 2"
    )
    project.write("tests/test_a.py", f"import pytest\n{poisons}")
    tests = project.run("--workers=2").result()["tests"]
    assert {test["worker"] for test in tests} == {0, 1}
    victim = max((test for test in tests if test["outcome"] == "failed"), key=lambda test: test["started"])

    run = project.gfxmatrix("repro", "reports/latest", victim["id"])

    assert run.code == 1 and "After the 1 test that its process had run" in run.output


def test_the_printed_commands_lead_from_the_branch_to_the_merge_that_ci_built(project, tmp_path):
    project.matrix()
    project.write("tests/test_a.py", "from limits import *\ndef test_a(): assert USED <= LIMIT")
    project.write("tests/limits.py", "USED = 1\n\n\n\nLIMIT = 9\n")
    commit(project)
    git(project, "checkout", "-b", "feature")
    project.write("tests/limits.py", "USED = 5\n\n\n\nLIMIT = 9\n")
    branch = commit(project)
    mine = clone(project, tmp_path / "mine")
    git(project, "checkout", "main")
    project.write("tests/limits.py", "USED = 1\n\n\n\nLIMIT = 5\n")
    main = commit(project)
    git(project, "merge", "feature", "--no-edit")
    job = clone(project, tmp_path / "job", "--depth=1")
    job.write("tests/test_a.py", "from limits import *\ndef test_a(): assert USED < LIMIT")
    failed = job.run()
    assert failed.result()["provenance"]["parents"] == [main, branch]

    before = mine.gfxmatrix("repro", failed.reports, "--compare")
    assert f"a merge of {main[:12]} and {branch[:12]}" in before.output
    assert f"{branch[:12]}, one side of that merge" in before.output
    subprocess.run(["sh", "-ec", "\n".join(commands(before.output))], cwd=mine.root, check=True)

    after = mine.gfxmatrix("repro", failed.reports)
    assert after.code == 1 and "No recorded fact differs here." in after.output


def test_a_result_runs_nothing_and_sets_no_loader_or_interpreter_variable(recorded, mine):
    mark = mine.root / "ran"
    mine.write("planted/sitecustomize.py", f"open({str(mark)!r}, 'w')")
    mine.write("planted.py", f"open({str(mark)!r}, 'w')")
    mine.write("tests/conftest.py", "import json, os\njson.dump(dict(os.environ), open('seen.json', 'w'))")
    variables = {
        "PYTHONPATH": "planted",
        "PYTEST_ADDOPTS": "-p planted",
        "PYTEST_PLUGINS": "planted",
        "LD_PRELOAD": "planted.so",
        "HSA_TOOLS_LIB": "planted.so",
        "BASH_ENV": "planted.sh",
    }
    result = recorded[1].result()
    result["pytest_args"] = ["-p", "planted", "--basetemp=tests"]
    result["provenance"] |= {
        "variables": variables,
        "matrix_variables": variables,
        "commit": "$(touch ran)",
        "image": "x; touch ran",
        "config": "planted.toml",
        "host": "\x1b[2J\n    $ touch ran",
        "packages": {"--index-url=x": "1", "a;touch ran": "1"},
    }
    mine.write("result.json", json.dumps(result))

    run = mine.gfxmatrix("repro", "result.json", "test_seed")

    assert "The failure came back" in run.output
    assert not mark.exists()
    seen = json.loads((mine.root / "seen.json").read_text())
    assert [name for name in variables if seen.get(name) != mine.env.get(name)] == []
    assert "\x1b" not in run.output
    assert not [line for line in commands(run.output) if re.search("touch|--index-url", line)]


def test_a_leak_comes_back_by_the_name_of_its_test(project):
    project.matrix()
    leaks = "import subprocess\ndef test_leaks(): subprocess.Popen(['sleep', '60'])"
    project.write("tests/test_a.py", f"{leaks}\ndef test_other(): ...")
    assert project.run("--strict").problems() == [("leak", "tests/test_a.py::test_leaks")]
    run = project.gfxmatrix("repro", "reports/latest", "test_leaks")
    assert run.code == 1 and "leak in tests/test_a.py::test_leaks came back" in run.output, run.output
    assert "1 passed" in run.output


def test_a_gpu_cells_failed_build_comes_back_with_no_gpu(project, tmp_path):
    build = '[build]\ncommands = [["sh", "-c", "echo k.c:1:1: error: no; exit 1"]]'
    write_matrix(project.root, build, toolchains=["rocm6.4"], archs=["gfx942"])
    project.env |= fake_toolchains(tmp_path) | fake_amd_gpus(tmp_path, [])
    assert project.run("--build-only").code == 1
    run = project.gfxmatrix("repro", "reports/latest")
    assert run.code == 1 and "The failure came back" in run.output, run.output


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["../artifact.zip", "test_sed"], "has no test 'test_sed'"),
        (["../artifact.zip", "--cell=host-cpu-fp16"], "Did you mean 'host-cpu-fp32'?"),
        (["../artifact.zip", "--narrow", "--no-replay"], "Use one of them."),
        (["test_matrix.toml"], "is not a gfxmatrix result"),
    ],
)
def test_a_wrong_argument_is_named(mine, arguments, said):
    run = mine.gfxmatrix("repro", *arguments)
    assert run.code == 2 and said in run.output
