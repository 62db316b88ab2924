"""Under xdist, cases that may share a process must go to one worker together."""

from collections.abc import Sequence

import pytest

from gfxmatrix.plugin.foreign.items import running_suite

LARGEST_BATCH = 1000  # Older GoogleTest tries every name of a filter on every case.


def starts_share(ids: Sequence[str], position: int) -> bool:
    """A share is up to a batch of one binary's cases, or all of a suite that runs in order."""
    owner, previous = (ids[at].partition("::")[0] for at in (position, position - 1))
    return owner != previous or (position % LARGEST_BATCH == 0 and not running_suite().kind.in_order)


def scheduler(config: pytest.Config, log: object) -> object:
    from xdist.scheduler import LoadScheduling  # A suite's own Python may lack xdist.

    # xdist's own `loadfile` takes time in the square of a file's tests, and never divides one.
    class WholeShares(LoadScheduling):  # type: ignore[misc]
        def _send_tests(self, node: object, num: int) -> None:
            pending = self.pending
            while 0 < num < len(pending):
                if pending[num] != pending[num - 1] + 1 or starts_share(self.collection, pending[num]):
                    break
                num += 1
            super()._send_tests(node, num)

    return WholeShares(config, log)
