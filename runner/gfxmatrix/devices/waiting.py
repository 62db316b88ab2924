"""The line for GPUs, among all runs on the host: first come, first served.

A waiter keeps an empty file for each GPU that would suit it, named after the time at which it came.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_SUFFIX = ".wait"
_PATIENCE_SECONDS = 3.0
"""A waiter that has not shown itself for so long is dead or stopped, and holds up nobody."""
_FORGOTTEN_AFTER_SECONDS = 3600.0


class PlaceInLine:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ticket = f"{time.time_ns():020}-{os.urandom(4).hex()}"
        self._files: set[Path] = set()

    def wanted_by_earlier(self) -> set[str]:
        """The names of the GPUs that must be left to those who came first."""
        wanted = set()
        for file in self._folder.glob(f"*{_SUFFIX}"):
            ticket, _, name = file.stem.partition(".")
            with suppress(OSError):  # It has just left, or the file is another user's.
                silence = abs(time.time() - file.lstat().st_mtime)
                if silence > _FORGOTTEN_AFTER_SECONDS:
                    file.unlink()
                elif ticket < self._ticket and silence < _PATIENCE_SECONDS:
                    wanted.add(name)
        return wanted

    def wait_for(self, names: Iterable[str]) -> None:
        """To be repeated for as long as the wait lasts."""
        for file in (self._folder / f"{self._ticket}.{name}{_SUFFIX}" for name in names):
            self._files.add(file)
            with suppress(OSError):  # Without the file it loses its turn, but no lease is at risk.
                file.touch()

    def leave(self) -> None:
        for file in self._files:
            with suppress(OSError):
                file.unlink()
