"""Several tries at one cell, and what the later ones leave standing of the earlier.

A failure or a problem goes away only when that same thing ran again and passed: on the same code, in the
same place, with the same compiler and seed. Not running it, skipping it or only building it clears nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Phase, ProblemKind, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.results.likeness import (
    covers,
    is_comparable,
    is_same_code,
    never_started,
    owed_by,
    setting_of,
    was_asked_for_all_of,
)
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.names import file_of
from gfxmatrix.results.overlay import joined_problems, overlay, supersedes
from gfxmatrix.results.owed import Requirement
from gfxmatrix.results.verdict import UNPROVEN, judge


def standing(tries: Sequence[CellResult]) -> list[CellResult]:
    """Oldest first. Those that are comparable become one; it has the `started` of its latest try."""
    groups: dict[object, list[CellResult]] = defaultdict(list)
    for index, result in enumerate(tries):
        later = tries[index + 1 :]
        if never_started(result):
            if not _gives_way(result, tries[:index], later):
                groups[index].append(result)
        else:
            rivals = (each for each in later if is_comparable(result, each) and not never_started(each))
            key = (owed_by(result).code or index, setting_of(result))
            groups[key].append(reduce(_without_cleared, rivals, result))
    return [reduce(overlay, group) for group in groups.values()]


def continued(earlier: CellResult, later: CellResult) -> CellResult:
    """One result of the two, for a later run that took over the earlier's work in its place."""
    if never_started(earlier):
        return judge(later)
    if never_started(later):
        status = later.status if later.status is Status.INTERRUPTED else UNPROVEN
        return judge(
            replace(earlier, status=status, problems=joined_problems(earlier.problems, later.problems))
        )
    whole = overlay(_without_cleared(earlier, later), later)
    return replace(whole, duration=earlier.duration + later.duration)


def replaces(later: CellResult, earlier: CellResult) -> bool:
    """Whether nothing is lost if the earlier is deleted from the folder that both are in."""
    is_other_code = all(codes := {owed_by(earlier).code, owed_by(later).code}) and len(codes) == 2
    if never_started(earlier):
        return _gives_way(earlier, (), [later]) or (is_other_code and covers(later, earlier))
    if earlier.was_to_sanitize and not later.was_to_sanitize:
        return False
    if never_started(later) or later.is_cut_short or owed_by(earlier).place is not owed_by(later).place:
        return False
    has_all = not owed_by(later).chosen or earlier.tests_by_key.keys() <= later.tests_by_key.keys()
    if not (has_all and covers(later, earlier)):
        return False
    if is_other_code or not earlier.status.is_red:
        return True
    left, redone = _without_cleared(earlier, later), later.tests_by_key
    failures = ((test, redone.get((test.suite, test.id))) for test in left.tests if test.fails_run)
    return (
        setting_of(earlier) == setting_of(later)
        and all(problem in later.problems for problem in left.problems if problem.fails_run)
        and all(again and supersedes(again, test) for test, again in failures)
    )


def _gives_way(idle: CellResult, earlier: Sequence[CellResult], later: Sequence[CellResult]) -> bool:
    """A try in which nothing ran says nothing against a real one, unless it went wrong."""
    if idle.status.is_red:
        return any(_makes_up_for(each, idle) for each in later if idle.shard in (None, each.shard))
    others = (*later, *(each for each in earlier if not never_started(each)))
    return any(
        idle.shard in (None, each.shard) and idle.ignores_rules == each.ignores_rules for each in others
    )


def _makes_up_for(later: CellResult, idle: CellResult) -> bool:
    demanded = owed_by(idle)
    if not (demanded.build_only or was_asked_for_all_of(later, replace(idle, shard=later.shard))):
        return False
    if any(problem.kind is ProblemKind.BUILD for problem in idle.problems):
        failed = {build.title for build in idle.builds if not build.ok}
        if not (is_same_code(idle, later) and failed <= {build.title for build in later.builds}):
            return False
    if never_started(later):
        is_alike = later.status.is_red and demanded.require <= owed_by(later).require
        return is_alike or (demanded.build_only and later.status is Status.BUILT)
    return (Requirement.DEVICE not in demanded.require or owed_by(later).place is Place.DEVICE) and (
        Requirement.TOOLCHAIN not in demanded.require or later.toolchain.found is not None
    )


def _without_cleared(earlier: CellResult, later: CellResult) -> CellResult:
    """Less the problems, files' errors and uncollected suites that the later try has put right."""
    is_covered, owed = covers(later, earlier), owed_by(earlier)
    collected = owed_by(later).suites
    redone = later.tests_by_key
    tried = {key for key, test in redone.items() if test.was_tried}
    files = {(suite, file_of(test_id)) for suite, test_id in tried}
    untried = {key for key, test in earlier.tests_by_key.items() if test.outcome.ran and key not in tried}
    untried -= files

    def is_cleared(problem: Problem) -> bool:
        if problem.kind is ProblemKind.INTERRUPTED:  # what it left undone is owed as tests and suites
            return is_covered or owed.suites is not None
        if (problem.suite, problem.where) in tried and problem.is_warning:
            return True
        if not is_covered or (problem.suite and collected and not collected.get(problem.suite)):
            return False
        if problem.is_about_a_file:
            is_there = any((suite, file_of(name)) == (problem.suite, problem.where) for suite, name in redone)
            return (problem.suite, problem.where) in files or (bool(tried) and not is_there)
        if problem.is_about_the_run:
            return True
        return bool(tried) and not any(problem.suite in ("", suite) for suite, _ in untried)

    def is_mended_file(test: TestResult) -> bool:
        key = (test.suite, test.id)
        return is_covered and test.phase is Phase.COLLECT and key in files and key not in redone

    if is_covered and owed.suites and collected:
        owed = replace(owed, suites={name: each or collected.get(name) for name, each in owed.suites.items()})
    problems = [problem for problem in earlier.problems if not is_cleared(problem)]
    is_over = is_covered or owed.suites is not None
    return replace(
        earlier,
        status=UNPROVEN if is_over else earlier.status,
        owed=owed,
        tests=[test for test in earlier.tests if not is_mended_file(test)],
        problems=problems,
    )
