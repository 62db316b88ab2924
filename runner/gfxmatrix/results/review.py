"""A pull request beside its base. Unlike `comparison`, it claims only what both runs prove."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gfxmatrix.contract.outcomes import Outcome, Phase, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.regressions import RegressionSettings
from gfxmatrix.results.base import Base, NoBase
from gfxmatrix.results.changes import Changed, Shift
from gfxmatrix.results.comparison import (
    changes_between,
    has_same_choice,
    is_pair,
    kernel_figures,
    platform_of,
    tests_beside,
    whole_results,
    why_incomparable,
    why_partial,
    why_unpaired,
)
from gfxmatrix.results.likeness import owed_by
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.model import CellResult, TestResult
from gfxmatrix.results.names import file_of
from gfxmatrix.results.novelty import Novelty
from gfxmatrix.results.pseudo_tests import BUILDS, pseudo_test_for, pseudo_tests
from gfxmatrix.results.verdict import Breach, breaches

Topic = Novelty | Literal["unjudged", "lost", "enabled", "fixed", "added"]
"""The first four are failures; the base says nothing of those that are `unjudged`."""


class Note(NamedTuple):
    cell: str
    why: str


@dataclass
class Review:
    base: Base | NoBase
    limits: RegressionSettings
    topics: dict[Topic, list[Changed]] = field(default_factory=lambda: defaultdict(list))
    novelties: dict[tuple[str, str, str], Novelty] = field(default_factory=dict)
    """Empty unless the base is the merge base."""
    growths: list[Shift] = field(default_factory=list)
    new_with_scratch: list[Shift] = field(default_factory=list)
    """Kernels that the base lacks."""
    compared: list[str] = field(default_factory=list)
    with_kernels: set[str] = field(default_factory=set)
    """The builds that have figures on both sides."""
    notes: list[Note] = field(default_factory=list)
    """What was not compared in full."""

    @property
    def is_exact(self) -> bool:
        return isinstance(self.base, Base) and not self.base.doubt

    @property
    def has_proof(self) -> bool:
        return self.is_exact and bool(self.compared)

    @property
    def breaches(self) -> list[Breach]:
        return list(breaches(self.limits, self.topics.get("lost", ()), self.growths, self.has_proof))


def review_of(base: Base | NoBase, head: Merge, matrix: Matrix | None) -> Review:
    """`matrix` is the head's."""
    review = Review(base, matrix.settings.regressions if matrix else RegressionSettings())
    if isinstance(base, NoBase):
        return review
    for cell in dict.fromkeys([*head.cells, *base.merge.cells]):
        olds, news = (list(filter(_was_begun, whole_results(each, cell))) for each in (base.merge, head))
        for new in news:
            _add_result(review, olds, new)
        for old in () if news else olds:
            _add_absent(review, old, _why_dropped(old, head, matrix))
    review.growths = sorted(dict.fromkeys(review.growths), key=lambda each: each.before - each.after)
    review.new_with_scratch = list(dict.fromkeys(review.new_with_scratch))
    review.notes = list(dict.fromkeys(review.notes))
    return review


def _was_begun(result: CellResult) -> bool:
    """A cell that is skipped for want of a GPU says nothing about its tests."""
    return result.status is not Status.SKIPPED or bool(result.tests or owed_by(result).suites is not None)


def _add_result(review: Review, olds: list[CellResult], new: CellResult) -> None:
    old = next((each for each in olds if is_pair(each, new)), None)
    _add_failures(review, old, new)
    if old:
        review.compared += [] if new.cell in review.compared else [new.cell]
        _add_changes(review, old, new)
        _add_kernels(review, old, new)
    else:
        review.notes.append(Note(new.cell, why_unpaired(olds, [new]) if olds else "the base did not run it"))


def _add_absent(review: Review, old: CellResult, why_dropped: str) -> None:
    if not why_dropped:
        review.notes.append(Note(old.cell, "only the base ran it, so no test counts as lost"))
    elif lost := [_changed(old, test, why_dropped) for test in old.tests if _was_at_work(test)]:
        review.topics["lost"] += lost


def _why_dropped(old: CellResult, head: Merge, matrix: Matrix | None) -> str:
    """Why no run of this tier would test the cell any more. Empty if this run merely did not."""
    if not matrix or {each.tier for each in head.headings} != {old.tier}:
        return ""
    if any(cell not in matrix.named for cell in head.cells) or (old.tier and old.tier not in matrix.tiers):
        return ""  # These results are not of this matrix.
    cell = next((each for each in matrix.cells if each.name == old.cell), None)
    tier = matrix.tier(old.tier)
    if cell is None or (tier and not tier.has_cell(cell)):
        return f"the {'tier' if cell else 'matrix'} no longer has this cell"
    return matrix.skip_reason(cell, tier) or ""


def _add_failures(review: Review, old: CellResult | None, new: CellResult) -> None:
    for key, failure, novelty in (*_failed_tests(old, new), *_problems(old, new)):
        review.topics[novelty or "unjudged"].append(failure)
        if novelty and review.is_exact:
            review.novelties[new.cell, key.suite, key.id] = novelty


_Failure = tuple[TestResult, Changed, Novelty | None]


def _failed_tests(old: CellResult | None, new: CellResult) -> Iterator[_Failure]:
    olds = tests_beside(old, new) if old else {}
    for test in new.tests:
        if test.fails_run and test.outcome is not Outcome.NOT_RUN:
            novelty = _novelty(old, new, olds.get((test.suite, test.id)), test) if old else None
            yield test, _changed(new, test, test.message), novelty


def _novelty(old: CellResult, new: CellResult, before: TestResult | None, test: TestResult) -> Novelty | None:
    if before is None:
        was_collected = test.phase is Phase.COLLECT and any(
            (each.suite, file_of(each.id)) == (test.suite, test.id) and each.outcome.ran for each in old.tests
        )
        return "new" if was_collected or not _why_unsure(old, new) else None
    if why_incomparable(before, test, ""):
        return None
    if before.is_failure:  # A file that the base could not collect hides what its tests would have done.
        return "known" if (before.phase is Phase.COLLECT) == (test.phase is Phase.COLLECT) else None
    if before.outcome is Outcome.FLAKY:
        return "flaky"
    return "new" if before.has_passed or _is_alike(old, new) else None


def _problems(old: CellResult | None, new: CellResult) -> Iterator[_Failure]:
    olds = {test.id: test for test in pseudo_tests(old)} if old else {}
    for problem in new.problems:
        if test := pseudo_test_for(new, problem):
            novelty: Novelty | None = None
            if before := olds.get(test.id):
                novelty = "known" if before.is_failure else "new"
            elif old and test.suite != BUILDS and not _why_unsure(old, new):
                novelty = "new"
            name = f"{problem.kind}: {problem.where}"
            found = Changed(
                new.cell, platform_of(new), Place.NONE, problem.suite, name, problem.message, True
            )
            yield test, found, novelty


def _is_alike(old: CellResult, new: CellResult) -> bool:
    """Rules go by the tier and the place too, so only then does a skip on one side mean a change."""
    return has_same_choice(old, new) and owed_by(old).place is owed_by(new).place


def _why_unsure(result: CellResult, other: CellResult) -> str:
    """Why a test may be absent from `result` although it exists."""
    is_elsewhere = owed_by(result).place is not owed_by(other).place and other.ran_on is not Place.NONE
    return why_partial(result, other) or ("ran in another place" if is_elsewhere else "")


def _add_changes(review: Review, old: CellResult, new: CellResult) -> None:
    if old.status is new.status is Status.BUILT:
        return
    olds, news = tests_beside(old, new), tests_beside(new, old)
    is_alike, unsure_before, unsure_now = _is_alike(old, new), _why_unsure(old, new), _why_unsure(new, old)
    notes = [f"the base {unsure_before}, so a test that it lacks is not judged"] if unsure_before else []
    notes += [f"this run {unsure_now}, so a test that it lacks is not lost"] if unsure_now else []
    for key in dict.fromkeys([*news, *olds]):
        a, b = olds.get(key), news.get(key)
        if note := why_incomparable(a, b, ""):
            notes += [] if note in notes else [note]
            continue
        for change, why in changes_between(a, b):
            is_lost = is_alike and (change == "skipped" or (change == "gone" and not unsure_now))
            if a and is_lost and _was_at_work(a):
                words = f"now {b.outcome}: {why}" if b else "it is no longer collected"
                review.topics["lost"].append(_changed(old, a, words))
            elif b and change == "enabled" and is_alike and _was_at_work(b):
                review.topics["enabled"].append(_changed(new, b, why))
            elif (
                a and b and change == "fixed" and (is_alike or a.is_failure) and a.phase is not Phase.COLLECT
            ):
                review.topics["fixed"].append(_changed(new, b, why))
            elif b and change == "added" and not unsure_before and _was_at_work(b):
                review.topics["added"].append(_changed(new, b, why))
    review.notes += (Note(new.cell, note) for note in notes)


def _was_at_work(test: TestResult) -> bool:
    """It ran as a test whose failure would have been seen."""
    return test.outcome.ran and test.outcome is not Outcome.XFAILED and test.phase is not Phase.COLLECT


def _add_kernels(review: Review, old: CellResult, new: CellResult) -> None:
    """A build's title names its compiler, whose successor's figures say nothing about the change."""
    before = kernel_figures(old)
    builds = {build for _, build, _ in before}
    for (measure, build, kernel), figure in kernel_figures(new).items():
        earlier = before.get((measure, build, kernel))
        if build not in builds:
            review.notes.append(Note(new.cell, "the base has no kernel figures from the same compiler"))
            continue
        review.with_kernels.add(build)
        if earlier is not None and figure > earlier:
            review.growths.append(Shift(measure, build, kernel, earlier, figure))
        elif earlier is None and measure == "scratch" and figure:
            review.new_with_scratch.append(Shift(measure, build, kernel, 0, figure))


def _changed(result: CellResult, test: TestResult, why: str) -> Changed:
    return Changed(result.cell, platform_of(result), test.ran_on, test.suite, test.id, why)
