"""Slurm's commands: submit job arrays, ask how their tasks stand, and cancel them by id."""

import os
import re
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gfxmatrix.errors import UnavailableError, UsageError
from gfxmatrix.processes.commands import Finished, run_command

_ENDED = frozenset(
    {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE"}
    | {"BOOT_FAIL", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED"}
)
_DEFAULT_ARRAY_SIZE = 1001


class JobStatus(NamedTuple):
    state: str
    detail: str = ""
    """The node, or why the task waits."""

    @property
    def ended(self) -> bool:
        return self.state in _ENDED


class Cluster:
    """Knows only the jobs that it submitted. A task is named `JOB_INDEX`, as Slurm names it."""

    def __init__(self) -> None:
        if not shutil.which("sbatch"):
            raise UnavailableError("--slurm needs sbatch, which is not on PATH. Run it on a login node.")
        self.jobs: list[str] = []
        self._name = f"gfxmatrix-{secrets.token_hex(3)}"

    def largest_array(self) -> int:
        answer = _slurm("scontrol", "show", "config")
        if not answer.ok:
            raise UnavailableError(f"Slurm does not answer: {answer.output.strip()}")
        limits = re.findall(r"(?:^MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", answer.output, re.MULTILINE)
        if not (size := min(map(int, limits), default=_DEFAULT_ARRAY_SIZE)):
            raise UnavailableError("This cluster allows no job arrays: its MaxArraySize is 0.")
        return size

    def submit(self, script: Path, count: int, options: Sequence[str], max_running: int | None) -> list[str]:
        """Slurm's own output for each task goes beside the script."""
        array = f"--array=0-{count - 1}" + (f"%{max_running}" if max_running else "")
        output = f"--output={str(script.parent).replace('%', '%%')}/%A_%a.out"
        # A task that Slurm started again would hide that its node failed under it.
        fixed = ["--parsable", "--no-requeue", f"--job-name={self._name}", array, output]
        answer = _slurm("sbatch", *fixed, *options, str(script))
        if not answer.ok or not (job := re.search(r"^(\d+)(;\S+)?$", answer.output, re.MULTILINE)):
            raise UsageError(
                f"Slurm refused the job ({' '.join(options) or 'no options'}): {answer.output.strip()}\n"
                "Check [slurm] in the matrix file against `sinfo`."
            )
        self.jobs.append(job[1])
        return [f"{job[1]}_{index}" for index in range(count)]

    def statuses(self) -> dict[str, JobStatus] | None:
        """None while the controller does not answer. It forgets a task some minutes after its end."""
        which = ["--all", "--array", "--states=all", f"--user={os.getuid()}", f"--name={self._name}"]
        answer = _slurm("squeue", "--noheader", "--format=%F_%K|%T|%R", *which)
        rows = re.findall(r"^(\d+_\d+)\|(\w+)\|(.*)$", answer.output, re.MULTILINE)
        return (
            {task: JobStatus(state, detail.strip("()")) for task, state, detail in rows}
            if answer.ok
            else None
        )

    def interrupt(self) -> None:
        """Drop the tasks that wait, and let those that run write their results."""
        if self.jobs:
            _slurm("scancel", "--state=PENDING", *self.jobs)
            _slurm("scancel", "--state=RUNNING", "--batch", "--signal=TERM", *self.jobs)

    def cancel(self) -> None:
        if self.jobs:
            _slurm("scancel", *self.jobs)


def _slurm(*argv: str) -> Finished:
    # A user's defaults for these two would hide tasks from us, or spare them.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    return run_command(argv, timeout=120, env=env)
