"""Room for tests that declare their memory, or ask for the GPU alone."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from gfxmatrix.contract.decisions import Needs
from gfxmatrix.matrix.archs import Arch
from gfxmatrix.supervision.round.worker import Worker
from gfxmatrix.wording import gib

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class HostMemory:
    """Shared by all the cells of a run. A substitute's device memory is not counted: it is mapped lazily."""

    def __init__(self) -> None:
        self.total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        for path in _CGROUP_LIMITS:
            with suppress(OSError, ValueError):
                self.total = min(self.total, int(Path(path).read_text()))
        self._promised = 0
        self._lock = threading.Lock()

    def reserve(self, size: int) -> bool:
        with self._lock:
            fits = self._promised + size <= self.total
            self._promised += size if fits else 0
            return fits

    def release(self, size: int) -> None:
        with self._lock:
            self._promised -= size


class Admission:
    """First come, first served on each GPU, so that small tests cannot starve a large one."""

    def __init__(self, host: HostMemory, simulated: Arch | None = None) -> None:
        self._simulated = simulated
        self._host = host
        self._waiting: dict[Worker, Needs] = {}
        self._inside: dict[Worker, Needs] = {}

    def refusal(self, worker: Worker, needs: Needs) -> str | None:
        """Why the test can never fit."""
        wanted, gpu = needs.device_memory, worker.gpu
        if gpu and gpu.memory and wanted > gpu.memory:
            return f"needs {gib(wanted)} of device memory; {gpu.name} has {gib(gpu.memory)}"
        if (arch := self._simulated) and arch.limits and wanted > (memory := arch.limits.memory_gib << 30):
            return f"needs {gib(wanted)} of device memory; the simulated {arch.name} has {gib(memory)}"
        if (wanted := needs.host_memory) > self._host.total:
            return f"needs {gib(wanted)} of host memory; this host has {gib(self._host.total)}"
        return None

    def enqueue(self, worker: Worker, needs: Needs) -> None:
        self._waiting[worker] = needs

    def admit(self) -> list[Worker]:
        admitted, blocked = [], set()
        for worker, needs in list(self._waiting.items()):
            if (
                worker.gpu not in blocked
                and self._fits(worker, needs)
                and self._host.reserve(needs.host_memory)
            ):
                self._inside[worker] = self._waiting.pop(worker)
                admitted.append(worker)
            else:
                blocked.add(worker.gpu)
        return admitted

    def leave(self, worker: Worker) -> None:
        self._waiting.pop(worker, None)
        if needs := self._inside.pop(worker, None):
            self._host.release(needs.host_memory)

    def _fits(self, worker: Worker, needs: Needs) -> bool:
        others = [each for other, each in self._inside.items() if other.gpu == worker.gpu]
        if others and any(each.alone for each in (needs, *others)):
            return False
        total = sum(each.device_memory for each in (needs, *others))
        return not (worker.gpu and worker.gpu.memory) or total <= worker.gpu.memory
