"""Start builds and cells as CPUs and GPUs come free, the longest first.

A CPU is a slot. A build or an emulated cell holds as many as it has processes; a cell on a GPU holds none,
since the GPUs set how many of those run at once.
"""

import math
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.errors import GfxmatrixError
from gfxmatrix.matrix.archs import Arch
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.planning.builds import make
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import PlanAction
from gfxmatrix.scheduling.cell_lifecycle import CellLifecycle
from gfxmatrix.supervision.suite_sequence import Shared

_MOST_AUTOMATIC_WORKERS = 8
_SECONDS_WORTH_SPLITTING = 10.0
_SECONDS_OF_MOSTLY_STARTING = 4.0


class Parallelism(NamedTuple):
    slots: int
    workers: int | None
    """For each cell. None: as many as there are CPUs or GPUs to spare."""
    is_serial: bool
    """Not even the GPUs of one arch work side by side."""


class Scheduler:
    def __init__(self, matrix: Matrix, options: RunOptions, shared: Shared, parallelism: Parallelism) -> None:
        self._matrix = matrix
        self._options = options
        self._shared = shared
        self._slots = self._free = parallelism.slots
        self._workers = parallelism.workers
        self._is_serial = parallelism.is_serial
        self._waiting: list[CellLifecycle] = []
        self._builds: dict[BuildTarget, BuildResult] = {}
        self._unstarted: set[BuildTarget] = set()
        self._on_gpus: Counter[Arch] = Counter()
        self._longest: dict[tuple[Toolchain, Arch], float] = {}
        """Of the cells that have ended. It stands in for the duration of one that has no record."""
        self._running = 0
        self._ended: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._crash: BaseException | None = None

    def run(self, jobs: Sequence[CellLifecycle]) -> None:
        durations = self._options.durations
        unknown = max(durations.values(), default=0)
        self._waiting = sorted(jobs, key=lambda job: -durations.get(job.plan.cell.name, unknown))
        self._unstarted = {target for job in jobs for target in job.plan.targets}
        tested = [job.plan for job in jobs if job.plan.action is PlanAction.TEST]
        self._shared.control.asked_paths.expect(plan.cell.name for plan in tested)
        self._shared.standbys.expect(self._matrix, tested)
        processes = len(tested) * (self._workers or self._slots)
        self._threads = max(self._slots // max(processes, 1), 1)
        while self._running or (self._waiting and not self._shared.control.stop.is_set()):
            self._start_what_can()
            if self._running:
                self._await_one()
        self._shared.standbys.close()
        for job in self._waiting:
            job.abandon()
        if self._crash:
            raise self._crash

    def _await_one(self) -> None:
        while True:
            with suppress(queue.Empty):  # a signal that another thread takes does not wake this one
                self._ended.get(timeout=0.1)()
                return

    def _start_what_can(self) -> None:
        left = Counter(
            job.plan.cell.arch if job.plan.gpus else None
            for job in self._waiting
            if job.plan.action is PlanAction.TEST
        )
        waiting = []
        for job in self._waiting:
            pool = job.plan.cell.arch if job.plan.gpus else None
            if not self._shared.control.stop.is_set() and self._advance(job, left[pool]):
                left[pool] -= job.plan.action is PlanAction.TEST
            else:
                waiting.append(job)
        self._waiting = waiting

    def _advance(self, job: CellLifecycle, rivals: int) -> bool:
        """Whether the job has left the queue. `rivals` want the same CPUs or GPUs, itself included."""
        targets = job.plan.targets
        failed = any(target in self._builds and not self._builds[target].ok for target in targets)
        # The real compiler's verdict is worth waiting for, even once a substitute's build has failed.
        awaited = [target for target in targets if not failed or target is job.plan.native]
        missing = [target for target in awaited if target not in self._builds]
        for target in missing:
            if target in self._unstarted and self._free > 0:
                self._start_build(target)
        job.awaits(target for target in missing if target not in self._unstarted)
        if missing:
            return False
        if failed or job.plan.action is not PlanAction.TEST:
            self._shared.standbys.leave(job.plan.cell.name)
            job.finish_without_tests(self._builds)
            return True
        return self._start_on_gpus(job, rivals) if job.plan.gpus else self._start_on_cpus(job, rivals)

    def _start_build(self, target: BuildTarget) -> None:
        slots = max(self._free // len(self._unstarted), 1)
        self._unstarted.remove(target)

        def build() -> None:
            stop = self._shared.control.stop
            self._shared.observer.build_started(target)
            result = make(self._matrix, target, prebuilt=self._options.prebuilt, jobs=slots, cancel=stop)
            if result.ok or not stop.is_set():
                self._builds[target] = result
                self._shared.observer.build_finished(target, result)

        self._start(build, slots)

    def _start_on_cpus(self, job: CellLifecycle, rivals: int) -> bool:
        workers = self._workers or min(max(self._free // rivals, 1), _MOST_AUTOMATIC_WORKERS)
        recorded = self._options.durations.get(job.plan.cell.name)
        if not self._workers and recorded is not None and recorded * workers < _SECONDS_WORTH_SPLITTING:
            workers = 1
        line, slots = (job.plan.cell.toolchain, job.plan.cell.arch), min(workers, self._slots)
        if (recorded or self._longest.get(line, math.inf)) < _SECONDS_OF_MOSTLY_STARTING:
            slots = math.ceil(slots / 2)  # xdist starts and ends its workers one at a time
        if slots > self._free:
            return False
        started = time.monotonic()

        def note_duration() -> None:
            self._longest[line] = max(time.monotonic() - started, self._longest.get(line, 0))

        work = partial(job.run, self._builds, workers=workers, gpus=0, threads=self._threads)
        self._start(work, slots, note_duration)
        return True

    def _start_on_gpus(self, job: CellLifecycle, rivals: int) -> bool:
        arch = job.plan.cell.arch
        count = 1 if self._is_serial else max(self._shared.pool.count(arch), 1)
        if (free := count - self._on_gpus[arch]) <= 0:
            return False
        gpus = min(max(free // rivals, 1), self._workers or free)
        threads = max(self._slots // (count * (self._workers or 1)), 1)
        self._on_gpus[arch] += gpus
        work = partial(job.run, self._builds, workers=self._workers, gpus=gpus, threads=threads)
        self._start(work, 0, partial(self._on_gpus.subtract, {arch: gpus}))
        return True

    def _start(
        self, work: Callable[[], None], slots: int, afterwards: Callable[[], None] = lambda: None
    ) -> None:
        def free() -> None:
            self._free += slots
            self._running -= 1
            afterwards()

        def run() -> None:
            try:
                work()
            except GfxmatrixError as error:
                self._shared.control.refuse(error)
            except Exception as error:
                self._crash = error
                self._shared.control.refuse(GfxmatrixError(str(error)))
            finally:
                self._ended.put(free)

        self._free -= slots
        self._running += 1
        threading.Thread(target=run, daemon=True).start()
