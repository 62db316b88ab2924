"""Two comparable tries at a cell as one result."""

from collections.abc import Sequence

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Outcome, Status
from gfxmatrix.results.likeness import owed_by, was_asked_for_all_of
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.owed import Collected
from gfxmatrix.results.verdict import UNPROVEN, judge


def overlay(earlier: CellResult, later: CellResult) -> CellResult:
    owed, before = owed_by(later), owed_by(earlier)
    left, passes = earlier.tests_by_key, owed.repeat * max(len(later.sanitized), 1)
    tests = [
        _merged_test(was, test, passes) if (was := left.pop((test.suite, test.id), None)) else test
        for test in later.tests
    ]
    # After another split, the tests that a shard no longer has are another's.
    kept = (test for test in left.values() if earlier.split == later.split or test.fails_run)
    tests += (replace(test, worker=None, started=None) for test in kept)
    wider = later if was_asked_for_all_of(later, earlier) and not owed.chosen else earlier
    placed = earlier if earlier.ran_on is owed.place is not later.ran_on else later
    demands = replace(
        owed_by(wider),
        suites=_merged_suites(before.suites, owed.suites, later_is_wider=wider is later),
        strict=owed.strict or before.strict,
        require=owed.require | before.require,
        again={
            suite: tuple(dict.fromkeys((*before.again.get(suite, ()), *owed.again.get(suite, ()))))
            for suite in before.again | owed.again
        },
    )
    is_interrupted = Status.INTERRUPTED in (earlier.status, later.status)
    return judge(
        replace(
            later,
            status=Status.INTERRUPTED if is_interrupted else UNPROVEN,
            ran_on=placed.ran_on,
            note=placed.note,
            sanitized=placed.sanitized or later.sanitized,
            tier=wider.tier,
            pytest_args=wider.pytest_args,
            owed=demands,
            tests=tests,
            problems=joined_problems(earlier.problems, later.problems),
        )
    )


def supersedes(later: TestResult, failure: TestResult) -> bool:
    if failure.outcome is Outcome.NOT_RUN or (later.fails_run and later.outcome.ran):
        return True
    if failure.fails_by_finding:  # The bug is there, whether or not it shows each time.
        return False
    return later.has_passed and later.ran_on.speaks_for(failure.ran_on)


def _merged_test(earlier: TestResult, later: TestResult, repeat: int) -> TestResult:
    if earlier.outcome is Outcome.NOT_RUN or (later.fails_run and later.outcome.ran):
        return later
    if earlier.is_failure:
        if not supersedes(later, earlier):
            return replace(earlier, worker=None, started=None)
        return replace(later, outcome=Outcome.FLAKY, attempts=(*earlier.attempts, earlier.as_attempt()))
    if later.outcome is Outcome.NOT_RUN:
        return later
    if not later.was_tried:
        return replace(earlier, worker=None, started=None) if earlier.was_tried else later
    made = repeat - later.repeats_left
    later = replace(later, repeats_left=max(later.repeats_left, earlier.repeats_left - made))
    if earlier.outcome is Outcome.FLAKY and later.outcome is Outcome.PASSED:
        return replace(later, outcome=Outcome.FLAKY, attempts=earlier.attempts)
    return later


def _merged_suites(
    earlier: dict[str, Collected | None] | None,
    later: dict[str, Collected | None] | None,
    *,
    later_is_wider: bool,
) -> dict[str, Collected | None] | None:
    if earlier is None or later is None:
        return later if later_is_wider else earlier
    uncollected = {name: None for each in (earlier, later) for name in each if not each[name]}
    return (earlier | later if later_is_wider else later | earlier) | uncollected


def joined_problems(earlier: Sequence[Problem], later: Sequence[Problem]) -> list[Problem]:
    return list({problem.identity: problem for problem in (*earlier, *later)}.values())
