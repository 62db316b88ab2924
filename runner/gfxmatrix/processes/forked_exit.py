"""A fork's exit, without tearing down what belongs to its parent.

Freeing torch's modules and running its static destructors costs as much as a small suite does.
"""

import atexit
import ctypes
import gc
import os
import sys
import weakref
from contextlib import suppress
from types import ModuleType


class ForkedExit:
    def __init__(self) -> None:
        """To be made before the parent's imports, so that their exit handlers run first."""
        self.status: int | None = None
        """Set by a fork that is ending in good order."""
        self._modules: set[str] = set()
        self._libraries: set[bytes] = set()
        atexit.register(self._leave)

    def note_inheritance(self) -> None:
        for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
            finalizer.atexit = False
        self._modules, self._libraries = set(sys.modules), _native_libraries()

    def _leave(self) -> None:
        # Profilers, sanitizers and the tests' own libraries may write, hang or crash in a destructor.
        if self.status is None or os.environ.get("LD_PRELOAD") or not _native_libraries() <= self._libraries:
            return
        _finalize([name for name in sys.modules if name not in self._modules])
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        ctypes.CDLL(None).fflush(None)
        os._exit(self.status)


def _finalize(names: list[str]) -> None:
    """As the interpreter does it: drop the modules, then empty those that something still holds."""
    dropped = [weakref.ref(each) for each in map(sys.modules.pop, names) if isinstance(each, ModuleType)]
    gc.collect()
    for reference in reversed(dropped):
        if module := reference():
            vars(module).update({name: None for name in vars(module) if not name.startswith("__")})
    gc.collect()


def _native_libraries() -> set[bytes]:
    with open("/proc/self/maps", "rb") as maps:
        paths = {line.partition(b"/")[2] for line in maps if b" r-xp " in line}
    return {path for path in paths if b"/lib-dynload/" not in path}  # Python's own do nothing at exit
