"""A child program whose output is read line by line, in the test's own thread.

Its deadline is the test's: pytest-timeout interrupts the read, and the supervisor stands behind that.
"""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pytest

_POLL_SECONDS = 0.1
_CHUNK = 1 << 16
_KEPT_LINES = 60
_SIGNALS = {each.value: each.name for each in signal.Signals}


@dataclass(frozen=True)
class Invocation:
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str | None] = field(default_factory=dict, hash=False)  # None unsets.


class Program:
    def __init__(self, invocation: Invocation, arguments: Sequence[str] = ()) -> None:
        env = {name: value for name, value in {**os.environ, **invocation.env}.items() if value is not None}
        try:
            self.process = subprocess.Popen(
                [*invocation.argv, *arguments],
                cwd=invocation.cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise pytest.fail.Exception(
                f"{invocation.argv[0]} cannot be started: {error}", pytrace=False
            ) from None
        assert self.process.stdout
        self._pipe = self.process.stdout
        self._lines: deque[bytes] = deque()
        self._partial = b""
        self._ended = False
        self.is_spoiled = False
        """A kernel of it is known to have faulted."""

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def echoed_lines(self) -> Iterator[str]:
        """Each line goes to the test's output as it comes, so that it is there if the program hangs."""
        for line in iter(self.read_line, None):
            print(line, flush=True)
            yield line

    def read_line(self, deadline: float | None = None) -> str | None:
        """None once the program has ended. TimeoutError at `deadline`, a time.monotonic()."""
        while not self._lines:
            if self._ended:
                self._wait(deadline)
                return None
            if deadline and time.monotonic() > deadline:
                raise TimeoutError
            self._fill()
        return self._lines.popleft().decode(errors="replace")

    def _fill(self) -> None:
        # A grandchild may keep the pipe open, so the end of the file is not the only end.
        exited = self.process.poll() is not None
        ready = select.select([self._pipe], [], [], 0 if exited else _POLL_SECONDS)[0]
        data = os.read(self._pipe.fileno(), _CHUNK) if ready else b""
        self._ended = not data and bool(ready or exited)
        *whole, self._partial = (self._partial + data).split(b"\n")
        self._lines.extend(whole)
        if self._partial and (self._ended or len(self._partial) >= _CHUNK):
            self._lines.append(self._partial)
            self._partial = b""

    def _wait(self, deadline: float | None) -> None:
        try:
            self.process.wait(max(deadline - time.monotonic(), 0) if deadline else None)
        except subprocess.TimeoutExpired:
            raise TimeoutError from None

    def kill(self) -> None:
        """Ends it with its children."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        # One stuck in a driver call cannot die yet. The supervisor's sweep is for that.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        self._pipe.close()
        print(self._partial.decode(errors="replace"), end="")

    @property
    def ending(self) -> str:
        code = self.process.returncode
        return (
            f"exited with {code}" if code >= 0 else f"was killed by {_SIGNALS.get(-code, f'signal {-code}')}"
        )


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
