"""The GPUs that one cell holds, their health, and for how long it held them."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from gfxmatrix.devices.model import Gpu
from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.planning.plan import CellPlan
from gfxmatrix.results.model import GpuHold
from gfxmatrix.supervision.control import Observer, RunControl

Group = tuple[Gpu, ...]
"""What one process sees."""


class _Clock:
    def __init__(self) -> None:
        self.tests: list[tuple[float, float]] = []
        self._started = time.time()
        self._since = time.monotonic()

    def stop(self, gpu: Gpu) -> GpuHold:
        """Time in which several tests shared the GPU counts once."""
        held, testing, counted = time.monotonic() - self._since, 0.0, self._since
        for begin, end in sorted(self.tests):
            testing += max(end - max(begin, counted), 0)
            counted = max(counted, end)
        return GpuHold(
            gpu=gpu.id, started=self._started, held=round(held, 3), testing=round(min(testing, held), 3)
        )


class Leases:
    def __init__(
        self,
        plan: CellPlan,
        pool: DevicePool,
        check: Callable[[Gpu], str | None],
        control: RunControl,
        observer: Observer,
        on_change: Callable[[Collection[Gpu]], None],
    ) -> None:
        """`on_change` is told all that the cell holds."""
        self.groups: list[Group] = []
        """Of healthy GPUs. No two have one in common."""
        self.used: list[Gpu] = []
        self.holds: list[GpuHold] = []
        """The leases that have ended."""
        self.others_memory: dict[Gpu, int] = {}
        """Bytes that stayed in use when a process that seemed to keep them had ended."""
        self._held: dict[Gpu, _Clock] = {}
        self._lost: set[Gpu] = set()
        self._cell = plan.cell
        self._suitable = plan.gpus
        self._pool = pool
        self._check = check
        self._control = control
        self._observer = observer
        self._on_change = on_change
        self._checks: list[tuple[Gpu, str, Future[str | None]]] = []
        self._threads = ThreadPoolExecutor(8)

    @property
    def checking(self) -> bool:
        return bool(self._checks)

    def acquire(self, most: int, together: int, on_dead: Callable[[Gpu, str], None]) -> bool:
        """Wait until the cell holds a group of `together`. False once the run stops, or too many are lost."""
        arch = self._cell.arch
        wanted = f"{together} free {arch.name} GPUs" if together > 1 else f"a free {arch.name}"
        while not (self.groups and len(self.groups[0]) == together):
            self.give_back()  # Nobody waits while holding one, so there is no deadlock.
            taken = self._pool.acquire(
                arch,
                most,
                together=together,
                among=self._suitable,
                cancel=self._control.stop,
                on_wait=lambda: self._observer.notice(self._cell.name, f"waiting for {wanted}"),
            )
            if not taken:
                return False
            self._held = {gpu: _Clock() for gpu in taken}
            self._on_change(taken)
            self.groups = [tuple(taken[at : at + together]) for at in range(0, len(taken), together)]
            # On a dead GPU, the usual "skip if there is no GPU" would pass for a result.
            for gpu in filter(self._pool.claim_first_check, taken):
                self.suspect(gpu, culprit="")
            for gpu, reason, _ in self.newly_lost(block=True):
                on_dead(gpu, reason)
            self.used += [gpu for group in self.groups for gpu in group if gpu not in self.used]
        return True

    def least_busy(self, in_use: Iterable[Group]) -> Group:
        return min(self.groups, key=Counter(in_use).__getitem__)

    def note_test(self, group: Group, begin: float, seconds: float) -> None:
        for gpu in group:
            self._held[gpu].tests.append((begin, begin + seconds))

    def suspect(self, gpu: Gpu, culprit: str) -> None:
        """Have it checked. `culprit` is the test in which a process on it died, if there is one."""
        if gpu in self._held and gpu not in self._lost:
            self._checks.append((gpu, culprit, self._threads.submit(self._check, gpu)))

    def newly_lost(self, *, block: bool = False) -> list[tuple[Gpu, str, str]]:
        """Each with the reason, and the first test that cast doubt on it."""
        if block:
            wait([check for _, _, check in self._checks])
        lost, earlier = [], list(self._checks)
        for gpu, culprit, check in [each for each in earlier if each[2].done()]:
            self._checks.remove((gpu, culprit, check))
            if (reason := check.result()) and gpu not in self._lost:
                self._lost.add(gpu)
                self.groups = [group for group in self.groups if gpu not in group]
                self._pool.mark_lost(gpu)
                first = next(test for each, test, _ in earlier if each == gpu)
                lost.append((gpu, f"{gpu.name} is not used again in this run: {reason}", first))
        return lost

    def give_back(self) -> None:
        """No process of the cell may be on them."""
        self.holds += [clock.stop(gpu) for gpu, clock in self._held.items()]
        self._on_change(())
        self._pool.release(self._held)
        self._held, self.groups = {}, []

    def release(self) -> None:
        self._threads.shutdown()
        self.give_back()
