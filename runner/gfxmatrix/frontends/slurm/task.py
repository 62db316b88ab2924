"""One task of a job array, on its node: `python -m gfxmatrix.frontends.slurm.task ORDERS`."""

import os
import pickle
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gfxmatrix.errors import ExitCode, GfxmatrixError, UsageError
from gfxmatrix.frontends.progress import Progress
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.reporting.terminal import print_summary
from gfxmatrix.scheduling.engine import run_matrix

REFUSAL = "refused.txt"
"""Beside the orders: a mistake that every other task would meet too."""


def write_orders(stem: Path, matrix: Matrix, options: RunOptions, cells: Sequence[Cell]) -> Path:
    """Returns the batch script. Pickled options reach the nodes whole, their choice of tests included."""
    orders, script = stem.with_suffix(".orders"), stem.with_suffix(".sbatch")
    orders.write_bytes(pickle.dumps((matrix.path, options, [cell.name for cell in cells])))
    program = [sys.executable, "-m", "gfxmatrix.frontends.slurm.task", str(orders)]
    script.write_bytes(os.fsencode(f"#!/bin/sh\nexec {shlex.join(program)}\n"))
    return script


def _run(orders: Path) -> int:
    config, options, cells = pickle.loads(orders.read_bytes())
    # Not every cluster confines a job to its CPUs.
    jobs = options.jobs or int(os.environ["SLURM_CPUS_ON_NODE"])
    options = replace(options, names=[cells[int(os.environ["SLURM_ARRAY_TASK_ID"])]], jobs=jobs)
    try:
        with Progress(animate=False) as progress:
            run = run_matrix(load_matrix(config), options, progress)
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED
    except GfxmatrixError as error:
        print(f"error: {error}")
        if isinstance(error, UsageError):
            orders.with_name(REFUSAL).write_text(str(error), errors="backslashreplace")
        return error.exit_code
    print_summary(run.results, run.reports)
    return run.exit_code


if __name__ == "__main__":
    sys.exit(_run(Path(sys.argv[1])))
