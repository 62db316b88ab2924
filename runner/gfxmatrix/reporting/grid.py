"""The grid of cells: a line for each toolchain and arch, a column for each dtype."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from gfxmatrix.contract.finding_text import with_sanitizers
from gfxmatrix.contract.outcomes import Category, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.reporting.digest import CellRow
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.names import dtype_order, natural_order, split_cell
from gfxmatrix.wording import plural

PLACES: dict[Place | Status, str] = {
    **{place: place.manner for place in Place if place is not Place.NONE},
    Status.BUILT: "compiled only",
    Status.SKIPPED: "skipped",
    Place.NONE: Place.NONE.manner,
}
"""Where a cell ran, or else why it was not meant to."""
STALLS = (Category.HANG, Category.CRASH)


def place_of(result: CellResult) -> Place | Status:
    return result.status if result.status in (Status.BUILT, Status.SKIPPED) else result.ran_on


def _note(result: CellResult) -> str:
    return with_sanitizers(result.note or PLACES[place_of(result)], result.sanitized)


def where_it_ran(row: CellRow) -> str:
    words = _note(row.result)
    return f"{words}; {plural(row.on_cpu, 'test')} on the CPU" if row.on_cpu else words


@dataclass
class Tile:
    """One cell's results from one place: several where there are shards, none where it is missing."""

    cell: str
    place: str
    rows: list[CellRow] = field(default_factory=list)

    @property
    def status(self) -> Status | Literal["missing", "incomplete"]:
        statuses = {row.result.status for row in self.rows}
        worst_first = (Status.FAILED, *Status)  # a shard's failure must show, though another was cut off
        if any(row.shortfalls for row in self.rows) and not any(each.is_red for each in statuses):
            return "incomplete"
        return next((status for status in worst_first if status in statuses), "missing")

    @property
    def share(self) -> str:
        """Such as "1/2", where only some of its shards have a result."""
        lack = next((each for row in self.rows for each in row.shortfalls if each.absent), None)
        return f"{lack.shards - len(lack.absent)}/{lack.shards}" if lack else ""

    @property
    def failures(self) -> int:
        return sum(row.failures for row in self.rows)

    @property
    def stalls(self) -> list[Category]:
        """Whether something hung in it, and whether something crashed."""
        met = {outcome.category for row in self.rows for outcome in row.counts}
        met |= {problem.kind.category for row in self.rows for problem in row.result.problems}
        return [each for each in STALLS if each in met]

    @property
    def mark(self) -> str:
        mark = self.status.mark if isinstance(self.status, Status) else self.status.upper()
        mark += f" {self.failures}" if self.status == Status.FAILED and self.failures else ""
        return f"{mark} (shards {self.share})" if self.share else mark


@dataclass
class Line:
    toolchain: str
    arch: str
    """With the values of any extra axes."""
    tiles: dict[str, list[Tile]] = field(default_factory=dict)
    """By dtype. A cell that ran both emulated and on a device has a tile for each."""

    @property
    def note(self) -> str:
        """Where the line's cells ran."""
        rows = [row for tiles in self.tiles.values() for tile in tiles for row in tile.rows]
        notes: dict[str, dict[str, None]] = defaultdict(dict)
        for row in [row for row in rows if row.result.status != Status.SKIPPED] or rows:
            notes[_note(row.result)][row.result.dtype] = None
        parts = [note if len(notes) == 1 else f"{', '.join(each)}: {note}" for note, each in notes.items()]
        if on_cpu := sum(row.on_cpu for row in rows):
            parts.append(f"{plural(on_cpu, 'test')} on the CPU")
        return "; ".join(parts)

    def marks(self, dtype: str) -> str:
        return " / ".join(tile.mark for tile in self.tiles.get(dtype, ()))


@dataclass(frozen=True)
class Grid:
    dtypes: list[str]
    lines: list[Line]


def grid_of(rows: Sequence[CellRow], missing: Sequence[str] = ()) -> Grid:
    tiles: dict[tuple[str, str], Tile] = {(name, "missing"): Tile(name, "missing") for name in missing}
    # Of a missing cell only the name is known, so its neighbours lend their spellings.
    spellings: dict[str, str] = {}
    for row in rows:
        result, place = row.result, place_of(row.result)
        tiles.setdefault((result.cell, place), Tile(result.cell, place)).rows.append(row)
        name = split_cell(result.cell)
        spellings |= {name.toolchain: result.toolchain.requested, name.arch: result.arch}
    lines: dict[tuple[str, str], Line] = {}
    for tile in tiles.values():
        has_dtype = any(row.result.dtype for row in tile.rows or rows) or not rows
        name = split_cell(tile.cell, has_dtype=has_dtype)
        toolchain, arch = (spellings.get(part) or part for part in (name.toolchain, name.arch))
        key = toolchain, f"{arch} {name.extra}".strip()
        lines.setdefault(key, Line(*key)).tiles.setdefault(name.dtype, []).append(tile)
    dtypes = sorted({dtype for line in lines.values() for dtype in line.tiles}, key=dtype_order)
    return Grid(dtypes, [lines[key] for key in sorted(lines, key=lambda key: natural_order(" ".join(key)))])
