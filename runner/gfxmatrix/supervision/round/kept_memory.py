"""Whether the GPU memory that a worker seemed to keep was its own. If so, it came free when the worker ended.

From inside, a process sees only how full the GPU is, and not who fills it.
"""

import time

from gfxmatrix.contract.events import MemoryKept
from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.devices.discovery import gpu_usage
from gfxmatrix.devices.model import Gpu
from gfxmatrix.supervision.round.context import SuiteContext
from gfxmatrix.supervision.round.worker import Worker
from gfxmatrix.wording import gib

_PAUSES = (0, 0.2, 0.6)
"""A driver may free a dead process's memory a little later."""


def blame_kept_memory(worker: Worker, context: SuiteContext) -> None:
    """For a worker that has ended."""
    if not (kept := worker.kept_memory):
        return
    if context.leases and (gpu := worker.gpus[kept.device]) and (used := _still_in_use(gpu, kept)):
        context.leases.others_memory[gpu] = used
        return
    where = f"GPU {kept.device}'s" if context.ledger.gpus.now > 1 else "the GPU's"
    message = f"left {gib(kept.by_test)} of {where} {gib(kept.total)} allocated"
    if kept.by_all > kept.by_test * 1.1:
        message += f" ({gib(kept.by_all)} with the other tests of its process)"
    context.ledger.problem(ProblemKind.LEAK, kept.test, f"{message}, so no more tests ran in that process")


def _still_in_use(gpu: Gpu, kept: MemoryKept) -> int | None:
    """None if the memory came back, or nobody can tell."""
    used = None
    for pause in _PAUSES:
        time.sleep(pause)
        if (usage := gpu_usage(gpu)) and (used := usage[0]) < kept.used - kept.by_all / 2:
            return None
    return used
