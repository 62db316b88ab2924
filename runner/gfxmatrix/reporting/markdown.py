"""The summary as Markdown, for a pull request or a CI job's page."""

from collections.abc import Iterator

from gfxmatrix.contract.outcomes import Status
from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.excerpt import excerpt
from gfxmatrix.reporting.gpu_time import shortened
from gfxmatrix.reporting.grid import where_it_ran
from gfxmatrix.reporting.markdown_text import code, fenced, fitted
from gfxmatrix.reporting.summary import Summary, tally
from gfxmatrix.reporting.text import first_line, inert, one_line
from gfxmatrix.wording import plural

_SKIP_REASONS = 20


def markdown(summary: Summary) -> str:
    return fitted(_blocks(summary))


def _blocks(summary: Summary) -> Iterator[str]:
    yield f"## gfxmatrix: {summary.verdict}\n\n{summary.totals}\n"
    yield from (f"> **Incomplete:** {code(gap, 2000)}\n" for gap in summary.gaps[:_SKIP_REASONS])
    if summary.review:
        yield from summary.review.markdown_blocks("###")
        yield ""
    for chapter in summary.chapters():
        yield f"### {chapter.heading}\n"
        yield from (_cause(cause, in_full) for cause, in_full in chapter.causes)
        if chapter.left_out:
            yield f"And {chapter.left_out:,} more; `gfxmatrix report --html FILE` shows them.\n"
    yield "### Cells\n"
    yield from _cells(summary)
    if gpus := summary.gpu_times:
        yield "\n### GPU time\n"
        yield from (f"- {code(each.title)}: {each.in_words}" for each in shortened(gpus))
    if summary.remedies:
        yield "\n### Toolchains that can be installed\n"
        yield from (f"- for {cells}: {code(command)}" for cells, command in summary.remedies)
    if summary.skips:
        yield "\n### Skipped or expected to fail\n"
        yield from (f"- {each.amount}: {code(each.reason)}" for each in summary.skips[:_SKIP_REASONS])
        if len(summary.skips) > _SKIP_REASONS:
            yield f"- and {plural(len(summary.skips) - _SKIP_REASONS, 'other reason')}"


def _cause(cause: Cause, in_full: bool) -> str:
    line = f"**{cause.badge}** {code(cause.title, 600)}"
    line += f": **{code(cause.scope.text)}**" if cause.scope.text else ""
    line += f" ({cause.history})" if cause.history else ""
    line += f"  \n{code(cause.extent, 600)}" if cause.extent else ""
    if not in_full:
        return f"{line}  \n{code(first_line(cause.message))}\n"
    lines = [one_line(each) for each in excerpt(cause)]
    lines += ["$ " + inert(cause.command).replace("\n", r"\n")] if cause.command else []
    return f"{line}\n\n{fenced(lines)}\n"


def _cells(summary: Summary) -> Iterator[str]:
    if summary.needs_grid:
        grid = summary.grid
        yield _header("Toolchain", "Arch", *map(code, grid.dtypes), "Ran")
        for line in grid.lines:
            marks = (_stressed(line.marks(dtype)) for dtype in grid.dtypes)
            yield _row(code(line.toolchain), code(line.arch), *marks, code(line.note))
        return
    yield _header("Cell", "Status", "Tests", "Ran")
    for row in summary.rows:
        status = "**failed**" if row.result.status == Status.FAILED else row.result.status
        yield _row(code(row.result.folder_name), status, tally(row.counts), code(where_it_ran(row)))
    yield from (_row(code(name), "**missing**", "", "") for name in summary.missing)


def _stressed(mark: str) -> str:
    return f"**{mark}**" if mark != mark.lower() else mark


def _header(*titles: str) -> str:
    return f"{_row(*titles)}\n{'|---' * len(titles)}|"


def _row(*values: str) -> str:
    # Markdown splits a row at its bars before it looks for code spans.
    return "| " + " | ".join(value.replace("|", "\N{BROKEN BAR}") for value in values) + " |"
