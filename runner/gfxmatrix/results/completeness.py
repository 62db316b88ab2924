"""Whether merged results are the whole of one run: every cell and shard, of one state of the code."""

import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from gfxmatrix.contract.outcomes import Outcome, Phase, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.errors import UsageError
from gfxmatrix.results.likeness import never_started, owed_by
from gfxmatrix.results.model import MOST_SHARDS, CellResult
from gfxmatrix.results.provenance import provenance_of
from gfxmatrix.wording import listed

_NAMED = 6


class Shortfall(NamedTuple):
    """Why one cell is not whole."""

    cell: str
    text: str
    shards: int = 0
    """Of how many shards it is said; 0 where it is said of the whole cell."""
    absent: tuple[int, ...] = ()
    """The shards that left no result."""
    place: Place | None = None
    """Set where the cell's shards ran in several."""

    def concerns(self, result: CellResult) -> bool:
        shards = result.shard[1] if result.shard else 0
        return (
            result.cell == self.cell
            and self.shards in (0, shards)
            and self.place in (None, owed_by(result).place)
        )


class _Share(NamedTuple):
    heading: CellResult
    tests: tuple[str, ...]
    """Each as "suite id". Files that are skipped or broken as a whole may be in several shards."""
    files: tuple[str, ...]
    skipped_itself: bool


class _Job(msgspec.Struct):
    cells: list[str]


class _Plan(msgspec.Struct):
    include: list[_Job]


class _ListedCell(msgspec.Struct):
    name: str
    skipped: str | None = None


class Completeness:
    """Is shown each result that stands in a merge, and then says what is wanting."""

    def __init__(self, expected: Collection[str] = (), begun: Collection[str] = ()) -> None:
        """The `expected` cells must have run their tests. Those that runs have `begun` must have a result."""
        self._expected = expected
        self._begun = begun
        self._headings: list[CellResult] = []
        self._shares: dict[tuple[str, int], list[_Share]] = defaultdict(list)

    def add(self, result: CellResult) -> None:
        self._headings.append(replace(result, tests=[], builds=()))
        if result.shard:
            self._shares[result.series, result.shard[1]].append(_share_of(result, self._headings[-1]))

    @property
    def missing(self) -> list[str]:
        present = {result.cell for result in self._headings}
        return [name for name in dict.fromkeys((*self._expected, *self._begun)) if name not in present]

    def gaps(self) -> list[str]:
        """One sentence for each reason why the merge must fail."""
        gaps = []
        if missing := self.missing:
            gaps.append(f"No result for {len(missing)} of the expected cells: {listed(missing, _NAMED)}.")
        if untested := list(dict.fromkeys(f"{each.cell} ({_why(each)})" for each in self._untested())):
            gaps.append(f"No test ran in {len(untested)} of the expected cells: {listed(untested, _NAMED)}.")
        lifted = [each.folder_name for each in self._headings if each.ignores_rules]
        if lifted and (self._expected or len(lifted) < len(self._headings)):
            gaps.append(
                f"The rules were ignored in {listed(lifted, _NAMED)}, which cannot replace a normal run."
            )
        gaps += (each.text for each in self._shard_shortfalls())
        # A cell that never started has no provenance, and says nothing about any code.
        return [*gaps, *_mixed_code([each for each in self._headings if each.provenance])]

    def shortfalls(self) -> list[Shortfall]:
        """The gaps that lie within a cell which has a result."""
        untested = (Shortfall(each.cell, f"No test ran: {_why(each)}.") for each in self._untested())
        return [*dict.fromkeys(untested), *self._shard_shortfalls()]

    def _shard_shortfalls(self) -> Iterator[Shortfall]:
        for (cell, count), shares in self._shares.items():
            yield from _shard_faults(cell, count, shares)

    def _untested(self) -> list[CellResult]:
        def was_spared(result: CellResult) -> bool:
            if result.status is Status.BUILT:  # unless the matrix itself only builds it
                return not result.owed or result.owed.build_only
            return result.status is Status.SKIPPED and bool(result.owed and result.owed.suites is None)

        expected = set(self._expected)
        return [each for each in self._headings if each.cell in expected and was_spared(each)]


def _why(result: CellResult) -> str:
    return result.note or result.status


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
    cells = (_ListedCell(each) if isinstance(each, str) else each for each in plan)
    return list(dict.fromkeys(cell.name for cell in cells if not cell.skipped))


def _share_of(result: CellResult, heading: CellResult) -> _Share:
    ids: dict[bool, list[str]] = {False: [], True: []}
    for test in result.tests:
        ids[test.phase is Phase.COLLECT].append(sys.intern(f"{test.suite} {test.id}"))
    skipped_itself = any(test.outcome is Outcome.SKIPPED and not test.rule for test in result.tests)
    return _Share(heading, tuple(ids[False]), tuple(ids[True]), skipped_itself)


def _shard_faults(cell: str, count: int, shares: Sequence[_Share]) -> Iterator[Shortfall]:
    """The shards of each place must be whole by themselves."""
    by_place: dict[Place, list[_Share]] = defaultdict(list)
    for share in shares:
        by_place[owed_by(share.heading).place].append(share)
    # Release 0.1.0 records no place for a shard in which nothing ran.
    idle = [
        each for each in by_place.get(Place.NONE, ()) if each.heading.status.is_red or not each.heading.owed
    ]
    places = [place for place in by_place if place is not Place.NONE]
    if not places:
        yield from _shortfalls_in(None, cell, count, shares)
    for place in places:
        title = f"{cell} ({place.manner})" if len(by_place) > 1 and not idle else cell
        yield from _shortfalls_in(place if len(places) > 1 else None, title, count, [*by_place[place], *idle])


def _shortfalls_in(place: Place | None, title: str, count: int, found: Sequence[_Share]) -> list[Shortfall]:
    latest = sorted(found, key=lambda share: share.heading.started)
    by_number = {share.heading.shard: share for share in latest}
    absent = tuple(n for n in range(1, min(count, MOST_SHARDS) + 1) if (n, count) not in by_number)
    texts = _faults(title, list(by_number.values()), [f"{number}/{count}" for number in absent])
    return [Shortfall(found[0].heading.cell, text, count, absent, place) for text in texts]


def _faults(cell: str, shares: Sequence[_Share], absent: Sequence[str]) -> Iterator[str]:
    if absent:
        yield f"No result for shard {listed(absent, _NAMED)} of {cell}."
    runs = Counter(test for share in shares for test in share.tests)
    if len({share.heading.split for share in shares}) > 1:
        yield (
            f"The shards of {cell} were split by different durations, so a test may be in none. "
            "Give every shard the same --durations."
        )
    elif unlike := _unlike_collections(shares):
        yield (
            f"The shards of {cell} did not collect the same tests ({unlike}), so a test may be in none. "
            "Give every shard the same packages and arguments."
        )
    elif twice := [test.partition(" ")[2] for test, times in runs.items() if times > 1]:
        yield (
            f"The shards of {cell} overlap ({listed(twice, _NAMED)}), so other tests may be in none. "
            "Every shard must collect the same tests."
        )
    elif not absent and (lost := _tests_in_no_shard(shares)):
        yield f"{lost:,} of the tests that {cell} collected are in none of its shards."
    if len({owed.repeat for share in shares if (owed := share.heading.owed)}) > 1:
        yield f"The shards of {cell} were given different --repeat, so some tests ran too seldom."
    # One shard cannot know that the others ran nothing either.
    is_idle = not absent and all(share.heading.status is Status.SKIPPED for share in shares)
    if is_idle and any(share.skipped_itself for share in shares):
        yield f"Nothing ran in any shard of {cell}: its tests all skipped themselves."


def _unlike_collections(shares: Sequence[_Share]) -> str:
    started = [share.heading for share in shares if share.heading.owed and not never_started(share.heading)]
    by_shard = {each.shard[0]: owed_by(each).suites or {} for each in started if each.shard}
    for suite in dict.fromkeys(name for suites in by_shard.values() for name in suites):
        found = {number: each for number, suites in by_shard.items() if (each := suites.get(suite))}
        is_absent_somewhere = any(suite not in suites for suites in by_shard.values())
        if is_absent_somewhere or len({each.digest for each in found.values()}) > 1:
            counts = [f"{each.count:,} in shard {number}" for number, each in sorted(found.items())]
            return f"{suite}: {listed(counts, _NAMED)}"
    return ""


def _tests_in_no_shard(shares: Sequence[_Share]) -> int:
    if any(share.heading.status.is_red for share in shares):
        return 0
    suites = owed_by(shares[0].heading).suites or {}
    present = {test for share in shares for test in (*share.tests, *share.files)}
    return max(sum(each.count for each in suites.values() if each) - len(present), 0)


def _mixed_code(results: Sequence[CellResult]) -> Iterator[str]:
    commits: dict[str, list[str]] = defaultdict(list)
    codes: dict[str, list[str]] = defaultdict(list)
    for result in results:
        commits[(provenance_of(result).commit or "no commit")[:12]].append(result.folder_name)
        if result.owed and result.owed.code:
            codes[result.owed.code[-12:]].append(result.folder_name)
    unknown = [result.folder_name for result in results if result.owed and not result.owed.code]
    if len(commits) > 1:
        yield f"The results come from different commits: {_groups(commits)}."
    elif len(codes) > 1:
        yield (
            f"The results come from different code: {_groups(codes)}. "
            "A file was edited between the runs, or a source file is generated and not ignored by git."
        )
    elif unknown and len({result.run_id for result in results}) > 1:
        yield (
            f"The code of {listed(unknown, _NAMED)} could not be identified, so these runs may be of "
            "different code. Their output says why."
        )


def _groups(names: dict[str, list[str]]) -> str:
    return "; ".join(f"{key} ({listed(each, _NAMED)})" for key, each in names.items())
