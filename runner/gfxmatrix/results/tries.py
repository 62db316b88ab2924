"""Several tries at one cell, and what the later ones leave standing of the earlier.

A failure or a problem goes away only when that same thing ran again and passed: on the same code, in the
same place, with the same compiler and seed.
Not running it, skipping it or only building it clears nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from msgspec.structs import astuple, replace

from gfxmatrix.contract.outcomes import Outcome, Phase, ProblemKind, Status
from gfxmatrix.contract.places import Place, Shows
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.names import file_of
from gfxmatrix.results.owed import Collected, Owed, Requirement
from gfxmatrix.results.provenance import provenance_of
from gfxmatrix.results.revision import revision_of
from gfxmatrix.results.verdict import UNPROVEN, judge


def owed_by(result: CellResult) -> Owed:
    """For a result of release 0.1.0, as much as it shows."""
    if result.owed:
        return result.owed
    has_cause = any(test.fails_run for test in result.tests) or any(p.fails_run for p in result.problems)
    strict = result.status is Status.FAILED and not has_cause
    addopts = provenance_of(result).variables.get("PYTEST_ADDOPTS", "")
    return Owed(code=revision_of(result).code, place=result.ran_on, strict=strict, addopts=addopts)


def never_started(result: CellResult) -> bool:
    """It was skipped, unavailable, only built, or stopped before its first collection."""
    return result.ran_on is Place.NONE and not any((owed_by(result).suites or {}).values())


def is_comparable(earlier: CellResult, later: CellResult) -> bool:
    """Whether the later can speak for the earlier's tests."""
    return _is_same_code(earlier, later) and _setting(earlier) == _setting(later)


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
            key = (owed_by(result).code or index, _setting(result))
            groups[key].append(reduce(_without_cleared, rivals, result))
    return [reduce(_overlay, group) for group in groups.values()]


def continued(earlier: CellResult, later: CellResult) -> CellResult:
    """One result of the two, for a later run that took over the earlier's work in its place."""
    if never_started(earlier):
        return judge(later)
    if never_started(later):
        status = later.status if later.status is Status.INTERRUPTED else UNPROVEN
        return judge(replace(earlier, status=status, problems=_joined(earlier.problems, later.problems)))
    whole = _overlay(_without_cleared(earlier, later), later)
    return replace(whole, duration=earlier.duration + later.duration)


def replaces(later: CellResult, earlier: CellResult) -> bool:
    """Whether nothing is lost if the earlier is deleted from the folder that both are in."""
    is_other_code = all(codes := {owed_by(earlier).code, owed_by(later).code}) and len(codes) == 2
    if never_started(earlier):
        return _gives_way(earlier, (), [later]) or (is_other_code and _covers(later, earlier))
    if never_started(later) or later.is_cut_short or owed_by(earlier).place is not owed_by(later).place:
        return False
    has_all = not owed_by(later).chosen or _by_key(earlier).keys() <= _by_key(later).keys()
    if not (has_all and _covers(later, earlier)):
        return False
    if is_other_code or not earlier.status.is_red:
        return True
    left = _without_cleared(earlier, later)
    redone = _by_key(later)
    return (
        _setting(earlier) == _setting(later)
        and all(problem in later.problems for problem in left.problems if problem.fails_run)
        and all(
            _merged_test(test, again, 1).outcome in (again.outcome, Outcome.FLAKY)
            if (again := redone.get((test.suite, test.id)))
            else False
            for test in left.tests
            if test.fails_run
        )
    )


def was_asked_for_all_of(later: CellResult, earlier: CellResult) -> bool:
    owed, before = owed_by(later), owed_by(earlier)
    return (
        later.tier in (None, earlier.tier)
        and later.pytest_args in ((), earlier.pytest_args)
        and owed.addopts in ("", before.addopts)
        and later.shard in (None, earlier.shard)
        and (not owed.chosen or earlier.run_id in (later.run_id, *owed.follows))
        and (before.build_only or not owed.build_only)
    )


def _covers(later: CellResult, earlier: CellResult) -> bool:
    """By what it was asked for; or, where the earlier's tests are all known, by having them all."""
    if was_asked_for_all_of(later, earlier):
        return True
    suites = owed_by(earlier).suites
    is_known = suites and all(suites.values()) and not any(each.is_about_a_file for each in earlier.problems)
    return bool(is_known and earlier.tests and _by_key(earlier).keys() <= _by_key(later).keys())


def _gives_way(idle: CellResult, earlier: Sequence[CellResult], later: Sequence[CellResult]) -> bool:
    """A try in which nothing ran says nothing against a real one, unless it went wrong."""
    if idle.status.is_red:
        return any(_makes_up_for(each, idle) for each in later if idle.shard in (None, each.shard))
    others = (*later, *(each for each in earlier if not never_started(each)))
    return any(idle.shard in (None, each.shard) for each in others)


def _makes_up_for(later: CellResult, idle: CellResult) -> bool:
    demanded = owed_by(idle)
    if not (demanded.build_only or was_asked_for_all_of(later, replace(idle, shard=later.shard))):
        return False
    if any(problem.kind is ProblemKind.BUILD for problem in idle.problems):
        failed = {build.title for build in idle.builds if not build.ok}
        if not (_is_same_code(idle, later) and failed <= {build.title for build in later.builds}):
            return False
    if never_started(later):
        is_alike = later.status.is_red and demanded.require <= owed_by(later).require
        return is_alike or (demanded.build_only and later.status is Status.BUILT)
    return (Requirement.DEVICE not in demanded.require or owed_by(later).place is Place.DEVICE) and (
        Requirement.TOOLCHAIN not in demanded.require or later.toolchain.found is not None
    )


def _without_cleared(earlier: CellResult, later: CellResult) -> CellResult:
    """Less the problems, files' errors and uncollected suites that the later try has put right."""
    covers, owed = _covers(later, earlier), owed_by(earlier)
    collected = owed_by(later).suites
    redone = _by_key(later)
    tried = {key for key, test in redone.items() if test.was_tried}
    files = {(suite, file_of(test_id)) for suite, test_id in tried}
    untried = {key for key, test in _by_key(earlier).items() if test.outcome.ran and key not in tried}
    untried -= files

    def is_cleared(problem: Problem) -> bool:
        if problem.kind is ProblemKind.INTERRUPTED:  # what it left undone is owed as tests and suites
            return covers or owed.suites is not None
        if (problem.suite, problem.where) in tried and problem.is_warning:
            return True
        if not covers or (problem.suite and collected and not collected.get(problem.suite)):
            return False
        if problem.is_about_a_file:
            is_there = any((suite, file_of(name)) == (problem.suite, problem.where) for suite, name in redone)
            return (problem.suite, problem.where) in files or (bool(tried) and not is_there)
        if problem.is_about_the_run:
            return True
        return bool(tried) and not any(problem.suite in ("", suite) for suite, _ in untried)

    def is_mended_file(test: TestResult) -> bool:
        key = (test.suite, test.id)
        return covers and test.phase is Phase.COLLECT and key in files and key not in redone

    if covers and owed.suites and collected:
        owed = replace(owed, suites={name: each or collected.get(name) for name, each in owed.suites.items()})
    problems = [problem for problem in earlier.problems if not is_cleared(problem)]
    is_over = covers or owed.suites is not None
    return replace(
        earlier,
        status=UNPROVEN if is_over else earlier.status,
        owed=owed,
        tests=[test for test in earlier.tests if not is_mended_file(test)],
        problems=problems,
    )


def _overlay(earlier: CellResult, later: CellResult) -> CellResult:
    owed, before = owed_by(later), owed_by(earlier)
    left = _by_key(earlier)
    tests = [
        _merged_test(was, test, owed.repeat) if (was := left.pop((test.suite, test.id), None)) else test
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
            tier=wider.tier,
            pytest_args=wider.pytest_args,
            owed=demands,
            tests=tests,
            problems=_joined(earlier.problems, later.problems),
        )
    )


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


def _merged_test(earlier: TestResult, later: TestResult, repeat: int) -> TestResult:
    if earlier.outcome is Outcome.NOT_RUN or (later.fails_run and later.outcome.ran):
        return later
    if earlier.is_failure:
        if not later.has_passed or not later.ran_on.speaks_for(earlier.ran_on):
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


def _is_same_code(earlier: CellResult, later: CellResult) -> bool:
    code = owed_by(later).code
    return bool(code) and code == owed_by(earlier).code


def _setting(result: CellResult) -> tuple[object, ...]:
    place, found = owed_by(result).place, result.toolchain.found
    compiler = found and Shows.COMPILER in place.shows and astuple(replace(found, origin=""))
    return result.shard, place, result.seed, compiler or None


def _by_key(result: CellResult) -> dict[tuple[str, str], TestResult]:
    return {(test.suite, test.id): test for test in result.tests}


def _joined(earlier: Sequence[Problem], later: Sequence[Problem]) -> list[Problem]:
    return list({problem.identity: problem for problem in (*earlier, *later)}.values())
