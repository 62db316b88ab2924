"""The GPUs that one cell holds, and their health."""

from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from gfxmatrix.devices.model import Gpu
from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.planning.plan import CellPlan
from gfxmatrix.supervision.control import Observer, RunControl


class Leases:
    def __init__(
        self,
        plan: CellPlan,
        pool: DevicePool,
        check: Callable[[Gpu], str | None],
        control: RunControl,
        observer: Observer,
    ) -> None:
        self.healthy: list[Gpu] = []
        self.used: list[Gpu] = []
        self._held: list[Gpu] = []
        self._cell = plan.cell
        self._suitable = plan.gpus
        self._pool = pool
        self._check = check
        self._control = control
        self._observer = observer
        self._checks: list[tuple[Gpu, str, Future[str | None]]] = []
        self._threads = ThreadPoolExecutor(8)

    @property
    def checking(self) -> bool:
        return bool(self._checks)

    def acquire(self, most: int, on_dead: Callable[[Gpu, str], None]) -> bool:
        """Wait until the cell holds a healthy GPU. False once the run stops, or all are lost."""
        while not self.healthy:
            self.healthy = self._pool.acquire(
                self._cell.arch,
                most,
                among=self._suitable,
                cancel=self._control.stop,
                on_wait=lambda: self._observer.notice(
                    self._cell.name, f"waiting for a free {self._cell.arch.name}"
                ),
            )
            if not self.healthy:
                return False
            self._held += self.healthy
            # On a dead GPU, the usual "skip if there is no GPU" would pass for a result.
            for gpu in filter(self._pool.claim_first_check, self.healthy):
                self.suspect(gpu, culprit="")
            for gpu, reason, _ in self.newly_lost(block=True):
                on_dead(gpu, reason)
            self.used += self.healthy
        return True

    def least_busy(self, in_use: Iterable[Gpu | None]) -> Gpu:
        return min(self.healthy, key=Counter(in_use).__getitem__)

    def suspect(self, gpu: Gpu, culprit: str) -> None:
        """Have it checked. `culprit` is the test in which a process on it died, if there is one."""
        if gpu in self.healthy:
            self._checks.append((gpu, culprit, self._threads.submit(self._check, gpu)))

    def newly_lost(self, *, block: bool = False) -> list[tuple[Gpu, str, str]]:
        """Each with the reason, and the first test that cast doubt on it."""
        if block:
            wait([check for _, _, check in self._checks])
        lost, earlier = [], list(self._checks)
        for gpu, culprit, check in [each for each in earlier if each[2].done()]:
            self._checks.remove((gpu, culprit, check))
            if (reason := check.result()) and gpu in self.healthy:
                self.healthy.remove(gpu)
                self._pool.mark_lost(gpu)
                first = next(test for each, test, _ in earlier if each == gpu)
                lost.append((gpu, f"{gpu.name} is taken out of the pool: {reason}", first))
        return lost

    def release(self) -> None:
        self._threads.shutdown()
        self._pool.release(self._held)
