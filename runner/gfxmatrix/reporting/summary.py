"""One model of a run for the terminal, Markdown and HTML, so that all three say the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from gfxmatrix.reporting.diagnosis import Cause, diagnose
from gfxmatrix.reporting.digest import CellRow, Digest
from gfxmatrix.reporting.text import first_line, plural
from gfxmatrix.results.model import CellResult, Outcome, Problem, TestResult
from gfxmatrix.results.verdicts import Verdicts

_WHERE = {
    "device": "on a device",
    "emulator": "emulated",
    "cpu": "on the CPU",
    "built": "compiled only",
    "skipped": "skipped",
    "none": "did not run",
}
# Frames that every test has, and that say nothing about this one.
_PLUMBING = re.compile(
    r"_pytest/|pluggy/|pytest/|xdist/|execnet/|runpy|pytest_timeout|gfxmatrix/(?:processes|plugin/(?!kernels))"
    r"|^\s*(?:_?Py|cfunction_|method_|pymain_|_start|__libc_start)"
)


@dataclass(frozen=True)
class Summary:
    rows: Sequence[CellRow]
    causes: Sequence[Cause]
    skips: Sequence[tuple[str, str]]
    """How many of what, and why."""
    gaps: Sequence[str] = ()
    """Why a merge is not whole."""
    missing: Sequence[str] = ()
    """Cells that were expected, and left no result."""

    @property
    def counts(self) -> Counter[Outcome]:
        return sum((row.counts for row in self.rows), Counter())

    @property
    def verdict(self) -> str:
        statuses = {row.result.status for row in self.rows}
        if self.gaps:
            return "incomplete"
        worst_first = ("interrupted", "failed", "passed", "built")
        return next((status for status in worst_first if status in statuses), "nothing ran")

    @property
    def totals(self) -> str:
        places = Counter(place_of(row.result) for row in self.rows)
        where = ", ".join(f"{places[place]} {words}" for place, words in _WHERE.items() if places[place])
        failed = sum(row.result.status == "failed" for row in self.rows)
        cells = f"{failed} of {len(self.rows)} cells failed" if failed and len(self.rows) > 1 else ""
        return f"{tally(self.counts)}; {cells or plural(len(self.rows), 'cell')} ({where or 'none'})"


def summarize(results: Iterable[CellResult], reports: Path, verdicts: Verdicts | None = None) -> Summary:
    digest = Digest()
    for result in results:
        digest.add(result, reports / result.folder_name, verdicts)
    return summary_of(digest)


def summary_of(digest: Digest, gaps: Sequence[str] = (), missing: Sequence[str] = ()) -> Summary:
    cells = Counter(row.result.note for row in digest.rows if row.result.status == "skipped")
    skips = [(f"{plural(count, 'cell')} skipped", reason) for reason, count in cells.most_common()]
    skips += [(f"{count:,} {outcome}", reason) for (outcome, reason), count in digest.skips.most_common()]
    return Summary(digest.rows, diagnose(digest), skips, gaps, missing)


def place_of(result: CellResult) -> str:
    return result.status if result.status in ("built", "skipped") else result.ran_on


def where_it_ran(row: CellRow) -> str:
    words = row.result.note or _WHERE[place_of(row.result)]
    return f"{words}; {plural(row.on_cpu, 'test')} on the CPU" if row.on_cpu else words


def tally(counts: Counter[Outcome]) -> str:
    parts = (
        f"{counts[outcome]:,} {outcome.replace('_', ' ')}" for outcome in get_args(Outcome) if counts[outcome]
    )
    return ", ".join(parts) or "no tests"


def grid(rows: Sequence[CellRow]) -> tuple[list[str], dict[str, dict[str, list[CellRow]]]]:
    """The dtypes, and for each toolchain and arch its results by dtype: several where there are shards."""
    lines: dict[str, dict[str, list[CellRow]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        result = row.result
        name = " ".join((result.toolchain.requested, result.arch, *result.axes.values()))
        lines[name if result.dtype else result.cell][result.dtype].append(row)
    return list(dict.fromkeys(row.result.dtype for row in rows)), lines


def grid_mark(rows: Sequence[CellRow]) -> str:
    statuses = {row.result.status for row in rows}
    bad = sum(row.counts[each] for row in rows for each in ("failed", "error", "timeout", "crashed"))
    if "failed" in statuses:
        return f"FAIL {bad}" if bad else "FAIL"
    marks = {"interrupted": "STOP", "passed": "pass", "built": "built", "skipped": "skip"}
    return next((mark for status, mark in marks.items() if status in statuses), "")


def grid_note(line: dict[str, list[CellRow]]) -> str:
    rows = [row for each in line.values() for row in each if row.result.status != "skipped"]
    notes: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        notes[row.result.note or _WHERE[place_of(row.result)]].append(row.result.dtype)
    parts = [note if len(notes) == 1 else f"{', '.join(dtypes)}: {note}" for note, dtypes in notes.items()]
    if on_cpu := sum(row.on_cpu for row in rows):
        parts.append(f"{plural(on_cpu, 'test')} on the CPU")
    return "; ".join(parts)


def excerpt(cause: Cause, limit: int) -> list[str]:
    """The message, then the telling part of the traceback or the stacks."""
    example = cause.example
    message = cause.message.strip().splitlines()
    lines = message[:limit] + ([f"({len(message) - limit} more lines)"] if len(message) > limit else [])
    evidence = example.evidence
    if evidence and evidence.last_kernel:
        lines.append(f"last kernel: {first_line(evidence.last_kernel)}")
    if evidence and evidence.gpu:
        lines.append(f"GPU: {first_line(evidence.gpu)}")
    if evidence and evidence.stacks:
        frames = [
            line for line in evidence.stacks.splitlines() if line.strip() and not _PLUMBING.search(line)
        ]
        lines += _around_the_test(frames, example, limit)
    elif isinstance(example, TestResult):
        lines += _failing_lines(example)
    if cause.kind in ("hang", "crash", "build") and len(message) < 2:
        lines += [
            f"output: {line}" for line in example.output.strip().splitlines()[-3:] if line not in message
        ]
    return lines


def _around_the_test(frames: list[str], example: TestResult | Problem, limit: int) -> list[str]:
    """The innermost frames, and the test's own even where native ones would crowd it out."""
    where = example.id if isinstance(example, TestResult) else example.where
    file = Path(where.partition("::")[0]).name
    own = next((index for index, frame in enumerate(frames) if file and file in frame), limit - 1)
    return frames[: own + 1] if own < limit else [*frames[: limit - 2], "    ...", frames[own]]


def _failing_lines(test: TestResult) -> list[str]:
    marked = [line[1:].strip() for line in test.details.splitlines() if line.startswith("> ")]
    place = f"{test.file}:{test.line}" if test.file and test.line else test.file
    return [f"at {': '.join(filter(None, (place, *marked[:1])))}"] if place or marked else []
