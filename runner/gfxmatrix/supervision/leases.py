"""The GPUs that one cell holds, and their health."""

from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from gfxmatrix.devices.model import Gpu
from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.matrix.model import Cell
from gfxmatrix.supervision.control import Observer, RunControl


class Leases:
    def __init__(
        self,
        cell: Cell,
        pool: DevicePool,
        check: Callable[[Gpu], str | None],
        control: RunControl,
        observer: Observer,
    ) -> None:
        self.healthy: list[Gpu] = []
        self.used: list[Gpu] = []
        self._cell = cell
        self._pool = pool
        self._check = check
        self._control = control
        self._observer = observer
        self._checks: list[tuple[Gpu, str, Future[str | None]]] = []
        self._threads = ThreadPoolExecutor(8)

    @property
    def checking(self) -> bool:
        return bool(self._checks)

    def acquire(self, most: int) -> bool:
        """Wait until the cell holds a healthy GPU. False once the run stops, or all are lost."""
        if not self.healthy:
            self.healthy = self._pool.acquire(
                self._cell.arch,
                most,
                cancel=self._control.stop,
                on_wait=lambda: self._observer.notice(
                    self._cell.name, f"waiting for a free {self._cell.arch.name}"
                ),
            )
            self.used += self.healthy
        return bool(self.healthy)

    def least_busy(self, in_use: Iterable[Gpu | None]) -> Gpu:
        return min(self.healthy, key=Counter(in_use).__getitem__)

    def suspect(self, gpu: Gpu, culprit: str) -> None:
        """A process that used it was killed or has crashed, in the test `culprit` if in any."""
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
                lost.append((gpu, reason, next(test for each, test, _ in earlier if each == gpu)))
        return lost

    def release(self) -> None:
        self._threads.shutdown()
        self._pool.release(self.used)
