"""This process's connection to the supervisor. `supervision.round.events` reads what is sent here."""

import faulthandler
import os
import time
from functools import partial
from typing import Any

from gfxmatrix.contract.variables import STACKS_SIGNAL
from gfxmatrix.processes.channel import Channel, Message, encoded
from gfxmatrix.processes.output import KEPT_AT_EACH_END, head_and_tail

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
# These are called while a test's mocks are in place. Wrapped, they are out of reach even of the tools that
# search every module for a function to replace, as freezegun and pyfakefs do.
now = partial(time.clock_gettime, time.CLOCK_MONOTONIC)
_since_boot = partial(time.clock_gettime, time.CLOCK_BOOTTIME)
_own_pid = partial(os.getpid)
_seek = partial(os.lseek)
_PHASE_EVENTS = {phase: encoded({"event": "phase", "phase": phase}) for phase in ("call", "teardown")}


class Link:
    def __init__(self, path: str, process: str) -> None:
        """To be made while pytest captures, so that descriptors 1 and 2 are its capture files."""
        self._channel = Channel.connect(path)
        self._pid = os.getpid()
        self._captures = [os.dup(file) for file in (1, 2) if _is_capture(file)]
        self._stacks = os.memfd_create("stacks")
        self._read_load = partial(os.pread, os.open("/proc/loadavg", os.O_RDONLY), 128, 0)
        self.dump_stacks_to_supervisor()
        self._channel.send({"event": "hello", "process": int(process)}, [self._stacks, *self._captures])
        self.orders = self._answer()

    def dump_stacks_to_supervisor(self) -> None:
        faulthandler.enable(self._stacks)
        faulthandler.register(STACKS_SIGNAL, self._stacks)

    def send(self, event: str, **fields: Any) -> None:
        fields["event"], fields["at"] = event, now()
        self._send_line(encoded(fields))

    def send_phase(self, phase: str) -> None:
        self._send_line(_PHASE_EVENTS[phase])

    def ask(self, event: str, **fields: Any) -> Message:
        self.send(event, **fields)
        return self._answer()

    def birth_mark(self) -> tuple[int, int]:
        """Any process born later has a greater start tick or, within this tick, a greater pid."""
        return int(_since_boot() * _TICKS_PER_SECOND), int(self._read_load().rpartition(b" ")[2])

    def cap_captured_output(self) -> None:
        """Before pytest reads it all into memory."""
        for file in self._captures:
            if _seek(file, 0, os.SEEK_CUR) > 3 * KEPT_AT_EACH_END:
                kept = head_and_tail(file)
                os.ftruncate(file, 0)
                os.lseek(file, 0, os.SEEK_SET)
                os.write(file, kept)

    def _send_line(self, line: bytes) -> None:
        if _own_pid() != self._pid:
            os._exit(0)  # a test's fork has fallen back into pytest, and would run the other tests again
        self._channel.send_line(line)

    def _answer(self) -> Message:
        if (answer := self._channel.receive()) is None:
            os._exit(1)
        return answer


def _is_capture(file: int) -> bool:
    return os.fstat(file).st_nlink == 0


active: Link | None = None
