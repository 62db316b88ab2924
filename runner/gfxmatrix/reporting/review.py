"""A pull request beside its base, in words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gfxmatrix.reporting.diff import MEASURE_WORDS, CellWords, changed_items
from gfxmatrix.reporting.outline import Item, Outline
from gfxmatrix.results.base import Base, NoBase
from gfxmatrix.results.changes import KERNEL_MEASURES, Shift, distinct_tests
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.review import Review, Topic
from gfxmatrix.wording import listed, plural

# What is counted, what is said of it, and what is said where the base is not the merge base.
_WORDS: dict[Topic, tuple[str, str, str]] = {
    "new": ("failure", "new", "not seen at that commit"),
    "known": ("failure", "that the base has too", "seen at that commit too"),
    "flaky": ("failure", "flaky on the base", "flaky at that commit"),
    "unjudged": ("failure", "with no result on the base", "with no result at that commit"),
    "lost": ("test", "lost", "run only at that commit"),
    "enabled": ("test", "enabled", "skipped only at that commit"),
    "fixed": ("test", "fixed", "failing only at that commit"),
    "added": ("test", "added", "absent at that commit"),
}


def review_outline(review: Review, headings: Sequence[CellResult]) -> Outline:
    """`headings` are the pull request's."""
    base = review.base
    sections = {"Past the limits of [regressions]": [Item(*each) for each in review.breaches]}
    unchecked = review.limits.has_limits and not review.has_proof
    caveats = ["The limits of [regressions] were not checked."] if unchecked else []
    if isinstance(base, NoBase):
        sections["Where its results were looked for"] = [Item(base.detail)] if base.detail else []
        return Outline(["No base to compare with", f"The reason: {base.why}.", *caveats], sections)
    cells = CellWords(headings, review.compared, [cell for cell, _ in review.notes])
    counts = []
    for topic in _WORDS:
        if found := review.topics.get(topic):
            heading = _counted(topic, distinct_tests(found), review.is_exact)
            sections[heading] = changed_items(found, cells, "was: " if topic in ("enabled", "fixed") else "")
            counts.append(heading)
        if topic == "enabled":
            kernels = dict(_kernel_sections(review))
            sections |= kernels
            counts += kernels
    by_reason = defaultdict(list)
    for cell, why in review.notes:
        by_reason[why].append(cell)
    sections["Not compared in full"] = [Item(listed(names), why) for why, names in by_reason.items()]
    return Outline([*_headlines(review, base, counts), *caveats], sections)


def _counted(topic: Topic, count: int, is_exact: bool) -> str:
    noun, exact, inexact = _WORDS[topic]
    if topic == "new" and is_exact:
        return plural(count, f"{exact} {noun}")
    return f"{plural(count, noun)} {exact if is_exact else inexact}"


def _headlines(review: Review, base: Base, counts: list[str]) -> Iterator[str]:
    if base.doubt:
        yield "Compared with another commit, which may not be the base"
        yield f"{base.doubt}, so other changes may have caused what follows."
    else:
        yield f"Compared with the base, {base.commit}" if base.commit else "Compared with the base"
    if not review.compared:
        yield "No cell ran in both, so nothing could be compared."
        return
    extent = plural(len(review.compared), "cell")
    if partial := len({cell for cell, _ in review.notes}):
        extent += f"; {plural(partial, 'cell')} not in full, or not at all"
    grew = " and no kernel grew" if review.with_kernels else ""
    yield f"{', '.join(counts) or f'No outcome changed{grew}'} (in {extent})."


def _kernel_sections(review: Review) -> Iterator[tuple[str, list[Item]]]:
    spills = [each for each in review.growths if each.measure == "scratch" and not each.before]
    groups = {"that began to use scratch": spills}
    for measure in KERNEL_MEASURES:
        groups[f"with more {MEASURE_WORDS[measure]}"] = [
            each
            for each in review.growths
            if each.measure == measure and (measure != "scratch" or each.before)
        ]
    groups["added with scratch"] = review.new_with_scratch
    for words, shifts in groups.items():
        if shifts:
            yield f"{plural(len({each.name for each in shifts}), 'kernel')} {words}", list(map(_item, shifts))


def _item(shift: Shift) -> Item:
    unit = " bytes" if shift.measure in ("scratch", "lds") else ""
    return Item(shift.name, f"{shift.before:,} -> {shift.after:,}{unit} in {shift.where}")
