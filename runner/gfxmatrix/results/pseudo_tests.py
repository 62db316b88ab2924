"""Builds and problems in the shape of tests, so that the history stores and judges all three alike."""

import re
from collections.abc import Iterator

from gfxmatrix.contract.outcomes import Category, Outcome, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.results.model import CellResult, Problem, TestResult

BUILDS = "(builds)"
PROBLEMS = "(problems)"


def pseudo_tests(result: CellResult) -> Iterator[TestResult]:
    """A build's title names its compiler and target, so an emulator's build never speaks for a real one."""
    has_error = any(problem.kind == ProblemKind.BUILD for problem in result.problems)
    for build in result.builds:
        if build.ok or has_error:  # An interrupted build has not failed.
            yield _as_test(BUILDS, f"build: {build.title}", Outcome.PASSED if build.ok else Outcome.ERROR)
    for problem in result.problems:
        if problem.kind != ProblemKind.BUILD and (test := pseudo_test_for(result, problem)):
            yield test


def pseudo_test_for(result: CellResult, problem: Problem) -> TestResult | None:
    """None for what is no fault of the code."""
    if problem.kind == ProblemKind.BUILD:
        failed = (
            _as_test(BUILDS, f"build: {each.title}", Outcome.ERROR) for each in result.builds if not each.ok
        )
        return next(failed, None)
    if not problem.fails_run or problem.kind.category is Category.INFRASTRUCTURE:
        return None
    if problem.finding:
        return _as_test(PROBLEMS, problem.finding.identity, Outcome.ERROR)
    # A line moves with any edit, and the test at which a cell's time ran out is chance.
    where = "" if problem.kind == ProblemKind.CELL_TIMEOUT else re.sub(r":[0-9]+$", "", problem.where)
    return _as_test(PROBLEMS, f"{problem.kind}: {where}".removesuffix(": "), Outcome.ERROR)


def _as_test(suite: str, name: str, outcome: Outcome) -> TestResult:
    return TestResult(
        id=name, suite=suite, ran_on=Place.NONE, outcome=outcome, phase=None, duration=0, message=""
    )
