"""A comparison of two runs, in words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from gfxmatrix.contract.outcomes import Status
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.reporting.outline import Item, Outline
from gfxmatrix.reporting.scope import Axes, union
from gfxmatrix.reporting.text import first_line, seconds
from gfxmatrix.results.changes import Changed, Measure, Shift, distinct_tests
from gfxmatrix.results.comparison import Change, Comparison
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.names import function_of
from gfxmatrix.wording import listed, plural

_CELLS_NAMED = 3
_WORDS: dict[Change, str] = {
    "broken": "broken",
    "enabled": "enabled",
    "fixed": "fixed",
    "skipped": "newly skipped or expected to fail",
    "gone": "gone",
    "added": "added",
}
_PLATFORMS: dict[str, str] = {vendor: vendor.platform for vendor in Vendor}
MEASURE_WORDS: dict[Measure, str] = {
    "duration": "duration",
    "margin": "error as a multiple of the tolerance",
    "vgprs": "VGPRs or CUDA registers",
    "sgprs": "SGPRs",
    "lds": "LDS bytes",
    "scratch": "scratch bytes",
}


class CellWords:
    """Words for a set of cells, as against the others that were compared in full."""

    def __init__(
        self, headings: Sequence[CellResult], compared: Iterable[str], partly: Iterable[str]
    ) -> None:
        cells = list({each.cell: each for each in headings}.values())
        self._describe = cache(Axes(cells).describe)
        self._bits = {each.cell: 1 << index for index, each in enumerate(cells)}
        idle = {each.cell for each in cells if each.status == Status.SKIPPED}
        whole = set(compared) - idle - set(partly)
        self._whole = union(self._bits[cell] for cell in whole)

    def describe(self, cells: Sequence[str]) -> str:
        if len(cells) > _CELLS_NAMED and all(cell in self._bits for cell in cells):
            own = union(self._bits[cell] for cell in cells)
            if own | self._whole == own:
                return f"all {len(cells)} cells compared"
            if (scope := self._describe(own, self._whole)).axes:
                return f"{scope.text} ({len(cells)} cells)"
        return listed(cells, _CELLS_NAMED)


def diff_outline(comparison: Comparison, headings: Sequence[CellResult]) -> Outline:
    """`headings` are the second run's."""
    places = CellWords(headings, comparison.compared, (cell for cell, _ in comparison.notes))
    changes = {change: comparison.changes[change] for change in _WORDS if comparison.changes.get(change)}
    headlines = [line for change, found in changes.items() for line in _headlines(change, found)]
    if not headlines:
        same = f"No outcome changed in {plural(len(comparison.compared), 'cell')}"
        headlines = [same if comparison.compared else "The runs have no cell that can be compared"]
    if comparison.siblings:
        headlines.append(f"{plural(distinct_tests(comparison.siblings), 'sibling')} still skipped")
    sections = {}
    for change, found in changes.items():
        before_why = "was: " if change in ("enabled", "fixed") else ""
        sections[_WORDS[change].capitalize()] = changed_items(found, places, before_why)
        if change == "enabled":
            sections["Siblings (related tests) that are still skipped"] = changed_items(
                comparison.siblings, places
            )
    for measure, words in MEASURE_WORDS.items():
        shifts = [each for each in comparison.shifts if each.measure == measure]
        sections[f"Large changes in {words}"] = list(map(_shift, shifts))
    sections["By cell"] = _by_cell(changes)
    notes = defaultdict(list)
    for cell, note in comparison.notes:
        notes[note].append(cell)
    sections["Not compared in full"] = [Item(listed(cells), note) for note, cells in notes.items()]
    return Outline(headlines, sections)


def _headlines(change: Change, found: Sequence[Changed]) -> Iterator[str]:
    groups = defaultdict(list)
    for each in found:
        groups[_PLATFORMS.get(each.platform, "another platform"), each.is_problem].append(each)
    for (platform, is_problem), group in groups.items():
        if is_problem:
            what = plural(distinct_tests(group), "problem") + (
                " appeared" if change == "broken" else " fixed"
            )
        else:
            what = f"{plural(distinct_tests(group), 'test')} {_WORDS[change]}"
        places = [
            place.manner for place in dict.fromkeys(each.ran_on for each in group) if place != Place.NONE
        ]
        cells = plural(len({each.cell for each in group}), "cell")
        yield f"{what} on {platform} ({', '.join((cells, *places))})"


def changed_items(found: Sequence[Changed], places: CellWords, before_why: str = "") -> list[Item]:
    """The cases of a function that changed in the same cells share a line."""
    by_test: dict[tuple[str, str], list[Changed]] = defaultdict(list)
    for each in found:
        by_test[each.suite, each.test].append(each)
    groups: dict[tuple[str, tuple[str, ...]], list[Changed]] = defaultdict(list)
    for changes in by_test.values():
        groups[function_of(changes[0].test), tuple(each.cell for each in changes)].append(changes[0])
    return [
        Item(
            _cases(function, [each.test for each in group]),
            places.describe(cells),
            group[0].why and before_why + first_line(group[0].why),
        )
        for (function, cells), group in groups.items()
    ]


def _cases(function: str, tests: Sequence[str]) -> str:
    if len(tests) == 1:
        return tests[0]
    return f"{function} {listed([test.removeprefix(function) for test in tests], 3)}"


def _shift(shift: Shift) -> Item:
    words = seconds if shift.measure == "duration" else "{:.3g}".format if shift.measure == "margin" else str
    return Item(shift.name, f"{words(shift.before)} -> {words(shift.after)} in {shift.where}")


def _by_cell(changes: dict[Change, list[Changed]]) -> list[Item]:
    cells: dict[str, Counter[Change]] = defaultdict(Counter)
    for change, found in changes.items():
        for each in found:
            cells[each.cell][change] += 1
    return [
        Item(cell, ", ".join(f"{count:,} {change}" for change, count in counts.items()))
        for cell, counts in cells.items()
    ]
