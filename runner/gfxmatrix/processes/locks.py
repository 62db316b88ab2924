"""Locks between the processes that share a folder."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path


def lock_beside(
    folder: Path, cancel: threading.Event | None = None, on_wait: Callable[[], None] | None = None
) -> AbstractContextManager[object]:
    """Waits for the lock, which outlives the folder's removal. Raises InterruptedError once cancelled."""
    from filelock import FileLock  # It is slow to import, and most commands lock nothing.

    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_name(f"{folder.name}.lock"))
    while not (cancel and cancel.is_set()):
        with suppress(TimeoutError):
            return lock.acquire(timeout=0.2)
        if on_wait:
            on_wait()
            on_wait = None
    raise InterruptedError
