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
from gfxmatrix.contract.variables import STACKS_SIGNAL
from gfxmatrix.processes.channel import Channel, encoded
from gfxmatrix.processes.output import KEPT_AT_EACH_END, head_and_tail

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
# These are called while a test's mocks are in place. Wrapped, they are out of reach even of the tools that
# search every module for a function to replace, as freezegun and pyfakefs do.
now = partial(time.clock_gettime, time.CLOCK_MONOTONIC)
_since_boot = partial(time.clock_gettime, time.CLOCK_BOOTTIME)
_own_pid = partial(os.getpid)
_seek = partial(os.lseek)
_PHASE_EVENTS = {phase: encoded(wire.packed(events.PhaseBegan(phase))) for phase in Phase}
_Answer = TypeVar("_Answer", bound=events.Answer)


class Link:
    def __init__(self, path: str, process: str) -> None:
        """To be made while pytest captures, so that descriptors 1 and 2 are its capture files."""
        self._channel = Channel.connect(path)
        self.always_ask = False
        """Whether every test must ask for room."""
        self._pid = os.getpid()
        self._captures = [os.dup(file) for file in (1, 2) if _is_capture(file)]
        with tempfile.TemporaryFile() as stacks:
            self._stacks = os.dup(stacks.fileno())
        self._read_load = partial(os.pread, os.open("/proc/loadavg", os.O_RDONLY), 128, 0)
        self.dump_stacks_to_supervisor()
        self._channel.send(wire.packed(Hello(int(process))), [self._stacks, *self._captures])
        self.orders = self._answer(events.Orders)

    def dump_stacks_to_supervisor(self) -> None:
        faulthandler.enable(self._stacks)
        faulthandler.register(STACKS_SIGNAL, self._stacks)

    def send(self, event: events.Event) -> None:
        self._send_line(encoded(wire.packed(event)))

    def send_phase(self, phase: Phase) -> None:
        self._send_line(_PHASE_EVENTS[phase])

    def ask(self, event: events.Event, answer: type[_Answer]) -> _Answer:
        self.send(event)
        return self._answer(answer)

    def birth_mark(self) -> events.BirthMark:
        return int(_since_boot() * _TICKS_PER_SECOND), int(self._read_load().rpartition(b" ")[2])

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

    def _send_line(self, line: bytes) -> None:
        self.end_fork(sys.exc_info()[1])
        self._channel.send_line(line)

    def _answer(self, kind: type[_Answer]) -> _Answer:
        if (message := self._channel.receive()) is None:
            os._exit(1)
        answer: _Answer = wire.unpacker(kind)(message)
        return answer


def _is_capture(file: int) -> bool:
    return os.fstat(file).st_nlink == 0


active: Link | None = None
