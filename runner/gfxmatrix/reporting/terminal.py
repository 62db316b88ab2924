"""The closing summary of a run: causes first, and last the grid, where the eye ends up."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.excerpt import excerpt
from gfxmatrix.reporting.gpu_time import shortened
from gfxmatrix.reporting.grid import Grid, where_it_ran
from gfxmatrix.reporting.summary import Summary, summarize, tally
from gfxmatrix.reporting.text import first_line, inert, one_line, seconds
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.novelty import Novelties
from gfxmatrix.wording import plural

_SKIP_REASONS = 8
_COLOURS = {"passed": "green", "pass": "green", "built": "cyan", "skipped": "dim", "skip": "dim", "": ""}


def print_summary(
    results: Sequence[CellResult], reports: Path, *, novelties: Novelties | None = None
) -> None:
    show(summarize(results, reports, novelties), f"Reports: {reports}")


def show(summary: Summary, *closing: str) -> None:
    # Lines are never wrapped, so that a command can be pasted and a log searched.
    console = Console(soft_wrap=True)
    lines = (*_lines(summary), *(Text(one_line(line, 4000)) for line in closing))
    console.print(Text("\n").join(lines))


def _lines(summary: Summary) -> Iterator[Text]:
    if summary.review:
        title, *lines = summary.review.as_text().splitlines()
        yield from _heading(title)
        yield from (Text(f"  {line}".rstrip(), "" if line.startswith(" ") else "bold") for line in lines)
    for chapter in summary.chapters():
        yield from _heading(chapter.heading)
        for cause, in_full in chapter.causes:
            yield from _cause(cause, in_full, several_cells=len(summary.rows) > 1)
        if chapter.left_out:
            yield Text(f"  and {chapter.left_out:,} more; `gfxmatrix report --html FILE` shows them")
    if summary.skips:
        yield from _heading("Skipped or expected to fail")
        yield from (
            Text(f"  {each.amount}: {one_line(each.reason)}") for each in summary.skips[:_SKIP_REASONS]
        )
        if len(summary.skips) > _SKIP_REASONS:
            yield Text(f"  and {plural(len(summary.skips) - _SKIP_REASONS, 'other reason')}")
    if summary.remedies:
        yield from _heading("Toolchains that can be installed")
        yield from (Text(f"  {one_line(command)}  # for {cells}") for cells, command in summary.remedies)
    if gpus := summary.gpu_times:
        yield from _heading("GPU time")
        yield from _aligned([(each.title, each.in_words) for each in shortened(gpus)], coloured=range(0))
    yield from _heading("Cells")
    yield from _cell_grid(summary.grid) if summary.needs_grid else _cell_list(summary)
    if summary.gaps:
        yield from _heading("Incomplete")
        yield from (Text(f"  {one_line(gap, 2000)}", "red") for gap in summary.gaps)
    yield Text()
    colour = _COLOURS.get(summary.verdict, "red")
    yield Text.assemble((summary.verdict.upper(), f"bold {colour}"), f": {summary.totals}")


def _heading(title: str) -> tuple[Text, Text]:
    return Text(), Text(title, "bold underline")


def _cause(cause: Cause, in_full: bool, several_cells: bool) -> Iterator[Text]:
    yield Text.assemble(
        (f"  {cause.badge} ", "bold red" if cause.fails_run else "bold yellow"),
        (one_line(cause.title, 600), "bold"),
        (f": {one_line(cause.scope.text)}" if cause.scope.text else "", "bold cyan"),
        (f"  [{cause.history}]" if cause.history else "", "magenta"),
    )
    if cause.extent and (several_cells or cause.count > 1):
        yield Text(f"    {one_line(cause.extent, 600)}", "dim")
    if in_full and cause.example_id:
        yield Text(f"    for example {one_line(cause.example_id)}", "dim")
    # The bar keeps a test's output from the start of a line, where CI systems look for commands.
    for line in excerpt(cause) if in_full else [first_line(cause.message)]:
        yield Text.assemble(("    | ", "dim"), one_line(line))
    if in_full and cause.command:
        yield Text.assemble(("    $ ", "dim"), inert(cause.command).replace("\n", r"\n"))


def _cell_list(summary: Summary) -> Iterator[Text]:
    table: list[Sequence[str]] = [
        (
            row.result.folder_name,
            row.result.status,
            tally(row.counts) if row.counts else "",
            seconds(row.result.duration) if row.result.duration >= 0.05 else "",
            where_it_ran(row),
        )
        for row in summary.rows
    ]
    table += [(name, "missing", "", "", "no result") for name in summary.missing]
    return _aligned(table, coloured=range(1, 2))


def _cell_grid(grid: Grid) -> Iterator[Text]:
    table = [(line.toolchain, line.arch, *map(line.marks, grid.dtypes), line.note) for line in grid.lines]
    return _aligned([("", "", *grid.dtypes, ""), *table], range(2, len(grid.dtypes) + 2), header=True)


def _aligned(table: Sequence[Sequence[str]], coloured: range, header: bool = False) -> Iterator[Text]:
    table = [[one_line(value) for value in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, row in enumerate(table):
        line = Text()
        for column, (value, width) in enumerate(zip(row, widths, strict=True)):
            is_mark = column in coloured and (number > 0 or not header)
            style = _COLOURS.get(value, "bold red") if is_mark else ""
            line.append(f"  {value:{width}}" if width else "", style)
        line.rstrip()
        yield line
