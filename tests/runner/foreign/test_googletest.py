import json
import re
import subprocess
from collections import Counter

import pytest

from foreign.googletest_runs import by_case, problems, run, starts
from projects import Project
from real_toolchains import gfxmatrix, message_of, outcomes, run_cells, write_matrix, write_program


def test_googletests_samples_end_as_when_run_directly(samples, tmp_path):
    expected = {}
    for program in samples.rglob("sample*_unittest"):
        subprocess.run([program, f"--gtest_output=json:{tmp_path}/direct.json"], capture_output=True)
        for suite in json.loads((tmp_path / "direct.json").read_text())["testsuites"]:
            for case in suite["testsuite"]:
                name = f"googletest/{program.name}::{suite['name']}.{case['name']}"
                expected[name] = "failed" if "failures" in case else "passed"
    done, results = run_cells(samples, "--", "-n", "2")
    assert outcomes(results["host-cpu-fp32"]) == expected
    assert (len(expected) > 50, list(expected.values()).count("failed")) == (True, 1)
    assert (done.returncode, results["host-cpu-fp32"]["problems"]) == (1, [])


@pytest.mark.parametrize(
    "env", [{"GTEST_BRIEF": "1", "GTEST_COLOR": "yes"}, {"QUIET": "all"}, {"QUIET": "passes"}]
)
def test_each_case_has_its_own_outcome_whatever_the_printer(cases, env):
    code, result = run(cases, "Plain*", env=env)
    assert by_case(result) == {
        "PlainDeathTest.Dies": "passed",
        "Plain.Passes": "passed",
        "Plain.Fails": "failed",
        "Plain.Skips": "skipped",
        "Plain.DISABLED_Off": "skipped",
        "Plain.PrintsNoNewline": "passed",
    }
    assert (code, result["problems"]) == (1, [])
    assert "Which is: 2" in message_of(result, "Fails")
    assert message_of(result, "Skips") == "no tensor cores"


def test_cases_run_in_batches_and_under_the_rules(cases):
    rules = """
[[rules]]
match = { test = "*Passes/1?" }
action = "skip"
reason = "the teens"
[[rules]]
match = { test = "*::Plain.Fails" }
action = "xfail"
reason = "known"
"""
    code, result = run(cases, "*Many*:Plain.Fails", settings=rules)
    expected = {f"Range/Many.Passes/{n}": "skipped" if 10 <= n < 20 else "passed" for n in range(100)}
    assert (code, by_case(result)) == (0, expected | {"Plain.Fails": "xfailed"})
    assert starts(cases) == ["list", "run"]


def test_workers_share_a_large_binary_and_run_no_case_twice(cases, tmp_path):
    code, result = run(cases, "*Many*", "--workers=2", env={"RAN": str(tmp_path / "ran")})
    assert sorted(map(int, (tmp_path / "ran").read_text().split())) == list(range(1010))
    assert sorted(Counter(test["worker"] for test in result["tests"]).values()) == [505, 505]
    assert (code, starts(cases)) == (0, ["list", "run", "run"])


@pytest.mark.parametrize(("workers", "env"), [("1", {}), ("2", {}), ("1", {"QUIET": "passes"})])
def test_a_hang_or_crash_is_pinned_on_its_case_and_the_rest_run(cases, workers, env):
    code, result = run(cases, "Faults.*", "--", "-n", workers, settings="[run]\ntimeout = 3", env=env)
    assert by_case(result) == {
        "Faults.First": "passed",
        "Faults.Second": "passed",
        "Faults.Segfaults": "crashed",
        "Faults.AfterSegfault": "passed",
        "Faults.Hangs": "timeout",
        "Faults.AfterHang": "passed",
        "Faults.ExitsWithZero": "crashed",
        "Faults.Last": "passed",
    }
    assert (code, result["problems"]) == (1, [])
    assert "SIGSEGV" in message_of(result, ".Segfaults")
    assert "about to fault" in message_of(result, ".Segfaults")
    assert starts(cases) == ["list"] + ["run"] * 4
    (hung,) = (test for test in result["tests"] if test["outcome"] == "timeout")
    assert "waiting for the device" in hung["output"]


def test_a_hang_keeps_its_output_also_as_the_first_case(cases):
    _, result = run(cases, "Faults.Hangs", settings="[run]\ntimeout = 2")
    (hung,) = result["tests"]
    assert (hung["outcome"], "waiting for the device" in hung["output"]) == ("timeout", True)


@pytest.mark.parametrize(
    ("variable", "kind"), [("HANG_AT_EXIT", "exit_hang"), ("CRASH_AT_EXIT", "exit_crash")]
)
def test_a_binary_that_prints_passed_must_also_end_well(cases, variable, kind):
    limits = "[run]\ntimeout = 4\nexit_timeout = 5"
    code, result = run(cases, "Faults.First:Faults.Second:Faults.Last", settings=limits, env={variable: "1"})
    assert list(by_case(result).values()) == ["passed"] * 3
    assert (code, problems(result)) == (1, [(kind, "cases")])


@pytest.mark.parametrize(
    ("trouble", "quiet", "text", "ends"),
    [
        ("soft", {}, "handle is stale", ["passed", "passed", "passed", "fixture"]),
        ("leak", {"QUIET": "all"}, "4096 bytes leaked", ["passed", "passed", "passed", "fixture"]),
        ("fatal", {}, "no handle", ["error"] * 3),
        ("skip", {"QUIET": "all"}, "no accelerator", ["skipped"] * 3),
        ("tables", {"QUIET": "all"}, "cannot load tables", ["passed", "error", "error"]),
        ("crash", {}, "SIGABRT", ["crashed"] * 3),
    ],
)
def test_trouble_outside_any_case_keeps_its_text(cases, trouble, quiet, text, ends):
    code, result = run(cases, "Plain.Passes:Tables.*", env={"TROUBLE": trouble, **quiet})
    told = result["tests"] + [each for each in result["problems"] if each["kind"] != "no_tests"]
    assert (code, [each.get("outcome") or each["kind"] for each in told]) == (1, ends)
    assert all(text in each["message"] for each in told if each.get("outcome") != "passed")
    assert len(starts(cases)) <= 3


def test_googletests_own_settings_are_honoured_or_refused_aloud(cases):
    shard = {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": "1", "GTEST_ALSO_RUN_DISABLED_TESTS": "1"}
    shard["GTEST_FILTER"] = "Plain.*:State.*"
    direct = subprocess.run([cases], env=shard, capture_output=True).stdout.decode(errors="replace")
    refused = {"GTEST_REPEAT": "2", "GTEST_SHUFFLE": "1", "GTEST_OUTPUT": "xml"}
    write_matrix(cases.parent, '[suites.unit]\ngtest = ["cases"]\nargs = ["--gtest_fail_fast"]')
    result = run_cells(cases.parent, env=shard | refused)[1]["host-cpu-fp32"]
    assert list(by_case(result)) == re.findall(r"RUN +\] (.+)", direct)
    assert list(by_case(result).values()) == ["failed", "failed", "passed", "passed"]
    assert {each["message"].partition(" ")[0] for each in result["problems"]} == {
        *(f"{name}={value}" for name, value in refused.items()),
        "--gtest_fail_fast",
        "GTEST_FILTER=Plain.*:State.*",
        "GTEST_TOTAL_SHARDS=2",
    }


def test_a_binary_that_is_missing_or_gives_no_list_does_not_stop_the_others(cases, tmp_path):
    write_program(tmp_path / "other", "echo libamdhip64.so.6: cannot open; exit 127")
    write_program(tmp_path / "stuck", "exec sleep 60")
    suite = (
        '[suites.unit]\ngtest = ["gone*", "other", "stuck", "cases"]\nargs = ["--gtest_filter=Plain.Passes"]'
    )
    write_matrix(tmp_path, suite + "\n[run]\ncollect_timeout = 8")
    done, results = run_cells(tmp_path)
    result = results["host-cpu-fp32"]
    assert (done.returncode, outcomes(result)["cases::Plain.Passes"]) == (1, "passed")
    assert "no executable file matches gone*" in message_of(result, "gone*")
    assert "libamdhip64.so.6: cannot open" in message_of(result, "other")
    assert problems(result) == [("collection_hang", "stuck")]


def test_repro_finds_the_case_that_breaks_a_later_one(cases, tmp_path):
    _, result = run(cases, "State.*")
    assert by_case(result)["State.Victim"] == "failed"
    (reports,) = tmp_path.glob(".reports*")
    done = gfxmatrix(tmp_path, "repro", reports, "*Victim", "--narrow", env=Project(tmp_path).env)
    assert (done.returncode, "It is broken by cases::State.Poisons." in done.stdout) == (1, True), done.stdout
