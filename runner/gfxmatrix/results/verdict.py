"""Green needs proof: the one place where what happened is held against what was owed.

`judge` gives a cell its status, whether it comes from a run, a resumed run, a rerun or a merge.
`breaches` holds a pull request against the limits of its matrix.
`overall` gives any set of cells its last word and its exit code.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Outcome, ProblemKind, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.errors import ExitCode
from gfxmatrix.matrix.dtypes import OTHER
from gfxmatrix.matrix.regressions import GROWTH_KEYS, RegressionSettings, allowed_growth
from gfxmatrix.results.changes import Changed, Shift, distinct_tests
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.names import file_of
from gfxmatrix.results.owed import Collected, Owed
from gfxmatrix.wording import plural

UNPROVEN = Status.FAILED
"""The status of a result that is still to be judged."""


class Verdict(Enum):
    """Worst first."""

    CANCELLED = "interrupted", ExitCode.INTERRUPTED
    INCOMPLETE = "incomplete", ExitCode.FAILED
    INTERRUPTED = "interrupted", ExitCode.FAILED
    FAILED = "failed", ExitCode.FAILED
    REGRESSED = "regressed", ExitCode.FAILED
    UNAVAILABLE = "failed", ExitCode.UNAVAILABLE
    PASSED = "passed", ExitCode.OK
    BUILT = "built", ExitCode.OK
    NOTHING_RAN = "nothing ran", ExitCode.OK

    def __init__(self, word: str, exit_code: ExitCode) -> None:
        self.word = word
        self.exit_code = exit_code


_BY_STATUS = {
    Status.INTERRUPTED: Verdict.INTERRUPTED,
    Status.FAILED: Verdict.FAILED,
    Status.PASSED: Verdict.PASSED,
    Status.BUILT: Verdict.BUILT,
    Status.SKIPPED: Verdict.NOTHING_RAN,
}


def overall(
    cells: Iterable[Verdict], *, has_gaps: bool = False, has_breaches: bool = False, cancelled: bool = False
) -> Verdict:
    """`cancelled`: a signal ended this very process's run."""
    if cancelled or has_gaps:
        return Verdict.CANCELLED if cancelled else Verdict.INCOMPLETE
    verdicts = [*cells, *([Verdict.REGRESSED] if has_breaches else [])]
    return min(verdicts, key=list(Verdict).index, default=Verdict.NOTHING_RAN)


class Breach(NamedTuple):
    limit: str
    what: str


def breaches(
    limits: RegressionSettings, lost: Iterable[Changed], growths: Iterable[Shift], has_proof: bool
) -> Iterator[Breach]:
    """Each makes the verdict `REGRESSED`. Only the merge base's results are proof of what a change did."""
    if not has_proof:
        if limits.require_base:
            yield Breach("require_base = true", "no cell could be compared with the merge base")
        return
    if limits.max_lost_tests is not None and (count := distinct_tests(lost)) > limits.max_lost_tests:
        yield Breach(f"max_lost_tests = {limits.max_lost_tests}", f"{plural(count, 'test')} lost")
    for each in growths:
        key = GROWTH_KEYS[each.measure]
        limit = getattr(limits, key)
        if limit is not None and each.after - each.before > allowed_growth(limit, int(each.before)):
            what = f"{each.name} went from {each.before:,} to {each.after:,} in {each.where}"
            yield Breach(f"{key} = {limit}", what)


def verdict_of(result: CellResult) -> Verdict:
    kinds = {problem.kind for problem in result.problems if problem.fails_run}
    has_failed_test = any(test.fails_run for test in result.tests)
    if kinds == {ProblemKind.UNAVAILABLE} and not has_failed_test:
        return Verdict.UNAVAILABLE
    if (kinds or has_failed_test) and not result.status.is_red:  # a file is only data
        return Verdict.FAILED
    return _BY_STATUS[result.status]


def judge(result: CellResult) -> CellResult:
    """The status that is given counts only if it is `interrupted` (by a signal) or `built`."""
    if owed := result.owed:
        result = _with_reruns_owed(result, owed)
        if owed.suites is not None and not result.is_cut_short:
            unmet = [each for each in _unmet(result, owed, owed.suites) if each not in result.problems]
            result = replace(result, problems=[*result.problems, *unmet])
    result = replace(result, status=_status(result))
    return _placed(result, owed) if owed and owed.suites is not None else result


def _status(result: CellResult) -> Status:
    if result.status is Status.INTERRUPTED:
        return result.status
    is_cut_short = result.is_cut_short
    failures = (test for test in result.tests if test.fails_run)
    if (
        any(test.outcome.ran or not is_cut_short for test in failures)
        or any(problem.fails_run for problem in result.problems)
        or (result.owed and result.owed.strict and result.has_warnings)
    ):
        return Status.FAILED
    if is_cut_short:
        return Status.INTERRUPTED
    if any(test.outcome.ran for test in result.tests):
        return Status.PASSED
    return Status.BUILT if result.status is Status.BUILT else Status.SKIPPED


def _with_reruns_owed(result: CellResult, owed: Owed) -> CellResult:
    """What failed before must run again. Where it did not, it is `not_run`, and so stays owed."""
    if not owed.again:
        return result
    tests = result.tests_by_key
    files = {(test.suite, file_of(test.id)) for test in result.tests if test.was_tried}
    for suite, ids in owed.again.items():
        for test_id in ids:
            test = tests.get((suite, test_id))
            if test and (test.was_tried or test.outcome is Outcome.NOT_RUN):
                continue
            if not test and (suite, test_id) in files:  # a file that could not be collected before
                continue
            why = f"{test.outcome}: {test.message}" if test else "it was not collected, or not chosen"
            message = f"it was to run again, and did not ({why})"
            tests[suite, test_id] = TestResult.unrun(suite, test_id, message)
    return replace(result, tests=list(tests.values()))


def _unmet(result: CellResult, owed: Owed, suites: dict[str, Collected | None]) -> Iterator[Problem]:
    explained = {problem.suite for problem in result.problems if problem.fails_run}
    short = Counter(test.suite for test in result.tests if test.owes_repeats)
    has_tests = any(collected and not collected.is_empty for collected in suites.values())
    for suite, collected in suites.items():
        if explained & {suite, ""}:
            continue
        if collected is None:
            yield _of_suite(ProblemKind.UNMET, suite, "it was never collected, so none of its tests ran")
        elif collected.is_empty and has_tests:
            yield _of_suite(ProblemKind.NO_TESTS, suite, "the suite collected no test; check its paths")
        elif short[suite]:
            asker = "--repeat" if owed.repeat > 1 else "--sanitize"
            message = f"{short[suite]} of its tests ran fewer times than {asker} asked"
            yield _of_suite(ProblemKind.UNMET, suite, message)
    is_idle = all(test.outcome is Outcome.SKIPPED for test in result.tests) and all(suites.values())
    if is_idle and not explained and not _may_be_idle(result, owed, suites):
        count = len(result.tests)
        message = f"all its {count} tests skipped themselves" if count else "no test was collected"
        yield Problem(kind=ProblemKind.NO_TESTS, where=result.cell, message=message)


def _of_suite(kind: ProblemKind, suite: str, message: str) -> Problem:
    return Problem(kind=kind, where=suite, suite=suite, message=message)


def _may_be_idle(result: CellResult, owed: Owed, suites: dict[str, Collected | None]) -> bool:
    """Whether the matrix wanted nothing to run, or this is a part whose whole is judged elsewhere."""
    if owed.follows:
        return False
    if result.dtype == OTHER.name and not result.tests:
        return not any(each and each.is_empty for each in suites.values())
    if (result.shard or owed.chosen) and any(each and each.count for each in suites.values()):
        return True
    is_by_rules = all(test.rule and not owed.ignores_rules for test in result.tests)
    return is_by_rules and bool(result.tests or _exclusions(owed))


def _exclusions(owed: Owed) -> list[str]:
    if not owed.suites:
        return ["rules exclude every suite"]
    return [reason for each in owed.suites.values() if each for reason in each.excluded]


def _placed(result: CellResult, owed: Owed) -> CellResult:
    """The cell claims no place in which none of its tests ran."""
    if result.status is Status.SKIPPED:
        reasons = [test.message for test in result.tests] or _exclusions(owed)
        note = "; ".join(list(dict.fromkeys(reasons))[:3]) or "none of its tests was chosen"
        return replace(result, ran_on=Place.NONE, note=note, sanitized=())
    places = {test.ran_on for test in result.tests}
    if result.ran_on not in places or any(each.kind is ProblemKind.UNSANITIZED for each in result.problems):
        result = replace(result, sanitized=())
    if result.ran_on.is_substitute and result.ran_on not in places and Place.CPU in places:
        _, *reasons = result.note.split("; ")  # a note says where, then why
        note = "; ".join((f"{Place.CPU.manner}, as no test used {result.ran_on.noun}", *reasons))
        return replace(result, ran_on=Place.CPU, note=note)
    return result
