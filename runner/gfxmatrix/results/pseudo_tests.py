"""Builds and problems in the shape of tests, so that the history stores and judges all three alike."""

import re
from collections.abc import Iterator

from gfxmatrix.results.model import INFRASTRUCTURE_PROBLEMS, CellResult, Outcome, Problem, TestResult

BUILDS = "(builds)"
PROBLEMS = "(problems)"


def pseudo_tests(result: CellResult) -> Iterator[TestResult]:
    """A build's title names its compiler and target, so an emulator's build never speaks for a real one."""
    has_error = any(problem.kind == "build" for problem in result.problems)
    for build in result.builds:
        if build.ok or has_error:  # An interrupted build has not failed.
            yield _as_test(BUILDS, f"build: {build.title}", "passed" if build.ok else "error")
    for problem in result.problems:
        if problem.kind != "build" and (test := pseudo_test_for(result, problem)):
            yield test


def pseudo_test_for(result: CellResult, problem: Problem) -> TestResult | None:
    """None for what is no fault of the code."""
    if problem.kind == "build":
        failed = (_as_test(BUILDS, f"build: {each.title}", "error") for each in result.builds if not each.ok)
        return next(failed, None)
    if not problem.fails_run or problem.kind in INFRASTRUCTURE_PROBLEMS:
        return None
    # A line moves with any edit, and the test at which a cell's time ran out is chance.
    where = "" if problem.kind == "cell_timeout" else re.sub(r":[0-9]+$", "", problem.where)
    return _as_test(PROBLEMS, f"{problem.kind}: {where}".removesuffix(": "), "error")


def _as_test(suite: str, name: str, outcome: Outcome) -> TestResult:
    return TestResult(
        id=name, suite=suite, ran_on="none", outcome=outcome, phase=None, duration=0, message=""
    )
