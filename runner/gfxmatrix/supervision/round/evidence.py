"""What a hung process was doing, and why a dead one died."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from gfxmatrix.devices.discovery import gpu_state
from gfxmatrix.results.model import Evidence
from gfxmatrix.supervision.round.simulated import waves_of
from gfxmatrix.supervision.round.stacks import stacks_of
from gfxmatrix.supervision.round.worker import Worker


def examine_hung(worker: Worker) -> Evidence:
    """Takes a few seconds at most, so it runs beside the supervisor's loop."""
    with ThreadPoolExecutor(1) as beside:
        gpu = beside.submit(gpu_state, worker.gpu) if worker.gpu else None
        last_kernel, waves = worker.last_kernel(), waves_of(worker)
        stacks = stacks_of(worker)
        return Evidence(
            stacks=stacks,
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
