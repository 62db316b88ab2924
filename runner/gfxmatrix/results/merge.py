"""Several runs and shards as one. Results are read twice, so that only one cell is in memory at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.results.model import CellResult
from gfxmatrix.results.names import dtype_order, natural_order
from gfxmatrix.results.sources import Source
from gfxmatrix.results.tries import standing


@dataclass(frozen=True)
class _Found:
    heading: CellResult
    source: Source


class Merge:
    def __init__(self, sources: Iterable[Source]) -> None:
        found = [_Found(replace(source.read(), tests=[], builds=()), source) for source in sources]
        self.headings = [each.heading for each in found]
        """Every result that was found, without its tests."""
        self._cells: dict[str, list[_Found]] = defaultdict(list)
        for each in sorted(found, key=lambda each: _order(each.heading)):
            self._cells[each.heading.cell].append(each)

    @property
    def cells(self) -> list[str]:
        return list(self._cells)

    def __iter__(self) -> Iterator[tuple[CellResult, Path]]:
        for cell in self._cells:
            yield from self.results_of(cell)

    def results_of(self, cell: str) -> list[tuple[CellResult, Path]]:
        """What stands of its tries, each with its folder. Shards, places, seeds and code stay apart."""
        tries: list[CellResult] = []
        folders = {}
        for each in self._cells.get(cell, []):
            if (result := each.source.read()) not in tries:  # one run may be named twice
                tries.append(result)
                folders[result.shard, result.started] = each.source.folder
        results = sorted(standing(tries), key=lambda result: result.shard or (0, 0))
        return [(result, folders[result.shard, result.started]) for result in results]


def _order(result: CellResult) -> tuple[object, ...]:
    line = (result.toolchain.requested, result.arch, *result.axes.values())
    return natural_order(" ".join(line)), dtype_order(result.dtype), result.cell, result.started
