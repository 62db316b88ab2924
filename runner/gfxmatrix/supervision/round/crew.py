"""The processes of a round: starting them, and matching each connection to its process."""

import itertools
import os
import signal
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gfxmatrix.contract import wire
from gfxmatrix.contract.greetings import Greeting, WorkerWanted
from gfxmatrix.contract.variables import GPUS_VARIABLE, KERNEL_VARIABLE, PROCESS_VARIABLE, SOCKET_VARIABLE
from gfxmatrix.devices.masks import joined_mask
from gfxmatrix.processes.channel import Channel, listen
from gfxmatrix.processes.child import wait_readable
from gfxmatrix.processes.output import read_text
from gfxmatrix.sanitizing.log import FINDINGS_VARIABLE, FindingLog
from gfxmatrix.simulator.reports import REPORTS_VARIABLE
from gfxmatrix.supervision.launchers import SpawnOrder, scratch_path
from gfxmatrix.supervision.round.context import SuiteContext
from gfxmatrix.supervision.round.evidence import oom_kills
from gfxmatrix.supervision.round.worker import Worker
from gfxmatrix.supervision.standby.process import Role

_KILL_PATIENCE = 15.0
_LOG_KEPT_AT_EACH_END = 128 << 10
_read_greeting = wire.unpacker(Greeting)


class Crew:
    def __init__(self, context: SuiteContext, size: int) -> None:
        self.socket = str(scratch_path("supervisor"))
        self.requests: list[tuple[Channel, WorkerWanted]] = []
        """xdist's requests for workers that have not been met yet."""
        self._context = context
        self._size = size
        self._listener = listen(self.socket)
        self._listener.setblocking(False)
        self._strangers: list[Channel] = []
        self._workers: dict[int, Worker] = {}
        self._numbers = itertools.count()

    def __iter__(self) -> Iterator[Worker]:
        return iter(list(self._workers.values()))

    def __len__(self) -> int:
        return len(self._workers)

    def start_pytest(self) -> Worker:
        context = self._context
        with Path(os.devnull).open("rb") as nothing:
            return self._start(context.argv, context.cwd, context.env, [nothing.fileno()], stub=None)

    def start_requested(self) -> None:
        while self.requests:
            stub, request = self.requests.pop(0)
            pipes = stub.take_files()
            try:
                self._start(request.argv, Path(request.cwd), request.env, pipes, stub)
            finally:
                for pipe in pipes:
                    os.close(pipe)

    def wait(self, timeout: float) -> None:
        channels = [*self._strangers]
        for worker in self._workers.values():
            if not worker.evidence:
                channels += [worker.child.channel, *filter(None, [worker.link])]
        connections = [self._listener, *(each.connection for each in channels if not each.closed)]
        wait_readable(connections, max(timeout, 0))

    def greet(self) -> list[Worker]:
        """The workers whose plugin has just connected, and awaits its orders."""
        with suppress(BlockingIOError):
            while True:
                connection: socket.socket = self._listener.accept()[0]
                self._strangers.append(Channel(connection))
        greeted = []
        for channel in list(self._strangers):
            first = next(iter(channel.drain()), None)
            if first is None and not channel.closed:
                continue
            self._strangers.remove(channel)
            greeting: Greeting | None = _read_greeting(first) if first else None
            if isinstance(greeting, WorkerWanted):
                self.requests.append((channel, greeting))
            elif greeting and (worker := self._workers.get(greeting.process)) and not worker.link:
                worker.link = channel
                worker.phase_file, worker.stacks_file, *worker.captures = channel.take_files()
                greeted.append(worker)
            else:
                channel.close()
        return greeted

    def dismiss(self, worker: Worker, first_signal: int = signal.SIGKILL, grace: float = 0) -> None:
        """Begin to end it. Once `grace` is over, the supervisor dismisses it again, with SIGKILL."""
        worker.doomed = True
        worker.child.send_signal(first_signal)
        worker.killed = first_signal == signal.SIGKILL
        worker.deadline = time.monotonic() + (_KILL_PATIENCE if worker.killed else grace)

    def show_output(self, worker: Worker) -> None:
        while worker.stub is None and (data := os.pread(worker.log_file, 1 << 20, worker.shown)):
            worker.shown += len(data)
            self._context.observer.output(data.decode(errors="replace"))

    def remove(self, worker: Worker) -> None:
        self._workers = {number: each for number, each in self._workers.items() if each is not worker}
        if self._context.show_output:
            self.show_output(worker)
        self._context.keep_log(read_text(worker.log_file, _LOG_KEPT_AT_EACH_END))
        worker.close()

    def close(self) -> None:
        for worker in self:
            worker.child.kill()
            worker.close()
        for channel in (*self._strangers, *(stub for stub, _ in self.requests)):
            channel.close()
        self._listener.close()
        Path(self.socket).unlink()

    def _start(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        first_files: Sequence[int],
        stub: Channel | None,
    ) -> Worker:
        context, number = self._context, next(self._numbers)
        gpus = context.leases.least_busy(each.gpus for each in self if each.stub) if context.leases else ()
        log, kernel_file = scratch_path("log"), scratch_path("kernel")
        log_file = os.open(log, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        own = {SOCKET_VARIABLE: self.socket, PROCESS_VARIABLE: str(number), KERNEL_VARIABLE: str(kernel_file)}
        reports = scratch_path("reports")
        if context.simulated or context.sanitizer:
            reports.mkdir()
        if context.simulated:
            own[REPORTS_VARIABLE] = str(reports)
        finding_log = FindingLog.within(reports, context.sanitizer.tool) if context.sanitizer else None
        if finding_log:
            own[FINDINGS_VARIABLE] = str(finding_log.path)
        count = context.ledger.gpus.now
        masks = joined_mask([gpu.mask for gpu in gpus]) or context.masks(count)
        variables = {**env, **own, **masks, GPUS_VARIABLE: str(count)}
        files = [*first_files, log_file, log_file][:3]
        order = SpawnOrder(argv=argv, cwd=cwd, env=variables, whole_env=stub is not None, files=files)
        if context.imports and not stub:
            child, source = context.imports.start(order, gpus, self._size)
        else:
            child, source = context.spawn(order), None
        worker = self._workers[number] = Worker(
            child=child,
            order=order,
            imported=source.imported if source and source.imported.tests is not None else None,
            earlier_cell=source.cell if source and source.role is Role.USED else "",
            log=log,
            log_file=log_file,
            kernel_file=kernel_file,
            substitute=context.place if context.place.is_substitute else None,
            simulator_reports=reports if context.simulated else None,
            finding_log=finding_log,
            gpus=gpus,
            stub=stub,
            oom_kills_at_start=oom_kills(),
        )
        worker.set_limit(worker.since, context.limits.start)
        return worker
