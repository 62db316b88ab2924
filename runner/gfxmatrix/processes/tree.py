"""A process's descendants, read from /proc."""

import ctypes
import os
import signal
import time
from contextlib import suppress
from typing import NamedTuple

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_KILL_PATIENCE = 5.0
_SYS_TGKILL = {"x86_64": 234, "aarch64": 131}.get(os.uname().machine)  # glibc wraps it only from 2.30


class Descendant(NamedTuple):
    pid: int
    parent: int
    born: int
    """Clock ticks after boot."""


def adopt_orphans() -> None:
    """From now on a descendant stays one, even if its parent exits or it starts its own session."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def descendants(ancestor: int) -> list[Descendant]:
    children: dict[int, list[Descendant]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(IndexError):
            fields = _status(int(name))
            children.setdefault(int(fields[1]), []).append(
                Descendant(int(name), int(fields[1]), int(fields[19]))
            )
    found = children.pop(ancestor, [])
    for each in found:
        found.extend(children.pop(each.pid, []))
    return found


def parent_of(pid: int) -> int | None:
    return int(fields[1]) if (fields := _status(pid)) else None


def command_line(pid: int) -> str:
    """Empty for a process that has already ended."""
    with suppress(OSError), open(f"/proc/{pid}/cmdline", errors="replace") as arguments:
        return arguments.read(300).replace("\0", " ").strip()
    return ""


def catches(pid: int, number: int) -> bool:
    with suppress(OSError), open(f"/proc/{pid}/status", "rb") as status:
        return any(
            int(line.split()[1], 16) >> (number - 1) & 1 for line in status if line.startswith(b"SigCgt:")
        )
    return False


def send_signal(pid: int, number: int) -> None:
    """A stopped process gives a signal to whichever thread wakes first, while its main thread runs on."""
    if _SYS_TGKILL and _status(pid)[:1] == [b"T"]:
        ctypes.CDLL(None).syscall(*map(ctypes.c_long, (_SYS_TGKILL, pid, pid, number)))
    else:
        os.kill(pid, number)


def _status(pid: int) -> list[bytes]:
    """The fields that follow the program's name, the state first; none once the process is gone."""
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
        return stat.read().rpartition(b")")[2].split()
    return []


def reap_children(statuses: dict[int, int]) -> bool:
    """Collect the exit codes of ended children. Returns whether any child is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def kill_descendants(statuses: dict[int, int]) -> None:
    """Bounded, because a process stuck inside a GPU driver cannot be ended at all."""
    give_up = time.monotonic() + _KILL_PATIENCE
    while reap_children(statuses) and time.monotonic() < give_up:
        for each in descendants(os.getpid()):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(each.pid, signal.SIGKILL)
        time.sleep(0.005)
