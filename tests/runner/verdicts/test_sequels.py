"""--resume, --last-failed, and runs into a folder that holds results."""

import json
import subprocess
import sys

import pytest

from repositories import commit

R = "--reports=r"


def test_a_resumed_run_runs_only_what_is_left_and_keeps_its_failures(world):
    assert world.run(R, a1="fail", b1="interrupt") == 130
    assert (world.run(R, "--resume"), world.started) == (1, ["b1", "b2"])
    assert world.outcomes("r") == {"a1": "failed", "a2": "passed", "b1": "passed", "b2": "passed"}
    assert not list(world.project.root.glob("r/*/earlier"))


@pytest.mark.parametrize("in_git", [False, True])
def test_a_run_is_not_resumed_on_other_code(world, in_git):
    if in_git:
        commit(world.project)
    world.run(R, b1="interrupt")
    world.edit("a1")
    assert (world.run(R, "--resume"), world.started) == (2, [])
    assert "The code has changed" in world.output


def test_a_resumed_run_keeps_its_repeats_and_its_strictness(world):
    world.run(R, "--repeat=3", "--strict", a2="interrupt")
    assert world.run(R, "--resume") == 0
    assert sorted(world.started) == sorted(["a1", "a2", "b1", "b2"] * 3)
    (file,) = world.project.root.glob("r/*/result.json")
    assert json.loads(file.read_bytes())["owed"].items() >= {"repeat": 3, "strict": True}.items()


def test_a_resumed_run_with_fewer_tests_still_owes_the_others(world):
    world.run(R, a2="interrupt")
    assert world.run(R, "--resume", "--", "-k", "a2") == 1
    assert (world.run(R, "--resume"), world.started) == (0, ["b1", "b2"])


@pytest.mark.parametrize(
    ("arguments", "moods"), [([], {"b1": "skip"}), (["--", "-k", "a1"], {}), (["--build-only"], {})]
)
def test_a_rerun_owes_every_failure_until_it_passes(world, arguments, moods):
    world.run(a1="fail", b1="fail")
    assert world.run("--last-failed", *arguments, **moods) != 0
    assert world.run("--last-failed", b1="skip") == 1
    assert (world.run("--last-failed"), "b1" in world.started) == (0, True)


def test_a_rerun_after_a_fix_passes_and_credits_the_new_code_with_no_old_pass(world):
    world.edit("b1")
    world.run(R)
    world.edit()
    assert (world.run(R, "--last-failed"), world.outcomes("r")) == (0, {"b1": "passed"})
    assert (world.report("r"), "different code" in world.output) == (1, True)
    assert (world.run(R), world.report("r")) == (0, 0)


def test_a_rerun_in_its_folder_keeps_what_it_did_not_run(world):
    world.run(R, a1="fail", b1="fail")
    assert world.run(R, "--last-failed", "--", "-k", "b1") == 1
    assert world.outcomes("r") == {"a1": "failed", "a2": "passed", "b1": "flaky", "b2": "passed"}


@pytest.mark.parametrize("mood", ["error", "crash"])
def test_a_rerun_clears_a_broken_file_only_by_running_all_of_it(world, mood):
    world.run(R, b=mood)
    assert world.run(R, "--last-failed", "--", "-k", "b1") == 1
    assert (world.run(R, "--last-failed"), world.report("r")) == (0, 0)
    assert set(world.outcomes("r")) == {"a1", "a2", "b1", "b2"}


def test_no_failure_to_rerun_is_no_proof_of_other_code(world):
    world.run()
    world.edit("a1")
    assert (world.run("--last-failed"), "not known to be of this code" in world.output) == (1, True)


def test_a_rerun_of_one_cell_remembers_the_others(world):
    world.project.matrix(dtypes=["fp16", "fp32"])
    world.run(a1="fail")
    assert world.run("--last-failed", "host-cpu-fp16") == 0
    assert (world.run("--last-failed", a1="fail"), "host-cpu-fp32" in world.output) == (1, True)


def test_a_narrow_run_leaves_the_rest_of_its_folder_standing(world):
    world.run(R, b="crash")
    assert (world.run(R, "--", "tests/test_a.py"), world.report("r")) == (0, 1)
    assert (world.run(R, b1="skip", b2="skip"), world.report("r")) == (0, 1)
    assert (world.run(R), world.report("r")) == (0, 0)
    assert not list(world.project.root.glob("r/*/earlier"))


def test_a_cell_whose_result_is_lost_is_missed(world):
    world.project.matrix(dtypes=["fp16", "fp32"])
    world.run(R)
    (world.project.root / "r/host-cpu-fp16/result.json").unlink()
    assert (world.report("r"), "No result for 1 of the expected cells" in world.output) == (1, True)
    assert (world.run(R, "--resume"), len(world.started), world.report("r")) == (0, 4, 0)


def test_shards_that_collected_other_tests_do_not_merge(world):
    assert (world.run(R, "--shard=1/2"), world.run(R, "--shard=2/2", b="error")) == (0, 1)
    assert (world.report("r"), "did not collect the same tests" in world.output) == (1, True)
    assert world.run(R, "--shard=1/2", b="error") == 1


def test_a_cell_that_was_only_built_is_not_the_expected_one(world):
    world.project.matrix(rest='[build]\ncommands = [["true"]]')
    world.project.write("expected.json", '["host-cpu-fp32"]')
    assert (world.run(R, "--build-only"), world.report("r")) == (0, 0)
    assert (world.report("r", "--expect=expected.json"), "No test ran in 1" in world.output) == (1, True)


def test_a_closed_standard_output_harms_nothing(project):
    project.matrix()
    project.write("tests/test_a.py", "def test_a(): pass")
    done = subprocess.run(
        ["sh", "-c", 'exec "$0" -m gfxmatrix run >&-', sys.executable],
        cwd=project.root,
        env=project.env,
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
