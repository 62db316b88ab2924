"""The corpus, and every kind of suite, on one build."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from real_toolchains import any_hip, name_of, write_matrix

CORPUS = Path(__file__).parents[3] / "examples/sanitizer"
SETTINGS = """
[run]
without_gpu = "emulate"
[build]
sources = ["bugs.hip"]
[suites.bugs]
pytest = ["test_bugs.py"]
[suites.moments]
pytest = ["test_moments.py"]
[suites.googletest]
gtest = ["batch"]
[suites.command]
command = ["./batch", "--gtest_filter=Batch.racy"]
[suites.ctest]
ctest = "ctest"
[[rules]]
action = "accept"
match = { suite = "moments" }
finding = { kernel = "count_keys" }
reason = "the counts are only a hint"
"""
CTEST = """
add_test(ctest_leaky ../batch --gtest_filter=Last.leaky)
add_test(ctest_script sh -c "../batch --gtest_filter=*.racy > /dev/null")
"""
RACE = ("failed", "call", ["lds_race"])
CLEAN = ("passed", "call", [])


def test_each_bug_is_found_at_its_line_and_fails_the_test_that_met_it(project, batch):
    shutil.copytree(CORPUS, project.root, ignore=shutil.ignore_patterns(".*", "reports"), dirs_exist_ok=True)
    shutil.copy(Path(__file__).parent / "fixtures/test_moments.py", project.root)
    shutil.copy(batch, project.root / "batch")
    project.write("ctest/CTestTestfile.cmake", CTEST)
    write_matrix(project.root, SETTINGS, toolchains=[name_of(any_hip())], archs=["gfx1100"])
    run = project.run("--sanitize")
    assert (run.code, run.result()["sanitized"]) == (1, ["simulator"])

    score = subprocess.run(
        [sys.executable, "score.py", run.reports], cwd=project.root, stdout=subprocess.PIPE, text=True
    )
    assert score.returncode == 0, score.stdout
    assert score.stdout.count("| found |") >= 40

    endings = {
        name: (test["outcome"], test["phase"], sorted({each["kind"] for each in test.get("findings", ())}))
        for name, test in run.tests().items()
        if test["suite"] != "bugs"
    }
    assert endings == {
        "test_dies": ("crashed", "call", ["lds_race"]),
        "test_hangs": ("timeout", "call", ["lds_race"]),
        "test_setup": ("failed", "setup", ["lds_race"]),
        "test_teardown": ("failed", "teardown", ["lds_race"]),
        **dict.fromkeys(("test_leaks", "Last.leaky", "ctest_leaky"), ("failed", "teardown", ["leak"])),
        "test_accepted": ("passed", "call", ["lds_race"]),
        "ctest_script": RACE,
        **dict.fromkeys(("test_expected_to_fail", "test_skips_itself", "command"), RACE),
        **dict.fromkeys(("Batch.racy", "Batch.racy_again"), RACE),
        **dict.fromkeys(("test_clean", "TornDown.innocent", "Last.tidy"), CLEAN),
        **dict.fromkeys(("Batch.before", "Batch.between", "Batch.after"), CLEAN),
    }
    strays = [(each["where"], each["finding"]["kind"]) for each in run.result()["problems"]]
    assert sorted(strays) == [("batch", "uninitialised"), ("moments", "global_race")]

    transposed = run.tests()["test_buggy[transpose]"]
    assert re.search(r"transpose_tile<false>: .*wave \d of workgroup \(0, 0, 0\)", transposed["message"])
    project.gfxmatrix("report", run.reports, "--json", "causes.json")
    causes = json.loads((project.root / "causes.json").read_bytes())["causes"]
    (racy,) = (each for each in causes if "transpose_tile" in each["message"] and each["finding"])
    assert racy["count"] == 11
    assert "Accepted by rules[0]: the counts are only a hint" in run.output.partition("Accepted findings")[2]

    again = project.gfxmatrix("repro", run.reports, "test_buggy[histogram_cleared_late]")
    assert (again.code, "The failure came back" in again.output) == (1, True)
    shell = project.gfxmatrix("shell", run.cells()[0], "--sanitize", "--", "./batch", "--gtest_filter=*.racy")
    assert (shell.code, transposed["message"].splitlines()[0] in shell.output) == (1, True)
