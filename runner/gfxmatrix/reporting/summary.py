"""One model of a run for the terminal, Markdown, JSON and HTML, so that all say the same."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from gfxmatrix.contract.outcomes import Category, Outcome, Status
from gfxmatrix.errors import ExitCode
from gfxmatrix.reporting.diagnosis import Cause, diagnose
from gfxmatrix.reporting.digest import CellRow, Digest
from gfxmatrix.reporting.gpu_time import GpuTime, gpu_times
from gfxmatrix.reporting.grid import PLACES, Grid, grid_of, place_of
from gfxmatrix.reporting.outline import Outline
from gfxmatrix.results.completeness import Shortfall
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.novelty import Novelties
from gfxmatrix.results.verdict import Breach, Verdict, overall
from gfxmatrix.wording import listed, plural

_CAUSES_IN_FULL = 6
_CAUSES_PER_KIND = 30
_CELLS_LISTED = 12


@dataclass(frozen=True)
class Chapter:
    """The causes of one kind, as far as a screen has room for them."""

    heading: str
    causes: list[tuple[Cause, bool]]
    """Each with whether its excerpt and command are shown."""
    left_out: int


class Skip(NamedTuple):
    number: int
    outcome: Outcome | None
    """None where whole cells were skipped."""
    reason: str

    @property
    def amount(self) -> str:
        return f"{self.number:,} {self.outcome}" if self.outcome else f"{plural(self.number, 'cell')} skipped"


@dataclass(frozen=True)
class Summary:
    rows: Sequence[CellRow]
    causes: Sequence[Cause]
    skips: Sequence[Skip]
    gaps: Sequence[str] = ()
    """Why a merge is not whole."""
    missing: Sequence[str] = ()
    """Cells that were expected, and left no result."""
    review: Outline | None = None
    """What changed since the base, where one was asked for."""
    breaches: Sequence[Breach] = ()

    @property
    def counts(self) -> Counter[Outcome]:
        return sum((row.counts for row in self.rows), Counter())

    @property
    def verdict(self) -> str:
        return self._overall.word

    @property
    def exit_code(self) -> ExitCode:
        return self._overall.exit_code

    @property
    def _overall(self) -> Verdict:
        verdicts = (row.verdict for row in self.rows)
        return overall(verdicts, has_gaps=bool(self.gaps), has_breaches=bool(self.breaches))

    @property
    def totals(self) -> str:
        limits = listed(list(dict.fromkeys(each.limit for each in self.breaches)))
        return f"{tally(self.counts)}; {self.extent}" + (f"; past {limits}" if limits else "")

    @property
    def extent(self) -> str:
        # A cell's shards count once.
        cells = {(row.result.cell, place_of(row.result)) for row in self.rows}
        places = Counter(place for _, place in cells)
        where = [f"{places[place]} {words}" for place, words in PLACES.items() if places[place]]
        where += [f"{len(self.missing)} missing"] if self.missing else []
        if sanitized := len({row.result.cell for row in self.rows if row.result.sanitized}):
            where.append(f"{sanitized} sanitized")
        total = len({row.result.cell for row in self.rows}) + len(self.missing)
        failed = len({row.result.cell for row in self.rows if row.result.status == Status.FAILED})
        extent = f"{failed} of {total} cells failed" if failed and total > 1 else plural(total, "cell")
        return f"{extent} ({', '.join(where) or 'none'})"

    @property
    def remedies(self) -> list[tuple[str, str]]:
        """How many cells a command would serve better, and that command."""
        cells = {(row.result.remedy, row.result.cell) for row in self.rows if row.result.remedy}
        counts = Counter(command for command, _ in sorted(cells))
        return [(plural(count, "cell"), command) for command, count in counts.items()]

    @property
    def gpu_times(self) -> list[GpuTime]:
        return gpu_times(row.result for row in self.rows)

    @property
    def grid(self) -> Grid:
        return grid_of(self.rows, self.missing)

    @property
    def needs_grid(self) -> bool:
        """A few cells, or cells of one dtype, get a line each, which has room for their counts."""
        return len(self.rows) + len(self.missing) > _CELLS_LISTED and len(self.grid.dtypes) > 1

    def chapters(self) -> Iterator[Chapter]:
        room = _CAUSES_IN_FULL
        for kind, group in groupby(self.causes, lambda cause: cause.kind):
            causes, shown = list(group), []
            for index, cause in enumerate(causes[:_CAUSES_PER_KIND]):
                in_full = cause.fails_run and kind is not Category.NOT_RUN and (room > 0 or index == 0)
                room -= in_full
                shown.append((cause, in_full))
            yield Chapter(kind.heading, shown, len(causes) - len(shown))


def summarize(results: Iterable[CellResult], reports: Path, novelties: Novelties | None = None) -> Summary:
    digest = Digest()
    for result in results:
        digest.add(result, reports / result.folder_name, novelties)
    return summary_of(digest)


def summary_of(
    digest: Digest,
    gaps: Sequence[str] = (),
    missing: Sequence[str] = (),
    shortfalls: Sequence[Shortfall] = (),
) -> Summary:
    cells = Counter(row.result.note for row in digest.rows if row.result.status == Status.SKIPPED)
    skips = [Skip(count, None, reason) for reason, count in cells.most_common()]
    skips += [Skip(count, outcome, reason) for (outcome, reason), count in digest.skips.most_common()]
    rows = [replace(row, shortfalls=[s for s in shortfalls if s.concerns(row.result)]) for row in digest.rows]
    return Summary(rows, diagnose(digest), skips, gaps, missing)


def tally(counts: Counter[Outcome]) -> str:
    present = (outcome for outcome in Outcome if counts[outcome])
    return ", ".join(f"{counts[outcome]:,} {outcome.replace('_', ' ')}" for outcome in present) or "no tests"
