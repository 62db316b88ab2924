"""Several runs and shards as one. Results are read twice, so that only one cell is in memory at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Outcome, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.results.model import Attempt, CellResult, TestResult
from gfxmatrix.results.names import dtype_order, natural_order
from gfxmatrix.results.revision import revision_of
from gfxmatrix.results.sources import Source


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
        for each in sorted(found, key=lambda each: _place(each.heading)):
            self._cells[each.heading.cell].append(each)

    @property
    def cells(self) -> list[str]:
        return list(self._cells)

    def with_tests_of_shards(self) -> Iterator[CellResult]:
        """Every result that was found, as the check for overlapping shards needs it."""
        for found in self._cells.values():
            yield from (each.source.read() if each.heading.shard else each.heading for each in found)

    def __iter__(self) -> Iterator[tuple[CellResult, Path]]:
        for cell in self._cells:
            yield from self.results_of(cell)

    def results_of(self, cell: str) -> Iterator[tuple[CellResult, Path]]:
        """One result for each shard, and its folder. Emulated and device results stay apart."""
        tries: dict[tuple[str, str], list[_Found]] = defaultdict(list)
        for each in _current(self._cells.get(cell, [])):
            tries[each.heading.folder_name, each.heading.ran_on].append(each)
        for same in tries.values():
            yield reduce(_overlay, (each.source.read() for each in same)), same[-1].source.folder


def _place(result: CellResult) -> tuple[object, ...]:
    line = (result.toolchain.requested, result.arch, *result.axes.values())
    cell = natural_order(" ".join(line)), dtype_order(result.dtype), result.cell
    return *cell, result.shard or (0, 0), result.started


def _current(found: Sequence[_Found]) -> Iterator[_Found]:
    """A result in which nothing ran gives way to a real run, unless it is a later failure."""
    for each in found:
        idle = each.heading
        ran = [
            other.heading.started
            for other in found
            if other.heading.ran_on != Place.NONE and idle.shard in (None, other.heading.shard)
        ]
        if idle.ran_on != Place.NONE or not ran or (idle.status == Status.FAILED and idle.started > max(ran)):
            yield each


def _overlay(earlier: CellResult, later: CellResult) -> CellResult:
    """The later try counts. On the same code, it keeps the tests that it left out, and remembers failures."""
    code = revision_of(later).code
    if not code or code != revision_of(earlier).code or earlier.started == later.started:
        return later
    before = {(test.suite, test.id): test for test in earlier.tests}
    tests = [_retried(before.pop((test.suite, test.id), None), test) for test in later.tests]
    tests += (replace(test, worker=None, started=None) for test in before.values())
    failed = later.status == Status.PASSED and any(test.fails_run for test in tests)
    return replace(later, tests=tests, status=Status.FAILED if failed else later.status)


def _retried(earlier: TestResult | None, later: TestResult) -> TestResult:
    if earlier is None or earlier.outcome == Outcome.NOT_RUN or later.outcome != Outcome.PASSED:
        return later
    if earlier.is_failure:
        attempt = Attempt(outcome=earlier.outcome, duration=earlier.duration, message=earlier.message)
        return replace(later, outcome=Outcome.FLAKY, attempts=(*earlier.attempts, attempt))
    return (
        replace(later, outcome=Outcome.FLAKY, attempts=earlier.attempts)
        if earlier.outcome == Outcome.FLAKY
        else later
    )
