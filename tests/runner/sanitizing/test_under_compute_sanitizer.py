"""Whole runs on a GPU that is not there, under a fake that replays compute-sanitizer's real reports."""

from pathlib import Path

import pytest

from devices.runs.conftest import host  # noqa: F401 (a fixture)
from fake_gpus import fake_tool

TOOLS = ["memcheck", "racecheck", "initcheck", "synccheck"]
SANITIZER = """#!/bin/sh
while case $1 in --tool=*) export TOOL=${1#*=};; --log-file=*) export LOG=${1#*=};; --*) ;; *) false;; esac
do shift; done
echo '========= COMPUTE-SANITIZER' > "$LOG"
"$@"
"""
REPLAY = '#!/bin/sh\ncat "$RECORDINGS/$1.$TOOL.log" >> "$LOG" 2> /dev/null; true\n'
LAUNCH = """
def launch(name):
    cuda()
    os.system(f"replay {name}")
"""


@pytest.fixture
def gpu(host, project, tmp_path):  # noqa: F811
    host.has("sm_90")
    fake_tool(tmp_path, "replay", REPLAY)
    fake_tool(tmp_path / "cuda", "compute-sanitizer", SANITIZER)
    project.env["RECORDINGS"] = str(Path(__file__).parent / "fixtures/recorded")
    return host


def kinds(run):
    found = {name: [each["kind"] for each in test.get("findings", ())] for name, test in run.tests().items()}
    return {name: each for name, each in found.items() if each}


def test_each_tool_has_a_pass_and_its_findings_land_on_their_tests(gpu, project):
    gpu.matrix("sm_90", run="workers = 2\nretries = 1")
    gpu.tests(
        f"""{LAUNCH}
import atexit
def test_race(): launch("transpose")
def test_clean(): launch("nothing"); note(os.environ["TOOL"])
def test_two_tools(): launch("output_not_cleared"); launch("no_guard_for_the_tail")
def test_dies(): launch("lane_outside_its_mask"); os.environ["TOOL"] != "synccheck" or os._exit(3)
def test_leak(): atexit.register(launch, "workspace_regrown")
"""
    )
    run = project.run("--sanitize")
    assert (run.code, run.result()["sanitized"], gpu.notes()) == (1, TOOLS, [[tool] for tool in TOOLS])
    assert kinds(run) == {
        "test_race": ["lds_race"],
        "test_two_tools": ["out_of_bounds", "uninitialised"],
        "test_dies": ["barrier"],
    }
    assert list(run.outcomes().values()) == ["failed", "passed", "failed", "crashed", "passed"]
    assert run.problems() == [("finding", "unit")]
    assert f"sanitized by {', '.join(TOOLS)}" in run.output

    refused = project.run("--last-failed", "--no-sanitize")
    assert (refused.code, "The earlier run was sanitized" in refused.output) == (2, True)

    shell = project.gfxmatrix("shell", "cuda130-sm90-fp32", "--sanitize", "--", "replay", "transpose")
    assert (shell.code, shell.output.count("race in LDS at lds_races.h")) == (1, 1)


def test_cases_of_a_batch_run_alone_until_a_finding_is_placed(gpu, project, batch):
    gpu.matrix("sm_90", run="sanitize = true")
    matrix = project.root / "test_matrix.toml"
    matrix.write_text(matrix.read_text().replace('pytest = ["tests"]', f'gtest = ["{batch}"]'))
    run = project.run()
    assert kinds(run) == {"Batch.racy": ["lds_race"], "Batch.racy_again": ["lds_race"]}
    assert list(run.outcomes().values()).count("passed") == 6
    assert [kind for kind, _ in run.problems()] == ["finding"]


def test_a_flood_of_reports_ends_the_test_and_a_tool_in_trouble_proves_nothing(gpu, project):
    gpu.matrix("sm_90")
    gpu.tests(
        f"""{LAUNCH}
def write(text):
    with open(os.environ["LOG"], "a") as log:
        log.write(text)

def test_flood():
    if os.environ["TOOL"] == "memcheck":
        launch("no_guard_for_the_tail")
        write("x" * (17 << 20) + "\\n")
        time.sleep(60)

def test_unsupported(): cuda(); write("========= Error: Device not supported\\n")
def test_later(): cuda()
"""
    )
    run = project.run("--sanitize")
    assert list(run.outcomes().values()) == ["failed", "not_run", "not_run"]
    assert "16 MiB of reports" in run.tests()["test_flood"]["details"]
    assert (run.result()["sanitized"], run.problems()) == ([], [("unsanitized", "unit")])
    assert "Device not supported" in run.output.partition("Infrastructure problems")[2]


def test_no_sequel_of_a_plain_run_passes_for_a_sanitized_one(project):
    project.matrix()
    project.write("tests/test_it.py", "def test_it(): pass")
    assert project.run().code == 0
    for flag, code in {"--resume": 2, "--last-failed": 1}.items():
        again = project.run(flag, "--sanitize")
        assert (again.code, "was not sanitized" in again.output) == (code, True)


def test_a_gpu_with_no_sanitizer_is_not_green(host, project):  # noqa: F811
    host.has("sm_90", "gfx90a")
    host.matrix("sm_90", "gfx90a", "cpu", run='without_gpu = ["emulate", "skip"]')
    host.tests("def test_it(): pass")
    run = project.run(env={"GFXMATRIX_SANITIZE": "1"})
    assert run.code == 3
    for cell, reason in {
        "cuda130-sm90-fp32": "compute-sanitizer is neither beside nvcc nor on PATH",
        "rocm64-gfx90a-fp32": "an AMD GPU has no sanitizer",
        "host-cpu-fp32": "the CPU has no sanitizer",
    }.items():
        result = run.result(cell)
        assert (result["status"], result["sanitized"], result["tests"]) == ("failed", [], [])
        assert reason in result["note"] and "--no-sanitize" in result["note"]
