import json
import subprocess
from collections import Counter

import pytest

from projects import Project
from real_toolchains import gfxmatrix, message_of, outcomes, run_cells, write_matrix, write_program


def run(cases, only, *arguments, settings="", env=None):
    suite = f'[suites.unit]\ngtest = ["cases"]\nargs = ["--gtest_filter={only}"]\n'
    write_matrix(cases.parent, suite + settings)
    env = {"STARTS": str(cases.with_name("starts")), **(env or {})}
    done, results = run_cells(cases.parent, *arguments, env=env)
    return done.returncode, results["host-cpu-fp32"]


def by_case(result):
    return {name.removeprefix("cases::"): outcome for name, outcome in outcomes(result).items()}


def starts(cases):
    return len(cases.with_name("starts").read_text().splitlines())


def problems(result):
    return [(each["kind"], each["where"]) for each in result["problems"]]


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
    "env", [{"GTEST_BRIEF": "1", "GTEST_REPEAT": "2", "GTEST_COLOR": "yes"}, {"QUIET": "1"}]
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
    assert "no tensor cores" in message_of(result, "Skips")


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
    assert starts(cases) == 2


def test_workers_share_a_large_binary_and_run_no_case_twice(cases, tmp_path):
    code, result = run(cases, "*Many*", "--workers=2", env={"RAN": str(tmp_path / "ran")})
    assert sorted(map(int, (tmp_path / "ran").read_text().split())) == list(range(1010))
    assert sorted(Counter(test["worker"] for test in result["tests"]).values()) == [10, 1000]
    assert (code, starts(cases)) == (0, 4)


@pytest.mark.parametrize(("workers", "env"), [("1", {}), ("2", {}), ("1", {"QUIET": "1"})])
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
    (hung,) = (test for test in result["tests"] if test["outcome"] == "timeout")
    assert "waiting for the device" in hung["output"]


@pytest.mark.parametrize(
    ("variable", "kind"), [("HANG_AT_EXIT", "exit_hang"), ("CRASH_AT_EXIT", "exit_crash")]
)
def test_a_binary_that_prints_passed_must_also_end_well(cases, variable, kind):
    limits = "[run]\ntimeout = 4\nexit_timeout = 5"
    code, result = run(cases, "Faults.First:Faults.Second:Faults.Last", settings=limits, env={variable: "1"})
    assert list(by_case(result).values()) == ["passed"] * 3
    assert (code, problems(result)) == (1, [(kind, "cases")])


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
