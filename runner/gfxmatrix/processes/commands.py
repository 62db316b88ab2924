"""Run an external program to its end, under a deadline."""

import os
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.processes.child import start_child


@dataclass(frozen=True)
class Finished:
    returncode: int
    output: str
    timed_out: bool = False
    cancelled: bool = False

    @property
    def ok(self) -> bool:
        return self.returncode == 0 and not (self.timed_out or self.cancelled)


def run_command(
    argv: Sequence[str | Path],
    *,
    timeout: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    log: Path | None = None,
    cancel: threading.Event | None = None,
) -> Finished:
    """stdout and stderr are merged, into `log` if one is given. No descendant outlives the call."""
    deadline = time.monotonic() + timeout
    with open(os.devnull, "rb") as nothing, log.open("ab") if log else tempfile.TemporaryFile() as output:
        child = start_child(
            [str(argument) for argument in argv],
            cwd=cwd or Path.cwd(),
            env=os.environ if env is None else env,
            files=[nothing.fileno(), output.fileno(), output.fileno()],
        )
        timed_out = cancelled = False
        try:
            while not (timed_out or cancelled) and child.wait(0.1) is None:
                timed_out = time.monotonic() > deadline
                cancelled = cancel is not None and cancel.is_set()
        finally:
            returncode = child.kill()
        output.seek(0)
        text = "" if log else output.read().decode(errors="replace")
    return Finished(returncode, text, timed_out, cancelled)
