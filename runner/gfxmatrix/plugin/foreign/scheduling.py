"""Under xdist, cases that may share a process must go to one worker together."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import pytest

from gfxmatrix.plugin.foreign.items import running_suite

_WORTH_A_PROCESS = 1000
_ORDER = pytest.StashKey[tuple[dict[pytest.Item, int], set[int]]]()


def share_starts(ids: Sequence[str], workers: int) -> set[int]:
    """A share is a binary's cases, a worker's part of a large one, or all of a suite that runs in order."""
    starts, first = {len(ids)}, 0
    for _, own in groupby(ids, lambda test_id: test_id.partition("::")[0]):
        count = sum(1 for _ in own)
        shares = 1 if running_suite().kind.in_order else min(workers, math.ceil(count / _WORTH_A_PROCESS))
        starts.update(range(first, first + count, math.ceil(count / shares)))
        first += count
    return starts


def upcoming(item: pytest.Item) -> Iterator[pytest.Item]:
    """The items that are sure to follow in this process, also in an xdist worker."""
    session = item.session
    if _ORDER not in session.stash:
        workers = getattr(session.config, "workerinput", {}).get("workercount", 1)
        positions = {each: position for position, each in enumerate(session.items)}
        session.stash[_ORDER] = positions, share_starts([each.nodeid for each in session.items], workers)
    positions, starts = session.stash[_ORDER]
    position = positions[item] + 1
    while position not in starts:
        yield session.items[position]
        position += 1


def scheduler(config: pytest.Config, log: object) -> object:
    from xdist.scheduler import LoadScheduling  # A suite's own Python may lack xdist.

    # xdist's own `loadfile` takes time in the square of a file's tests, and never divides one.
    class WholeShares(LoadScheduling):  # type: ignore[misc]
        starts: set[int] | None = None

        def _send_tests(self, node: object, num: int) -> None:
            self.starts = self.starts or share_starts(self.collection, self.numnodes)
            pending = self.pending
            while 0 < num < len(pending):
                if pending[num] != pending[num - 1] + 1 or pending[num] in self.starts:
                    break
                num += 1
            super()._send_tests(node, num)

    return WholeShares(config, log)
