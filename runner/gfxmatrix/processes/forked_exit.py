"""A fork's exit, without tearing down what belongs to its parent.

torch's static destructors alone cost as much as a small suite does.
"""

import atexit
import ctypes
import os
import weakref


def prepare() -> None:
    """To be called in the parent, after its imports."""
    for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
        finalizer.atexit = False
    libc = ctypes.CDLL(None)
    # Profilers and sanitizers are preloaded, and write their findings from a destructor.
    if hasattr(libc, "on_exit") and not os.environ.get("LD_PRELOAD"):
        atexit.register(_skip_inherited_destructors, libc, _native_libraries())


def _skip_inherited_destructors(libc: ctypes.CDLL, inherited: set[bytes]) -> None:
    """A library that the tests loaded may hang, crash or write coverage at exit, so it gets a whole exit."""
    if _native_libraries() <= inherited:
        # C's exit handlers run last to first: flush every stream, then leave with the same status.
        libc.on_exit(libc._exit, None)
        libc["__cxa_atexit"](libc.fflush, None, None)


def _native_libraries() -> set[bytes]:
    with open("/proc/self/maps", "rb") as maps:
        return {line.partition(b"/")[2] for line in maps if b" r-xp " in line}
