"""Run cells for a person or a CI job: live progress, then the history and the closing summary."""

import os
import sys
from dataclasses import replace

from gfxmatrix.frontends.progress import Progress
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.planning.options import FinishedRun, RunOptions
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.reporting.terminal import print_summary
from gfxmatrix.results.history import cell_durations, record_run
from gfxmatrix.scheduling.engine import run_matrix


def run_and_report(matrix: Matrix, options: RunOptions) -> int:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    options = replace(options, durations=options.durations or cell_durations(matrix.root))
    with Progress(animate=not PytestArguments.parse(options.pytest_args, matrix.root).debugging) as progress:
        run = run_matrix(matrix, options, progress)
    return close_run(matrix, run)


def close_run(matrix: Matrix, run: FinishedRun) -> int:
    if not run.results:
        print(f"No cell failed in {run.reports}, so nothing ran.")
        return run.exit_code
    print_summary(run.results, run.reports, novelties=record_run(matrix.root, run.results))
    if os.environ.get("GITHUB_ACTIONS"):
        from gfxmatrix.reporting.github import publish

        publish(run.results, run.reports, matrix.root)
    if run.warning:
        print(f"warning: {run.warning}", file=sys.stderr)
    if run.refusal:
        print(f"error: {run.refusal}", file=sys.stderr)
    return run.exit_code
