"""A child program whose output is read line by line, in the test's own thread.

Its deadline is the test's: pytest-timeout interrupts the read, and the supervisor stands behind that.
"""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import pytest

from gfxmatrix.plugin.foreign.invocation import Invocation

POLL_SECONDS = 0.1
_CHUNK = 1 << 16
_KEPT_LINES = 60
_SIGNALS = {each.value: each.name for each in signal.Signals}


class Program:
    def __init__(self, invocation: Invocation, output: IO[bytes] | None = None) -> None:
        """Its output is read from a pipe, unless it is to go to the file `output`."""
        try:
            self.process = subprocess.Popen(
                invocation.argv,
                cwd=invocation.cwd,
                env=invocation.variables(),
                stdin=subprocess.DEVNULL,
                stdout=output or subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise pytest.fail.Exception(
                f"{invocation.argv[0]} cannot be started: {error}", pytrace=False
            ) from None
        self.pipes = [self.process.stdout] if self.process.stdout else []
        """Empty once the output has ended."""
        self._partial = b""

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def echoed_lines(self) -> Iterator[str]:
        """Each line goes to the test's output as it comes, so that it is there if the program hangs."""
        while self.pipes:
            for line in self.ready_lines(POLL_SECONDS):
                print(line, flush=True)
                yield line
        self.process.wait()

    def has_ended(self) -> bool:
        """And all its output has been read."""
        return not self.pipes and self.process.poll() is not None

    def ready_lines(self, patience: float = 0) -> list[str]:
        if not self.pipes:
            return []
        # A grandchild may keep the pipe open, so the end of the file is not the only end.
        exited = self.process.poll() is not None
        ready = select.select(self.pipes, [], [], 0 if exited else patience)[0]
        data = os.read(self.pipes[0].fileno(), _CHUNK) if ready else b""
        if not data and (ready or exited):
            self.pipes.pop().close()
        *lines, self._partial = (self._partial + data).split(b"\n")
        self._partial = self._partial[:_CHUNK]
        if self._partial and not self.pipes:
            lines.append(self._partial)
            self._partial = b""
        return [line.decode(errors="replace") for line in lines]

    def kill(self) -> None:
        """Ends it with its children."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        # One stuck in a driver call cannot die yet. The supervisor's sweep is for that.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        if self.pipes:
            self.pipes.pop().close()
        print(self._partial.decode(errors="replace"), end="")

    @property
    def ending(self) -> str:
        code = self.process.returncode
        return (
            f"exited with {code}" if code >= 0 else f"was killed by {_SIGNALS.get(-code, f'signal {-code}')}"
        )


@dataclass(frozen=True)
class Finished:
    code: int
    ending: str
    output: str

    @property
    def excerpt(self) -> str:
        said = Excerpt()
        for line in self.output.splitlines():
            said.add(line)
        return str(said)


def run_quietly(invocation: Invocation) -> Finished:
    """For a list of tests, which may be very long."""
    with tempfile.TemporaryFile() as output, Program(invocation, output) as program:
        program.process.wait()
        output.seek(0)
        return Finished(program.process.returncode, program.ending, output.read().decode(errors="replace"))


class Excerpt:
    """The first and the last lines, of however many."""

    def __init__(self) -> None:
        self._head: list[str] = []
        self._tail: deque[str] = deque(maxlen=_KEPT_LINES // 2)
        self._count = 0

    def add(self, line: str) -> None:
        self._count += 1
        (self._head if len(self._head) < _KEPT_LINES // 2 else self._tail).append(line[:1000])

    def noting(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            self.add(line)
            yield line

    def __str__(self) -> str:
        gap = [f"[{self._count - _KEPT_LINES} lines left out]"] if self._count > _KEPT_LINES else []
        return "\n".join([*self._head, *gap, *self._tail]).strip()
