"""The stacks of a live process and of its children: a rank is often stuck where its parent only waits."""

import os
import shutil
import signal
import sysconfig
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from gfxmatrix.contract.variables import CHILD_HEADING, STACKS_SIGNAL
from gfxmatrix.processes import tree
from gfxmatrix.processes.commands import run_command
from gfxmatrix.processes.output import safe_text
from gfxmatrix.supervision.round.worker import Worker

_MOST_CHILDREN_EXAMINED = 64
_MOST_AT_ONCE = 16
_UNEXAMINED = f"(no stacks: only the first {_MOST_CHILDREN_EXAMINED} children are examined)"
_OUT_OF_REACH = "(no stacks: py-spy could not read it, as where ptrace is denied)"


def stacks_of(worker: Worker) -> str:
    pid = worker.child.pid
    # Its keeper has adopted those whose own parent has ended.
    keeper = tree.parent_of(pid) if pid else None
    found = [each for each in tree.descendants(keeper) if each.pid != pid] if keeper and keeper > 1 else []
    children = [(each.pid, command) for each in found if (command := tree.command_line(each.pid))]
    with_python = [child for child, _ in children if _has_python(child)]
    examined = with_python[:_MOST_CHILDREN_EXAMINED]
    # Large libraries take seconds to symbolise, which a long limit can afford.
    spy = partial(_py_spy, patience=min(max(worker.limit / 10, 1.5), 15))
    with ThreadPoolExecutor(_MOST_AT_ONCE + 1) as spies:
        first = spies.map(spy, (pid, *examined[:_MOST_AT_ONCE]))
        later = spies.map(partial(spy, native=False), examined[_MOST_AT_ONCE:])
        own, *others = *first, *later
    parts = [safe_text(own or _faulthandler(worker, worker.child.send_signal))]
    by_child = dict(zip(examined, others, strict=True))
    for child, command in children:
        stacks = by_child.get(child, _UNEXAMINED if child in with_python else "")
        if child in by_child and not stacks:
            # A fork, or what multiprocessing spawns, writes to the same file. The signal would end any other.
            dumps = tree.catches(child, STACKS_SIGNAL)
            stacks = _faulthandler(worker, partial(_signal, child)) if dumps else spy(child, native=False)
            stacks = stacks or _OUT_OF_REACH
        parts.append(safe_text(f"{CHILD_HEADING}{child}: {' '.join(command.split())}\n{stacks}"))
    return "\n".join(filter(None, parts))


def _has_python(pid: int) -> bool:
    with suppress(OSError), open(f"/proc/{pid}/maps", "rb") as maps:  # noqa: PTH123
        return any(b"python" in line.rpartition(b"/")[2] for line in maps)
    return False


def _py_spy(pid: int | None, *, patience: float, native: bool = True) -> str:
    """Empty where ptrace is denied."""
    program = shutil.which(
        "py-spy", path=os.pathsep.join((sysconfig.get_path("scripts"), *os.get_exec_path()))
    )
    if not (program and pid):
        return ""
    command = [program, "dump", *["--native"] * native, "--full-filenames", "--pid", str(pid)]
    finished = run_command(command, timeout=patience)
    return finished.output[finished.output.find("\nThread ") + 1 :] if finished.ok else ""


def _signal(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        tree.send_signal(pid, number)


def _faulthandler(worker: Worker, send_signal: Callable[[int], None]) -> str:
    if (file := worker.stacks_file) is None:
        return ""
    os.ftruncate(file, os.lseek(file, 0, os.SEEK_SET))  # The writers share this offset.
    send_signal(STACKS_SIGNAL)
    send_signal(signal.SIGCONT)
    stacks, give_up = "", time.monotonic() + 0.5
    while time.monotonic() < give_up:
        time.sleep(0.03)
        earlier, stacks = stacks, worker.dumped_stacks()
        if stacks and stacks == earlier:
            break
    return stacks
