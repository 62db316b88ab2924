"""The smallest description that holds for the cells where something failed and for none where it passed.

A set of cells is an int with one bit per cell. Cells that neither failed nor passed constrain nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import and_, or_

from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import GPU_VENDORS, Vendor
from gfxmatrix.matrix.toolchains import Toolchain, parse_toolchain
from gfxmatrix.results.model import CellResult
from gfxmatrix.wording import listed, plural

_MAX_AXES = 3
_MAX_ALTERNATIVES = 2
# It runs neither the toolchain's code nor the arch's, and knows only the wavefront.
_UNSEEN_BY_THE_EMULATOR = ("toolchain", "arch")


@dataclass(frozen=True)
class Scope:
    text: str
    values: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each axis on which it depends, with the values at which it occurs."""
    alternatives: tuple[str, ...] = ()
    """Descriptions as small, which the cells that ran cannot tell from this one."""

    @property
    def axes(self) -> tuple[str, ...]:
        """Among wavefront, arch, dtype, toolchain, ran_on, torch and the extra axes."""
        return tuple(axis for axis, _ in self.values)


@dataclass(frozen=True)
class _Clause:
    axis: str
    cells: int
    text: str
    size: float


def members(cells: int) -> Iterator[int]:
    while cells:
        yield (cells & -cells).bit_length() - 1
        cells &= cells - 1


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


class Axes:
    """The cells of a report, by the value that each has on each axis."""

    def __init__(self, cells: Sequence[CellResult]) -> None:
        self._names = [cell.cell for cell in cells]
        self._cells: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for index, cell in enumerate(cells):
            # In the order in which they are preferred among descriptions of one size.
            facts = {
                "ran_on": ""
                if cell.ran_on == Place.NONE
                else cell.ran_on,  # That is an effect, never a cause.
                "dtype": cell.dtype,
                "wavefront": f"wave{cell.wavefront}" if cell.wavefront and cell.arch != "cpu" else "",
                "arch": cell.arch,
                "toolchain": cell.toolchain.requested,
                **cell.axes,
                "torch": cell.torch or "",
            }
            for axis, value in facts.items():
                self._cells[axis][value] |= 1 << index

    def values(self, axis: str, cells: int) -> list[str]:
        return [value for value, having in self._cells[axis].items() if having & cells]

    def having(self, axis: str, value: str) -> int:
        return self._cells[axis].get(value, 0)

    def names(self, cells: int) -> list[str]:
        """A cell's shards count once."""
        return list(dict.fromkeys(self._names[index] for index in members(cells)))

    def describe(self, failed: int, passed: int, undecided: int = 0, how: str = "") -> Scope:
        """The `undecided` cells ran it too, and it went wrong there in another way.

        `how` is the way in which the failed cells ran it, if it passed where it was run in another.
        """
        passed &= ~failed
        if not passed:
            return Scope(self._uncontested(failed, undecided, how))
        if boxes := self._boxes(failed, passed):
            best, *others = boxes
            return Scope(
                self._sentence(best, failed, passed, undecided),
                self._values_of(best, failed),
                tuple(map(_conjunction, others[:_MAX_ALTERNATIVES])),
            )
        if terms := self._terms(failed, passed):
            clauses = [clause for term in terms for clause in term]
            return Scope("; also ".join(map(_conjunction, terms)), self._values_of(clauses, failed))
        ran = plural((failed | passed | undecided).bit_count(), "cell")
        axes = "the axes that an emulated run can test" if self._any_emulated(failed) else "the axes"
        return Scope(f"{failed.bit_count()} of {ran}, with no pattern along {axes}")

    def _values_of(self, clauses: Sequence[_Clause], failed: int) -> tuple[tuple[str, tuple[str, ...]], ...]:
        cells: dict[str, int] = defaultdict(int)
        for clause in clauses:
            cells[clause.axis] |= clause.cells & failed
        return tuple((axis, tuple(self.values(axis, each))) for axis, each in cells.items())

    def _uncontested(self, failed: int, undecided: int, how: str) -> str:
        """No pass speaks against any axis, so none is blamed."""
        names, total = self.names(failed), len(self.names(failed | undecided))
        if total > len(names):
            cells = f"{len(names)} of the {total} cells that ran it"
        else:
            every = {1: "the only cell", 2: "both cells"}.get(total, f"all {total} cells")
            cells = f"{every} that ran it {how}".rstrip()
        if len(names) == 1:
            return f"{names[0]}, {cells}"
        axes = ("dtype", "wavefront", "toolchain", *(("arch",) if undecided else ()))
        shared = [self._clause(axis, failed, failed) for axis in axes]
        telling = [each for each in shared if each and (not undecided or undecided & ~each.cells)]
        texts = [each.text for each in telling if len(self.values(each.axis, failed)) == 1]
        return cells + (f" ({', '.join(texts)})" if texts else "")

    def _boxes(self, failed: int, passed: int) -> list[tuple[_Clause, ...]]:
        """The conjunctions over the fewest axes that separate the two sets, best first."""
        clauses = [clause for axis in self._cells if (clause := self._clause(axis, failed, failed | passed))]
        for count in range(1, _MAX_AXES + 1):
            boxes = [box for box in combinations(clauses, count) if not _cells_of(box) & passed]
            boxes = [box for box in boxes if _size(box) < max(failed.bit_count(), count + 1) + count]
            if boxes:
                smallest = min(map(_size, boxes))
                return sorted((box for box in boxes if _size(box) < smallest + 1), key=_size)
        return []

    def _terms(self, failed: int, passed: int) -> list[tuple[_Clause, ...]]:
        """Up to three conjunctions that cover the failures together, each of more than one cell."""
        clauses = [
            clause
            for axis, values in self._cells.items()
            for cells in (*values.values(), *(self._ranges() if axis == "toolchain" else ()))
            if cells & failed and (clause := self._clause(axis, cells & (failed | passed), failed | passed))
        ]
        clean = [box for n in (1, 2) for box in combinations(clauses, n) if not _cells_of(box) & passed]
        terms: list[tuple[_Clause, ...]] = []
        left = failed
        while clean and left and len(terms) < _MAX_AXES:
            terms.append(max(clean, key=lambda box: (_cells_of(box) & left).bit_count()))
            left &= ~_cells_of(terms[-1])
        return terms if not left and all((_cells_of(each) & failed).bit_count() > 1 for each in terms) else []

    def _ranges(self) -> Iterator[int]:
        for kind in GPU_VENDORS:
            series = [self.having("toolchain", each.name) for each in self._series(kind, -1)]
            for cut in range(2, len(series) + 1):
                yield from (union(series[:cut]), union(series[-cut:]))

    def _series(self, kind: Vendor, cells: int) -> list[Toolchain]:
        toolchains = filter(None, map(_toolchain, self.values("toolchain", cells)))
        return sorted((each for each in toolchains if each.kind == kind), key=lambda each: each.version or 0)

    def _clause(self, axis: str, failed: int, ran: int) -> _Clause | None:
        values = self.values(axis, failed)
        if "" in values or not values or (axis in _UNSEEN_BY_THE_EMULATOR and self._any_emulated(failed)):
            return None
        cells = union(self.having(axis, value) for value in values)
        others = [value for value in self.values(axis, ran) if value not in values]
        if axis == "toolchain" and (text := self._version_range(values, ran)):
            return _Clause(axis, cells, text, 1)
        if len(others) == 1 and len(values) > 2 and others[0]:
            return _Clause(axis, cells, f"every {axis} but {_title(axis, others[0])}", 1.5)
        size: float = len(values)
        if axis == "wavefront" and size == 1 and self._says_less_than_its_arch(failed):
            size += 0.5
        return _Clause(axis, cells, " or ".join(_title(axis, value) for value in values), size)

    def _says_less_than_its_arch(self, failed: int) -> bool:
        """One arch is no evidence for its whole family."""
        return len(self.values("arch", failed)) == 1 and not self._any_emulated(failed)

    def _any_emulated(self, cells: int) -> bool:
        return bool(cells & self.having("ran_on", Place.EMULATOR))

    def _version_range(self, values: list[str], ran: int) -> str | None:
        first = _toolchain(values[0])
        if len(values) < 2 or first is None:
            return None
        series = self._series(first.kind, ran)
        places = [index for index, each in enumerate(series) if each.name in values]
        if len(places) != len(values) or places[-1] - places[0] >= len(places):
            return None
        vendor, low, high = first.title.split()[0], places[0], places[-1]
        if high == len(series) - 1:
            return f"{vendor} >= {series[low].version}" if low else vendor
        if low == 0:
            return f"{vendor} < {series[high + 1].version}"
        return f"{vendor} {series[low].version} to {series[high].version}"

    def _sentence(self, box: Sequence[_Clause], failed: int, passed: int, undecided: int) -> str:
        axes = [clause.axis for clause in box]
        archs, dtypes = self.values("arch", failed), self.values("dtype", failed)
        went_otherwise = set(self.values("arch", box[0].cells & undecided)) - set(archs)
        if axes == ["wavefront"] and len(archs) > 1 and not went_otherwise:
            untried = set(self.values("arch", box[0].cells)) - set(archs)
            text = f"every {box[0].text} arch" + (" that ran it" if untried else "")
        else:
            text = _conjunction(box) + ("" if box[0].text.startswith("every") else " only")
        if "dtype" not in axes and len(dtypes) > 1:
            untried = set(self.values("dtype", passed | undecided)) - set(dtypes)
            text += f", seen in {listed(dtypes)}" if untried else ", any dtype"
        return text


def _cells_of(box: Sequence[_Clause]) -> int:
    return reduce(and_, (clause.cells for clause in box))


def _size(box: Sequence[_Clause]) -> float:
    return sum(clause.size for clause in box)


def _conjunction(box: Sequence[_Clause]) -> str:
    texts = {clause.axis: clause.text for clause in box}
    if texts.keys() == {"toolchain", "arch"}:
        return f"{texts['toolchain']}, {texts['arch']}"
    first, *rest = (clause.text for clause in sorted(box, key=lambda clause: clause.axis != "dtype"))
    return f"{first} on {' with '.join(rest)}" if rest else first


def _toolchain(name: str) -> Toolchain | None:
    try:
        return parse_toolchain(name)
    except ValueError:  # A later release may know more kinds.
        return None


def _title(axis: str, value: str) -> str:
    if axis == "toolchain":
        return toolchain.title if (toolchain := _toolchain(value)) else value
    if axis == "ran_on":
        return Place.parse(value).noun
    return value if axis in ("dtype", "wavefront", "arch") else f"{axis} {value}"
