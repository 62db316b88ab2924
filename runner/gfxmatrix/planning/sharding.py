"""Split a cell's tests over machines. Shards never talk: each computes the same split and takes its part."""

import hashlib
import heapq
import re
import statistics
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec

from gfxmatrix.errors import UsageError
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.results.model import MOST_SHARDS, CellResult
from gfxmatrix.results.sources import read_results

_LEAST_SECONDS = 0.001  # Tests recorded as instant would otherwise all go to one shard.
_Seconds = dict[str, Annotated[float, msgspec.Meta(ge=0)]]


class Durations(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cells: _Seconds = {}
    tests: _Seconds = {}


def with_shard(options: RunOptions, shard: str | None, durations: Path | None) -> RunOptions:
    """`--shard` and `--durations`, as typed."""
    seconds = read_durations(durations) if durations else Durations()
    options = replace(options, durations=seconds.cells)
    if shard is None:
        return options
    share = _parse_shard(shard)
    split = hashlib.sha256(msgspec.json.encode(seconds.tests, order="sorted")).hexdigest()[:12]
    return replace(options, shard=share, split=split, choose=partial(_share, share, seconds.tests))


def _parse_shard(text: str) -> tuple[int, int]:
    numbers = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]) <= MOST_SHARDS:
        raise UsageError(
            f"{text!r} is not a shard. Write I/N, such as 2/4, with 1 <= I <= N <= {MOST_SHARDS}."
        )
    return int(numbers[1]), int(numbers[2])


def _share(
    shard: tuple[int, int], seconds: Mapping[str, float], cell: str, suite: str, ids: Sequence[str]
) -> Sequence[str]:
    number, count = shard
    # Each suite deals from another shard, or the first would get the longest test of them all.
    share = set(balance(ids, seconds, count)[(number + zlib.crc32(suite.encode())) % count])
    return [test for test in ids if test in share]


def balance(names: Iterable[str], seconds: Mapping[str, float], count: int) -> list[list[str]]:
    """Longest first, each into the lightest part. The order of `names` has no effect."""
    weights = estimates(names, seconds)
    parts: list[list[str]] = [[] for _ in range(count)]
    loads = [(0.0, index) for index in range(count)]
    for name in sorted(weights, key=lambda name: (-weights[name], name)):
        load, index = loads[0]
        parts[index].append(name)
        heapq.heapreplace(loads, (load + weights[name], index))
    return parts


def estimates(names: Iterable[str], seconds: Mapping[str, float]) -> dict[str, float]:
    """A name with no record is taken to be typical."""
    known = {name: seconds.get(name) for name in names}
    typical = statistics.median([each for each in known.values() if each is not None] or [1.0])
    return {name: max(typical if each is None else each, _LEAST_SECONDS) for name, each in known.items()}


def read_durations(path: Path) -> Durations:
    """From the file that `gfxmatrix ci durations` writes, or from an earlier run's results."""
    if not path.is_file() or path.suffix == ".zip" or path.name == "result.json":
        return durations_of(read_results([path]))
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=Durations)
    except ValueError as error:
        raise UsageError(
            f"{path} is not a file of durations: {error}. Write one with `gfxmatrix ci durations`."
        ) from None


def durations_of(results: Iterable[CellResult]) -> Durations:
    """A test's mean over the cells that ran it, and a cell's sum over its shards."""
    parts: dict[tuple[str, str], float] = {}
    tests = defaultdict(list)
    for result in results:
        key = (result.cell, result.folder_name)
        parts[key] = max(parts.get(key, 0), result.duration)
        for test in result.tests:
            if test.outcome.ran:
                tests[test.id].append(test.duration)
    cells: dict[str, float] = defaultdict(float)
    for (cell, _), seconds in sorted(parts.items()):
        cells[cell] += seconds
    return Durations(
        cells={cell: round(seconds, 1) for cell, seconds in cells.items()},
        tests={test: round(statistics.fmean(each), 3) for test, each in sorted(tests.items())},
    )
