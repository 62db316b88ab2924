"""Whether merged results are the whole of one run: every cell and shard, of one commit."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gfxmatrix.errors import UsageError
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.provenance import provenance_of

MOST_SHARDS = 1024
_NAMED = 6
_Shares = dict[tuple[int, int], tuple[str, ...]]
"""For each shard of a cell, its tests as "suite id"."""


class _Job(msgspec.Struct):
    cells: list[str]


class _Plan(msgspec.Struct):
    include: list[_Job]


class _ListedCell(msgspec.Struct):
    name: str
    skipped: str | None = None


def check_complete(results: Iterable[CellResult], expected: Path | None) -> list[str]:
    """One sentence for each reason why the merge must fail."""
    headings = []
    shares: dict[str, _Shares] = defaultdict(dict)
    for result in results:
        headings.append(replace(result, tests=[]))
        if result.shard:
            # Every shard collects every file, so each reports a file that is skipped or broken.
            ids = (sys.intern(f"{test.suite} {test.id}") for test in result.tests if test.phase != "collect")
            shares[result.cell][result.shard] = tuple(ids)
    reasons = []
    if missing := missing_cells(headings, expected):
        reasons.append(f"No result for {len(missing)} of the expected cells: {_some(missing)}.")
    for cell, parts in shares.items():
        reasons += _shard_faults(cell, parts)
    return reasons + _mixed_commits(headings)


def missing_cells(results: Iterable[CellResult], expected: Path | None) -> list[str]:
    """The expected cells that have no result at all."""
    present = {result.cell for result in results}
    return [name for name in expected_cells(expected) if name not in present] if expected else []


def expected_cells(file: Path) -> list[str]:
    """Reads the output of `ci github --matrix`, `ci plan` or `list --json`, or an array of names."""
    try:
        plan = msgspec.json.decode(file.read_text("utf-8-sig"), type=_Plan | list[_ListedCell | str])
    except (OSError, ValueError) as error:
        raise UsageError(
            f"{file} is not a list of expected cells: {error}. Write one with `gfxmatrix ci plan`."
        ) from None
    if isinstance(plan, _Plan):
        return list(dict.fromkeys(name for job in plan.include for name in job.cells))
    listed = (_ListedCell(each) if isinstance(each, str) else each for each in plan)
    return list(dict.fromkeys(cell.name for cell in listed if not cell.skipped))


def _shard_faults(cell: str, shards: _Shares) -> list[str]:
    faults = []
    for count in sorted({count for _, count in shards}):
        numbers = range(1, min(count, MOST_SHARDS) + 1)
        if absent := [f"{number}/{count}" for number in numbers if (number, count) not in shards]:
            faults.append(f"No result for shard {_some(absent)} of {cell}.")
        runs = Counter(test for (_, of), share in shards.items() if of == count for test in share)
        if twice := [test.partition(" ")[2] for test, times in runs.items() if times > 1]:
            faults.append(
                f"The shards of {cell} overlap ({_some(twice)}), so other tests may be in none. "
                "Give every shard the same --durations."
            )
    return faults


def _mixed_commits(results: Iterable[CellResult]) -> list[str]:
    cells = defaultdict(list)
    for result in results:
        if result.provenance:  # A cell that never started has none.
            cells[provenance_of(result).commit].append(result.folder_name)
    if len(cells) < 2:
        return []
    parts = (f"{commit[:12] if commit else 'no commit'} ({_some(names)})" for commit, names in cells.items())
    return [f"The results come from different commits: {'; '.join(parts)}."]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
