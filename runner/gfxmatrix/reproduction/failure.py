"""Pick the failure to reproduce from stored results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.contract.outcomes import Category, Outcome, Status
from gfxmatrix.errors import UsageError, suggest
from gfxmatrix.matrix.entries import names_test
from gfxmatrix.matrix.globs import glob_matches
from gfxmatrix.reporting.text import one_line
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.sources import read_results


@dataclass(frozen=True)
class Failure:
    result: CellResult
    tests: Sequence[TestResult]
    problems: Sequence[Problem]

    @property
    def is_real(self) -> bool:
        return bool(self.problems) or any(map(went_wrong, self.tests))

    def alone(self) -> list[TestResult]:
        """The least that can show it. Where a problem blames no one test, all run."""
        if not self.problems:
            return list(self.tests)
        blamed = {each.where for each in self.problems}
        if not blamed <= {test.id for test in self.result.tests}:
            return in_order(self.result.tests)
        return in_order([test for test in self.result.tests if test.id in blamed or test in self.tests])

    def earlier(self, victim: TestResult) -> list[TestResult]:
        """What its process had run before it."""
        if victim.worker is None or victim.started is None:
            return []
        process = (victim.suite, victim.worker)
        order = in_order([test for test in self.result.tests if (test.suite, test.worker) == process])
        return order[: order.index(victim)]

    def named(self, patterns: Sequence[str]) -> list[TestResult]:
        """Any of the result's tests, in the order given."""
        tests = []
        for pattern in patterns:
            if not (found := _matching(self.result, pattern)):
                known = (test.id for test in self.result.tests)
                raise UsageError(
                    one_line(f"{self.result.cell} has no test {pattern!r}. {suggest(pattern, known)}")
                )
            tests += in_order(found)
        return tests


def went_wrong(test: TestResult) -> bool:
    return (test.is_failure and test.outcome != Outcome.NOT_RUN) or test.outcome == Outcome.FLAKY


def in_order(tests: Sequence[TestResult]) -> list[TestResult]:
    return sorted(tests, key=lambda test: (test.started is None, test.started or 0))


def find_failure(source: Path, test: str | None, cell: str | None) -> tuple[Failure, list[str]]:
    """The first failure that fits, or else the first result that does; and the other cells that failed."""
    chosen: Failure | None = None
    failed: list[str] = []
    cells: list[str] = []
    ids: set[str] = set()
    for result in read_results([source]):
        cells.append(result.cell)
        if cell and not any(glob_matches(cell.strip().lower(), n) for n in (result.cell, result.folder_name)):
            continue
        failure = _failure_in(result, test)
        if test and not (failure.tests or failure.problems):
            ids.update(each.id for each in result.tests)
            continue
        if failure.is_real:
            failed.append(result.cell)
        if chosen is None or _rank(failure) > _rank(chosen):
            chosen = failure
    if chosen:
        return chosen, [name for name in dict.fromkeys(failed) if name != chosen.result.cell]
    if test and (ids or not cell):
        raise UsageError(one_line(f"{source} has no test {test!r}. {suggest(test, sorted(ids))}", 2000))
    raise UsageError(one_line(f"{source} has no such result of {cell!r}. {suggest(cell or '', cells)}", 2000))


def _rank(failure: Failure) -> tuple[bool, bool]:
    return failure.is_real, failure.result.status == Status.FAILED


def _failure_in(result: CellResult, pattern: str | None) -> Failure:
    problems = [
        each
        for each in result.problems
        if each.kind.category not in (Category.NOTICE, Category.INFRASTRUCTURE)
    ]
    if pattern is None:
        tests = in_order(list(filter(went_wrong, result.tests)))
        return Failure(result, tests, [each for each in problems if each.fails_run or not tests])
    named = _matching(result, pattern)
    failed, ids = in_order(list(filter(went_wrong, named))), {test.id for test in named}
    problems = [each for each in problems if each.where in ids]
    return Failure(result, failed if failed or problems else in_order(named), problems)


def _matching(result: CellResult, pattern: str) -> list[TestResult]:
    # An id may itself hold `*` or `?`.
    return [test for test in result.tests if test.id == pattern] or [
        test for test in result.tests if names_test(pattern.strip().removeprefix("./"), test.id)
    ]
