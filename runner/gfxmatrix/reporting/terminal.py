"""The closing summary of a run: causes first, and last the grid, where the eye ends up."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from rich.console import Console
from rich.text import Text

from gfxmatrix.reporting.diagnosis import HEADINGS, Cause
from gfxmatrix.reporting.digest import CellRow
from gfxmatrix.reporting.summary import (
    Summary,
    excerpt,
    grid,
    grid_mark,
    grid_note,
    summarize,
    tally,
    where_it_ran,
)
from gfxmatrix.reporting.text import first_line, inert, one_line, plural, seconds
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.verdicts import Verdicts

_CAUSES_IN_FULL = 6
_CAUSES_PER_KIND = 30
_EXCERPT_LINES = 8
_SKIP_REASONS = 8
_CELLS_LISTED = 24
_COLOURS = {"passed": "green", "pass": "green", "built": "cyan", "skipped": "dim", "skip": "dim", "": ""}


def print_summary(results: Sequence[CellResult], reports: Path, *, verdicts: Verdicts | None = None) -> None:
    show(summarize(results, reports, verdicts), f"Reports: {reports}")


def show(summary: Summary, *closing: str) -> None:
    # Lines are never wrapped, so that a command can be pasted and a log searched.
    console = Console(soft_wrap=True)
    lines = (*_lines(summary), *(Text(one_line(line, 4000)) for line in closing))
    console.print(Text("\n").join(lines))


def _lines(summary: Summary) -> Iterator[Text]:
    in_full = _CAUSES_IN_FULL
    for kind, group in groupby(summary.causes, lambda cause: cause.kind):
        causes = list(group)
        yield from _heading(HEADINGS[kind])
        for index, cause in enumerate(causes[:_CAUSES_PER_KIND]):
            is_full = cause.fails_run and kind != "not_run" and (in_full > 0 or index == 0)
            in_full -= is_full
            yield from _cause(cause, is_full, several_cells=len(summary.rows) > 1)
        if len(causes) > _CAUSES_PER_KIND:
            yield Text(f"  and {len(causes) - _CAUSES_PER_KIND:,} more; `gfxmatrix report --html` shows them")
    if summary.skips:
        yield from _heading("Skipped or expected to fail")
        yield from (Text(f"  {count}: {one_line(why)}") for count, why in summary.skips[:_SKIP_REASONS])
        if len(summary.skips) > _SKIP_REASONS:
            yield Text(f"  and {plural(len(summary.skips) - _SKIP_REASONS, 'other reason')}")
    yield from _heading("Cells")
    yield from _cell_list(summary.rows) if len(summary.rows) <= _CELLS_LISTED else _cell_grid(summary.rows)
    if summary.gaps:
        yield from _heading("Incomplete")
        yield from (Text(f"  {one_line(gap, 2000)}", "red") for gap in summary.gaps)
    yield Text()
    colour = _COLOURS.get(summary.verdict, "red")
    yield Text.assemble((summary.verdict.upper(), f"bold {colour}"), f": {summary.totals}")


def _heading(title: str) -> tuple[Text, Text]:
    return Text(), Text(title, "bold underline")


def _cause(cause: Cause, is_full: bool, several_cells: bool) -> Iterator[Text]:
    phase = getattr(cause.example, "phase", None)
    label = cause.label.replace("_", " ").upper() + (f" in {phase}" if phase not in (None, "call") else "")
    yield Text.assemble(
        (f"  {label} ", "bold red" if cause.fails_run else "bold yellow"),
        (one_line(cause.title, 600), "bold"),
        (f": {one_line(cause.scope.text)}" if cause.scope.text else "", "bold cyan"),
        (f"  [{cause.history}]" if cause.history else "", "magenta"),
    )
    if several_cells or cause.count > 1:
        yield Text(f"    {one_line('; '.join((cause.extent, *cause.remarks)), 600)}", "dim")
    if is_full and (example := getattr(cause.example, "id", None)) and example != cause.title:
        yield Text(f"    for example {one_line(example)}", "dim")
    # The bar keeps a test's output from the start of a line, where CI systems look for commands.
    for line in excerpt(cause, _EXCERPT_LINES) if is_full else [first_line(cause.message)]:
        yield Text.assemble(("    | ", "dim"), one_line(line))
    if is_full and cause.command:
        yield Text.assemble(("    $ ", "dim"), inert(cause.command).replace("\n", r"\n"))


def _cell_list(rows: Sequence[CellRow]) -> Iterator[Text]:
    table = [
        (
            row.result.folder_name,
            row.result.status,
            tally(row.counts) if row.counts else "",
            seconds(row.result.duration) if row.result.duration >= 0.05 else "",
            where_it_ran(row),
        )
        for row in rows
    ]
    return _aligned(table, coloured=range(1, 2))


def _cell_grid(rows: Sequence[CellRow]) -> Iterator[Text]:
    dtypes, lines = grid(rows)
    table = [
        (name, *(grid_mark(line.get(dtype, [])) for dtype in dtypes), grid_note(line))
        for name, line in lines.items()
    ]
    yield from _aligned([("", *dtypes, ""), *table], coloured=range(1, len(dtypes) + 1), header=True)


def _aligned(table: Sequence[Sequence[str]], coloured: range, header: bool = False) -> Iterator[Text]:
    table = [[one_line(value) for value in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, row in enumerate(table):
        line = Text()
        for column, (value, width) in enumerate(zip(row, widths, strict=True)):
            is_mark = column in coloured and (number > 0 or not header)
            line.append(
                f"  {value:{width}}" if width else "", _COLOURS.get(value, "bold red") if is_mark else ""
            )
        line.rstrip()
        yield line
