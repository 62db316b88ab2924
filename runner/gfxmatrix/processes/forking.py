"""Whether a fork of this process would be whole, and how it gets files of its own."""

import os
import threading
import warnings
from contextlib import suppress

from gfxmatrix.processes import gpu_files

FileIdentity = tuple[int, int]


def fork_hazard() -> str | None:
    if gpu_files.holds_open(gpu_files.ANY):
        return "opened a GPU"
    if threading.active_count() == 1 and _has_threads():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python's, about forking with threads
            if (
                trial := os.fork()
            ) == 0:  # lets a pool that knows about forks, as OpenBLAS's does, stop itself
                os._exit(0)
        os.waitpid(trial, 0)
    return "started threads" if _has_threads() else None


def _has_threads() -> bool:
    return len(os.listdir("/proc/self/task")) > 1


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def mappings(permissions: str) -> set[str]:
    """The paths of what is mapped so, as /proc spells both."""
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        return {line[line.find("/") : -1] for line in maps if f" {permissions} " in line and "/" in line}


def identity(file: int | str) -> FileIdentity:
    status = os.stat(file)
    return status.st_dev, status.st_ino


def open_files() -> dict[int, FileIdentity]:
    files = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):  # the listing's own
            files[descriptor] = identity(descriptor)
    return files


def redirect(old: FileIdentity, new: int) -> None:
    """Every descriptor of one file becomes one of another, whoever holds it."""
    for descriptor, each in open_files().items():
        if each == old:
            os.dup2(new, descriptor, inheritable=os.get_inheritable(descriptor))
