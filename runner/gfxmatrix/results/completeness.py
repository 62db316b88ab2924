"""Whether merged results are the whole of one run: every cell and shard, of one commit."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Phase, Status
from gfxmatrix.errors import UsageError
from gfxmatrix.results.model import MOST_SHARDS, CellResult
from gfxmatrix.results.provenance import provenance_of

_NAMED = 6


class _Share(NamedTuple):
    tests: tuple[str, ...]
    """Each as "suite id"."""
    split: str
    is_skipped: bool
    has_tests_without_rule: bool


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
    shares: dict[tuple[str, int], dict[int, _Share]] = defaultdict(dict)
    for result in results:
        headings.append(replace(result, tests=[]))
        if result.shard:
            number, count = result.shard
            shares[result.cell, count][number] = _share_of(result)
    reasons = []
    if missing := missing_cells(headings, expected):
        reasons.append(f"No result for {len(missing)} of the expected cells: {_some(missing)}.")
    for (cell, count), parts in shares.items():
        reasons += _shard_faults(cell, count, parts)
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


def _share_of(result: CellResult) -> _Share:
    # Every shard collects every file, so each reports a file that is skipped or broken.
    ids = (sys.intern(f"{test.suite} {test.id}") for test in result.tests if test.phase != Phase.COLLECT)
    without_rule = any(not test.rule for test in result.tests)
    return _Share(tuple(ids), result.split, result.status == Status.SKIPPED, without_rule)


def _shard_faults(cell: str, count: int, shares: Mapping[int, _Share]) -> Iterator[str]:
    numbers = range(1, min(count, MOST_SHARDS) + 1)
    if absent := [f"{number}/{count}" for number in numbers if number not in shares]:
        yield f"No result for shard {_some(absent)} of {cell}."
    runs = Counter(test for share in shares.values() for test in share.tests)
    if len({share.split for share in shares.values()}) > 1:
        yield (
            f"The shards of {cell} were split by different durations, so a test may be in none. "
            "Give every shard the same --durations."
        )
    elif twice := [test.partition(" ")[2] for test, times in runs.items() if times > 1]:
        yield (
            f"The shards of {cell} overlap ({_some(twice)}), so other tests may be in none. "
            "Every shard must collect the same tests."
        )
    # One shard cannot know that the others ran nothing either.
    is_idle = not absent and all(share.is_skipped for share in shares.values())
    if is_idle and any(share.has_tests_without_rule for share in shares.values()):
        yield f"Nothing ran in any shard of {cell}: its tests all skipped themselves."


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
