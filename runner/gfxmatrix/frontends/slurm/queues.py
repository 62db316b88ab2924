"""From [slurm] to what each cell asks of the cluster."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gfxmatrix.backends.table import runs_without_gpu
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.matrix.ci_settings import QueueSettings, queue_placements
from gfxmatrix.matrix.gpu_needs import gpus_needed
from gfxmatrix.matrix.model import Cell, Matrix


class Queue(NamedTuple):
    options: tuple[str, ...]
    """For sbatch."""
    has_gpu: bool


def group_by_queue(
    matrix: Matrix,
    cells: Iterable[Cell],
    *,
    needs_gpu: bool | None,
    sanitize: bool = False,
    tier: str | None = None,
) -> dict[Queue, list[Cell]]:
    """`needs_gpu` is None where the matrix decides."""
    placements = queue_placements(matrix.settings.slurm, matrix.cell_choices)
    queues = defaultdict(list)
    for cell in cells:
        settings = placements.settings(QueueSettings(), cell.facts)
        gres = settings.gres
        # Only the simulator sanitizes ROCm's code, and only a GPU CUDA's.
        is_needed = cell.arch.kind is Vendor.CUDA if sanitize and needs_gpu is None else needs_gpu
        if cell.arch.kind == Vendor.HOST or is_needed is False:
            gres = ""
        elif gres is None:
            gres = (
                f"gpu:{gpus_needed(matrix, cell, matrix.tier(tier))}"
                if is_needed or not runs_without_gpu(matrix, cell)
                else ""
            )
        named = {
            "partition": settings.partition,
            "gres": gres,
            "constraint": settings.constraint,
            "account": settings.account,
            "cpus-per-task": settings.cpus,
            "mem": settings.memory,
            "time": settings.minutes,
        }
        options = (
            *(f"--{name}={value}" for name, value in named.items() if value),
            *(settings.options or ()),
        )
        queues[Queue(options, has_gpu=bool(gres))].append(cell)
    return queues
