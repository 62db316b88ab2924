"""Threads that would keep the interpreter from exiting. Leaked processes are the keeper's to find."""

import os
import threading
import time

from gfxmatrix.plugin.link import Link
from gfxmatrix.processes.output import safe_text

_GRACE = 1.0


class ThreadLeaks:
    """A thread is judged only at exit, since a fixture or a library may rightly keep one across tests."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._owners: dict[threading.Thread, str | None] = dict.fromkeys(_blocking_threads())

    def note(self, test_id: str) -> None:
        if threading.active_count() > 1:
            self._owners = {thread: self._owners.get(thread, test_id) for thread in _blocking_threads()}

    def watch_exit(self) -> None:
        if _blocking_threads():
            threading.Thread(target=self._report_survivors, daemon=True).start()

    def _report_survivors(self) -> None:
        threading.main_thread().join()  # returns once the interpreter waits for the other threads
        time.sleep(_GRACE)
        for thread in (survivors := _blocking_threads()):
            message = f"left the thread {thread.name!r} running, which kept the worker from exiting"
            self._link.send(
                "problem", kind="leak", where=self._owners.get(thread), message=safe_text(message)
            )
        if survivors:
            os._exit(0)


def _blocking_threads() -> list[threading.Thread]:
    return [each for each in threading.enumerate() if not each.daemon and each is not threading.main_thread()]
