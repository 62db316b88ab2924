"""What a hung process was doing, and why a dead one died."""

import os
import re
import shutil
import signal
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from gfxmatrix.contract.variables import STACKS_SIGNAL
from gfxmatrix.devices.discovery import gpu_state
from gfxmatrix.processes import tree
from gfxmatrix.processes.commands import run_command
from gfxmatrix.processes.output import safe_text
from gfxmatrix.results.model import Evidence
from gfxmatrix.supervision.round.simulated import waves_of
from gfxmatrix.supervision.round.worker import Worker


def examine_hung(worker: Worker) -> Evidence:
    """Takes a few seconds at most, so it runs beside the supervisor's loop."""
    with ThreadPoolExecutor(1) as beside:
        gpu = beside.submit(gpu_state, worker.gpu) if worker.gpu else None
        last_kernel, waves = worker.last_kernel(), waves_of(worker)
        children = _children(worker)
        stacks = _py_spy(worker) or _faulthandler(worker)
        return Evidence(
            stacks=safe_text(stacks + children),
            last_kernel=last_kernel,
            waves=waves,
            gpu=gpu.result() if gpu else "",
        )


def examine_dead(worker: Worker) -> Evidence | None:
    evidence = Evidence(
        stacks=worker.dumped_stacks().partition("\nExtension modules:")[0], last_kernel=worker.last_kernel()
    )
    return evidence if evidence.stacks or evidence.last_kernel else None


def cause_of_death(worker: Worker) -> str:
    code = worker.child.returncode or 0
    if worker.abandoned:
        return f"ended pytest with {worker.abandoned}"
    if code >= 0:
        return f"the process exited with status {code}"
    if code == -signal.SIGKILL:
        out_of_memory = oom_kills() > worker.oom_kills_at_start
        return "killed by SIGKILL" + (": out of memory" if out_of_memory else ", as the OOM killer does it")
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    return f"killed by {name} ({signal.strsignal(-code)})"


def oom_kills() -> int:
    with suppress(OSError):
        if found := re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE):
            return int(found[1])
    return 0


def _py_spy(worker: Worker) -> str:
    """Empty where ptrace is denied."""
    program = shutil.which(
        "py-spy", path=os.pathsep.join((sysconfig.get_path("scripts"), *os.get_exec_path()))
    )
    if not (program and worker.child.pid):
        return ""
    # Large libraries take seconds to symbolise, which a long limit can afford.
    patience = min(max(worker.limit / 10, 1.5), 15)
    finished = run_command(
        [program, "dump", "--native", "--full-filenames", "--pid", str(worker.child.pid)], timeout=patience
    )
    return finished.output[finished.output.find("\nThread ") + 1 :] if finished.ok else ""


def _faulthandler(worker: Worker) -> str:
    if worker.stacks_file is None:
        return ""
    worker.child.send_signal(STACKS_SIGNAL)
    worker.child.send_signal(signal.SIGCONT)
    stacks, give_up = "", time.monotonic() + 0.5
    while time.monotonic() < give_up:
        time.sleep(0.03)
        earlier, stacks = stacks, worker.dumped_stacks()
        if stacks and stacks == earlier:
            break
    return stacks


def _children(worker: Worker) -> str:
    found = tree.descendants(worker.child.pid) if worker.child.pid else []
    lines = [f"    {each.pid}: {command}\n" for each in found if (command := tree.command_line(each.pid))]
    return "Child processes:\n" + "".join(lines) if lines else ""
