"""What changed between two runs, cell by cell. Emulated and device results are never compared."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Outcome, Phase, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.results.changes import KERNEL_MEASURES, Changed, Measure, Shift
from gfxmatrix.results.completeness import Completeness
from gfxmatrix.results.likeness import owed_by
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.results.names import function_of
from gfxmatrix.results.pseudo_tests import pseudo_test_for, pseudo_tests

Change = Literal["broken", "fixed", "enabled", "skipped", "added", "gone"]
# A change is large from this factor and this difference on.
LARGE: dict[Measure, tuple[float, float]] = {
    "duration": (2, 1),
    "margin": (2, 0.1),
    "vgprs": (1.2, 8),
    "sgprs": (1.2, 16),
    "lds": (1.2, 1024),
    "scratch": (1.2, 1),
}


@dataclass
class Comparison:
    changes: dict[Change, list[Changed]] = field(default_factory=lambda: defaultdict(list))
    siblings: list[Changed] = field(default_factory=list)
    """Still skipped, beside tests that were enabled."""
    shifts: list[Shift] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)
    """A cell, and why it was not compared in full."""
    compared: list[str] = field(default_factory=list)


def compare(before: Merge, after: Merge) -> Comparison:
    comparison = Comparison()
    still_skipped: list[Changed] = []
    for cell in dict.fromkeys([*after.cells, *before.cells]):
        olds, news = whole_results(before, cell), whole_results(after, cell)
        pairs = [(a, b) for a in olds for b in news if is_pair(a, b)]
        if pairs:
            comparison.compared.append(cell)
        else:
            comparison.notes.append((cell, why_unpaired(olds, news)))
        for old, new in pairs:
            _compare_tests(old, new, comparison, still_skipped)
            _compare_problems(old, new, comparison)
            comparison.shifts += _kernel_shifts(old, new)
    comparison.shifts = sorted(dict.fromkeys(comparison.shifts), key=lambda each: each.before - each.after)
    comparison.siblings = _siblings(comparison.changes.get("enabled", []), still_skipped)
    return comparison


def is_pair(old: CellResult, new: CellResult) -> bool:
    return old.series == new.series and (old.ran_on == new.ran_on or Place.NONE in (old.ran_on, new.ran_on))


def whole_results(merge: Merge, cell: str) -> list[CellResult]:
    """The cell's results with their shards joined. Where they are not a whole, it counts as interrupted."""
    places: dict[tuple[Place, str], list[CellResult]] = defaultdict(list)
    for result, _ in merge.results_of(cell):
        places[owed_by(result).place, result.series].append(result)
    return [
        replace(
            parts[0],
            status=Status.INTERRUPTED if _lacks_a_part(parts) else parts[0].status,
            ran_on=next((each.ran_on for each in parts if each.ran_on is place), parts[0].ran_on),
            tests=[test for part in parts for test in part.tests],
            problems=[problem for part in parts for problem in part.problems],
        )
        for (place, _), parts in places.items()
    ]


def _lacks_a_part(parts: list[CellResult]) -> bool:
    completeness = Completeness()
    for each in parts:
        completeness.add(each)
    return any(each.is_cut_short for each in parts) or bool(completeness.gaps())


def why_unpaired(olds: list[CellResult], news: list[CellResult]) -> str:
    if olds and news and olds[0].series != news[0].series:
        return "only one of the runs was sanitized"
    if olds and news:
        return f"it ran on the {olds[0].ran_on} before, and on the {news[0].ran_on} now"
    return f"only in the {'first' if olds else 'second'} run"


def why_partial(result: CellResult, other: CellResult) -> str:
    """Why a test may be absent from `result` although it exists."""
    if result.status in (Status.INTERRUPTED, Status.BUILT):
        return "was only built" if result.status == Status.BUILT else "did not finish"
    if problem := next((each for each in result.problems if each.fails_run), None):
        return f"had a problem ({problem.kind})"
    return "" if has_same_choice(result, other) else "used another tier or other pytest arguments"


def has_same_choice(old: CellResult, new: CellResult) -> bool:
    """Whether both were asked for the same tests, under the same rules."""
    choices = {
        (each.tier, each.pytest_args, owed_by(each).addopts, each.ignores_rules) for each in (old, new)
    }
    return len(choices) == 1 and not (owed_by(old).chosen or owed_by(new).chosen)


def _compare_tests(old: CellResult, new: CellResult, into: Comparison, still_skipped: list[Changed]) -> None:
    platform = platform_of(new)
    olds, news = tests_beside(old, new), tests_beside(new, old)
    # Without these, every test that one run merely did not reach would count as added or gone.
    why_not_before, why_not_after = why_partial(old, new), why_partial(new, old)
    notes: dict[str, None] = {}
    for key in dict.fromkeys([*news, *olds]):
        a, b = olds.get(key), news.get(key)
        if note := why_incomparable(a, b, why_not_after):
            notes[note] = None
            continue
        for change, why in changes_between(a, b):
            if change == "added" and why_not_before:
                notes[f"the first run {why_not_before}, so no test counts as added"] = None
            else:
                into.changes[change].append(
                    Changed(new.cell, platform, b.ran_on if b else Place.NONE, *key, why)
                )
        if a and b and a.outcome == b.outcome == Outcome.SKIPPED:
            still_skipped.append(Changed(new.cell, platform, Place.NONE, *key, b.message))
        if a and b and a.outcome == b.outcome == Outcome.PASSED:
            into.shifts += _shift("duration", new.cell, b.id, a.duration, b.duration)
            into.shifts += _shift("margin", new.cell, b.id, a.margin, b.margin)
    into.notes += ((new.cell, note) for note in notes)


def why_incomparable(a: TestResult | None, b: TestResult | None, why_not_after: str) -> str:
    if b is None:
        return why_not_after and f"the second run {why_not_after}, so no test counts as gone"
    if b.outcome == Outcome.NOT_RUN or (a and a.outcome == Outcome.NOT_RUN):
        return "tests that one run did not reach are left out"
    if a and a.ran_on != b.ran_on and Place.NONE not in (a.ran_on, b.ran_on):
        return f"tests that moved from the {a.ran_on} to the {b.ran_on} are left out"
    return ""


def _compare_problems(old: CellResult, new: CellResult, into: Comparison) -> None:
    def note(change: Change, problem: Problem) -> None:
        name = f"{problem.kind}: {problem.where}"
        found = Changed(new.cell, platform_of(new), Place.NONE, problem.suite, name, problem.message, True)
        into.changes[change].append(found)

    olds, news = named_problems(old), named_problems(new)
    built = {test.id for test in pseudo_tests(new) if test.outcome == Outcome.PASSED}
    is_whole = new.status != Status.SKIPPED and not why_partial(new, old)
    for name, problem in news.items():
        if name not in olds:
            note("broken", problem)
    for name, problem in olds.items():
        if name not in news and (is_whole or name in built):
            note("fixed", problem)


def named_problems(result: CellResult) -> dict[str, Problem]:
    """By a name that lasts when their line moves."""
    return {
        test.id if (test := pseudo_test_for(result, problem)) else f"{problem.kind}: {problem.where}": problem
        for problem in result.problems
        if problem.fails_run
    }


def platform_of(result: CellResult) -> str:
    return result.toolchain.requested.rstrip("0123456789.")


def tests_beside(result: CellResult, other: CellResult) -> dict[tuple[str, str], TestResult]:
    """A cell or file that was not collected has one outcome, which is taken for each of the other's tests."""
    if result.status == Status.SKIPPED and not result.tests:
        return {
            (t.suite, t.id): replace(t, outcome=Outcome.SKIPPED, message=result.note) for t in other.tests
        }
    failures_last = sorted(result.tests, key=lambda test: test.is_failure)
    tests = {(test.suite, test.id): test for test in failures_last}
    files = {key: test for key, test in tests.items() if test.phase == Phase.COLLECT}
    for test in other.tests if files else ():
        key = test.suite, test.id.partition("::")[0]
        if key in files and test.id != key[1]:
            tests.pop(key, None)
            tests.setdefault((test.suite, test.id), files[key])
    return tests


def changes_between(a: TestResult | None, b: TestResult | None) -> Iterator[tuple[Change, str]]:
    if b is None:
        yield "gone", ""
        return
    if b.is_failure and not (a and a.is_failure):
        yield "broken", b.message
    if a is None:
        yield "added", ""
    elif a.outcome == Outcome.SKIPPED and b.outcome != Outcome.SKIPPED:
        yield "enabled", a.message
    elif b.outcome in (Outcome.SKIPPED, Outcome.XFAILED) and a.outcome != b.outcome:
        yield "skipped", b.message
    elif b.outcome == Outcome.PASSED and (a.is_failure or a.outcome == Outcome.XFAILED):
        yield "fixed", a.message


def _shift(measure: Measure, where: str, name: str, a: float | None, b: float | None) -> list[Shift]:
    if a is None or b is None:
        return []
    factor, difference = LARGE[measure]
    is_large = abs(a - b) >= difference and max(a, b) >= factor * min(a, b)
    return [Shift(measure, where, name, a, b)] if is_large else []


def _kernel_shifts(old: CellResult, new: CellResult) -> Iterator[Shift]:
    before = kernel_figures(old)
    for key, figure in kernel_figures(new).items():
        yield from _shift(*key, before.get(key), figure)


def kernel_figures(result: CellResult) -> dict[tuple[Measure, str, str], int]:
    """By measure, build and kernel. Overloads share a name, for which the largest stands."""
    figures: dict[tuple[Measure, str, str], int] = {}
    for build in result.builds:
        for kernel in build.kernels:
            for measure in KERNEL_MEASURES:
                if (figure := getattr(kernel, measure)) is not None:
                    key = measure, build.title, kernel.name
                    figures[key] = max(figure, figures.get(key, 0))
    return figures


def _siblings(enabled: list[Changed], still_skipped: list[Changed]) -> list[Changed]:
    """Other cases of an enabled function, on its platform; and in its cell, those of its file or reason."""
    functions = {(each.platform, function_of(each.test)) for each in enabled}
    files = {(each.cell, each.test.partition("::")[0]) for each in enabled}
    reasons = {(each.cell, each.why) for each in enabled}
    return [
        each
        for each in still_skipped
        if (each.cell, each.why) in reasons
        or (each.cell, each.test.partition("::")[0]) in files
        or (each.platform, function_of(each.test)) in functions
    ]
