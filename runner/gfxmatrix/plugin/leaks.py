"""Threads that would keep the interpreter from exiting. Leaked processes are the keeper's to find."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gfxmatrix.contract.events import LeftThread, ThreadsLeft
from gfxmatrix.plugin.link import Link
from gfxmatrix.processes.output import safe_text

_GRACE = 1.0


class ThreadLeaks:
    """A thread is judged only when its process ends, since it may be about to finish or to be joined."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._owners: dict[threading.Thread, str | None] = dict.fromkeys(_blocking_threads())
        self._shared = set(self._owners)
        self._told: list[LeftThread] = []

    @contextmanager
    def shared_fixture(self) -> Iterator[None]:
        before = set(_blocking_threads())
        try:
            yield
        finally:
            self._shared.update(set(_blocking_threads()) - before)

    def note(self, test_id: str) -> None:
        """The supervisor is told the suspects, in case a later test takes this process with it."""
        if threading.active_count() == 1 and not self._told:
            return
        self._owners = {thread: self._owners.get(thread, test_id) for thread in _blocking_threads()}
        suspects = [
            LeftThread(owner, safe_text(thread.name))
            for thread, owner in self._owners.items()
            # An executor's idle threads are stopped at exit.
            if owner
            and thread not in self._shared
            and not thread.name.startswith(("ThreadPoolExecutor", "asyncio_"))
        ]
        if suspects != self._told:
            self._told = suspects
            self._link.send(ThreadsLeft(suspects, block_exit=False))

    def watch_exit(self) -> None:
        if _blocking_threads():
            threading.Thread(target=self._report_survivors, daemon=True).start()

    def _report_survivors(self) -> None:
        threading.main_thread().join()  # returns once the interpreter waits for the other threads
        time.sleep(_GRACE)
        if survivors := _blocking_threads():
            suspects = [LeftThread(self._owners.get(thread), safe_text(thread.name)) for thread in survivors]
            self._link.send(ThreadsLeft(suspects, block_exit=True))
            os._exit(0)


def _blocking_threads() -> list[threading.Thread]:
    return [each for each in threading.enumerate() if not each.daemon and each is not threading.main_thread()]
