"""This process's connection to the supervisor. `supervision.round.events` reads what is sent here."""

import faulthandler
import os
import sys
import tempfile
import time
import traceback
from functools import partial
from typing import TypeVar

from gfxmatrix.contract import events, wire
from gfxmatrix.contract.greetings import Hello
from gfxmatrix.contract.outcomes import Phase
from gfxmatrix.contract.sharing import Assignment
from gfxmatrix.contract.variables import PROCESS_VARIABLE, SOCKET_VARIABLE, STACKS_SIGNAL
from gfxmatrix.processes import forking
from gfxmatrix.processes.channel import Channel
from gfxmatrix.processes.output import KEPT_AT_EACH_END, head_and_tail

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
# These are called while a test's mocks are in place. Wrapped, they are out of reach even of the tools that
# search every module for a function to replace, as freezegun and pyfakefs do.
now = partial(time.clock_gettime, time.CLOCK_MONOTONIC)
_since_boot = partial(time.clock_gettime, time.CLOCK_BOOTTIME)
_own_pid = partial(os.getpid)
_seek = partial(os.lseek)
_read_at = partial(os.pread)
_PHASE_OFFSETS = {phase: offset for offset, phase in enumerate(events.TEST_PHASES)}
_Answer = TypeVar("_Answer", bound=events.Answer)


class Link:
    def __init__(self) -> None:
        """To be made while pytest captures, so that descriptors 1 and 2 are its capture files."""
        self.always_ask = False
        """Whether every test must ask for room."""
        self._standing: dict[type, events.Event] = {}
        self._captures = [os.dup(file) for file in (1, 2) if _is_capture(file)]
        self._phase, self._stacks = _temporary_file(), _temporary_file()
        self._files = [self._phase, self._stacks, *self._captures]
        self.dump_stacks_to_supervisor()
        self._connect()

    @property
    def is_capturing(self) -> bool:
        return len(self._captures) == len((1, 2))

    def own_files(self) -> list[forking.FileIdentity]:
        return list(map(forking.identity, (self._channel.fileno(), self._load, *self._files)))

    def await_assignment(self) -> tuple[Assignment, list[int]]:
        """Several may have come at once, each with its files."""
        assignment, files = self._answer(Assignment), self._channel.files
        return assignment, [files.pop(0) for _ in range(1 + assignment.is_for_a_fork)]

    def reconnect(self) -> None:
        """To another round, with files that no other copy of this process has."""
        self.hang_up()
        os.close(self._load)
        for file in self._files:
            with tempfile.TemporaryFile(buffering=0) as new:
                new.write(head_and_tail(file))
                forking.redirect(forking.identity(file), new.fileno())
        self._connect()
        for event in self._standing.values():
            self.send(event._replace(at=now()) if isinstance(event, events.Collecting) else event)

    def hang_up(self) -> None:
        self._channel.close()

    def close(self) -> None:
        self.hang_up()
        faulthandler.disable()
        faulthandler.unregister(STACKS_SIGNAL)
        for file in (self._load, *self._files):
            os.close(file)

    @property
    def stacks_file(self) -> int:
        return self._stacks

    def dump_stacks_to_supervisor(self) -> None:
        faulthandler.enable(self._stacks)
        faulthandler.register(STACKS_SIGNAL, self._stacks)

    def send(self, event: events.Event) -> None:
        self.end_fork(sys.exc_info()[1])
        self._channel.send(wire.packed(event))

    def send_to_each_round(self, event: events.Event) -> None:
        """The latest of its kind is sent again wherever this process goes on."""
        self._standing[type(event)] = event
        self.send(event)

    def mark_phase(self, phase: Phase) -> None:
        self.end_fork(sys.exc_info()[1])
        _seek(self._phase, _PHASE_OFFSETS[phase], os.SEEK_SET)

    def ask(self, event: events.Event, answer: type[_Answer]) -> _Answer:
        self.send(event)
        return self._answer(answer)

    def birth_mark(self) -> events.BirthMark:
        return int(_since_boot() * _TICKS_PER_SECOND), int(_read_at(self._load, 128, 0).rpartition(b" ")[2])

    def cap_captured_output(self) -> None:
        """Before pytest reads it all into memory."""
        for file in self._captures:
            if _seek(file, 0, os.SEEK_CUR) > 3 * KEPT_AT_EACH_END:
                kept = head_and_tail(file)
                os.ftruncate(file, 0)
                os.lseek(file, 0, os.SEEK_SET)
                os.write(file, kept)

    def follow_fork(self) -> None:
        """A fork that begins a test is a plugin's, as with pytest-forked. Its parent waits in silence."""
        self._pid = _own_pid()

    def end_fork(self, error: BaseException | None) -> None:
        """A test's fork that falls back into pytest would run the other tests again, so it ends here."""
        if _own_pid() == self._pid:
            return
        code = error.code if isinstance(error, SystemExit) else error
        if error and not isinstance(error, SystemExit):
            os.write(2, "".join(traceback.format_exception(error)).encode(errors="backslashreplace"))
        os._exit(code & 0xFF if isinstance(code, int) else int(code is not None))

    def _connect(self) -> None:
        self._pid = _own_pid()
        self._load = os.open("/proc/loadavg", os.O_RDONLY)
        # Removed, so that a pytest that a test starts is not taken for a worker.
        self._channel = Channel.connect(os.environ.pop(SOCKET_VARIABLE))
        hello = Hello(int(os.environ.pop(PROCESS_VARIABLE)))
        self._channel.send(wire.packed(hello), self._files)
        self.orders = self._answer(events.Orders)

    def _answer(self, kind: type[_Answer]) -> _Answer:
        if (message := self._channel.receive()) is None:
            os._exit(1)
        answer: _Answer = wire.unpacker(kind)(message)
        return answer


def _temporary_file() -> int:
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _is_capture(file: int) -> bool:
    return os.fstat(file).st_nlink == 0


active: Link | None = None
