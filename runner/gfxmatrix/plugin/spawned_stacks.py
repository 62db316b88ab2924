"""Let the processes that `multiprocessing` spawns dump their stacks on request, as forks do.

Where ptrace is denied, that is the only way to the stacks of ranks and of a DataLoader's workers.
This file's text is run in each of them, before anything else, and so imports only the standard library.
"""

import faulthandler
import multiprocessing.spawn
import os
from contextlib import suppress
from typing import Any


class _FirstStep:
    """It travels among what a new process is sent, and runs when that is unpickled."""

    def __init__(self, source: str, arguments: tuple[str, int]) -> None:
        self._program = f"{source}\ndump_on_signal({source!r}, *{arguments!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return exec, (self._program, {"__name__": __name__})


def pass_on(source: str, stacks_file: int, signal: int) -> None:
    """`source` is this file's text."""
    usual = multiprocessing.spawn.get_preparation_data

    def with_first_step(name: str) -> dict[str, Any]:
        path = f"/proc/{os.getpid()}/fd/{stacks_file}"
        return {**usual(name), __name__: _FirstStep(source, (path, signal))}

    multiprocessing.spawn.get_preparation_data = with_first_step


def dump_on_signal(source: str, path: str, signal: int) -> None:
    with suppress(OSError):
        stacks_file = os.open(path, os.O_WRONLY | os.O_APPEND)
        faulthandler.register(signal, stacks_file)
        pass_on(source, stacks_file, signal)
