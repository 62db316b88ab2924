"""Follow submitted tasks to their end, and see that each leaves a result that says how it ended."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.contract.outcomes import ProblemKind, Status
from gfxmatrix.errors import UsageError
from gfxmatrix.frontends.slurm.cluster import Cluster, JobStatus
from gfxmatrix.frontends.slurm.task import REFUSAL
from gfxmatrix.reporting.summary import tally
from gfxmatrix.results.model import CellResult, Problem
from gfxmatrix.results.store import RESULT_FILE, read_cell
from gfxmatrix.results.verdict import judge
from gfxmatrix.scheduling.cell_folder import write_finished
from gfxmatrix.supervision.control import RunControl

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 15.0
_SECONDS_TO_REPORT = 30
_SECONDS_TO_VANISH = 30
_FILE_SERVER_LAG = 60
_LONGEST_SILENCE = 1800
_FORGOTTEN = JobStatus("FORGOTTEN")


@dataclass
class Task:
    id: str
    header: CellResult
    status: JobStatus = JobStatus("SUBMITTED")  # noqa: RUF009 (a tuple)
    ended_at: float | None = None
    result: CellResult | None = None


class Follower:
    def __init__(
        self, cluster: Cluster, reports: Path, logs: Path, control: RunControl, say: Callable[[str], None]
    ) -> None:
        self.tasks: list[Task] = []
        self._cluster = cluster
        self._reports = reports
        self._logs = logs
        self._control = control
        self._say = say
        self._answered = time.monotonic()
        self._waiting: Counter[str] = Counter()

    def follow(self) -> None:
        """Returns when every task has a result, and none is left on the cluster."""
        began = time.monotonic()
        while not self._control.stop.is_set() and not self._poll():
            # The controller serves everybody, so a long run asks it seldom.
            self._control.stop.wait(
                min(max((time.monotonic() - began) / 30, _SHORTEST_PAUSE), _LONGEST_PAUSE)
            )
        if self._unfinished():
            self._say(f"{self._control.reason}; cancelling job {', '.join(self._cluster.jobs)}")
            self._cluster.interrupt()
            if not self._wait(_SECONDS_TO_REPORT):
                self._cluster.cancel()
                if not self._wait(_SECONDS_TO_VANISH):
                    self._say(f"not seen to end; check with: squeue --jobs={','.join(self._cluster.jobs)}")
        for task in self._unfinished():
            self._conclude(task)

    def _unfinished(self) -> list[Task]:
        return [task for task in self.tasks if task.result is None]

    def _wait(self, seconds: float) -> bool:
        give_up = time.monotonic() + seconds
        while not (done := self._poll()) and time.monotonic() < give_up:
            time.sleep(_SHORTEST_PAUSE)
        return done

    def _poll(self) -> bool:
        if (statuses := self._cluster.statuses()) is None:
            self._say("the controller does not answer; still trying")
            if time.monotonic() - self._answered > _LONGEST_SILENCE:
                self._control.interrupt("Slurm stopped answering")
            return False
        self._answered = time.monotonic()
        for task in self._unfinished():
            self._update(task, statuses.get(task.id, _FORGOTTEN))
        waiting = Counter(task.status.detail for task in self._unfinished() if task.status.state == "PENDING")
        del waiting["None"]
        if waiting and set(waiting) != set(self._waiting):
            self._say(f"waiting: {', '.join(f'{count} for {reason}' for reason, count in waiting.items())}")
        self._waiting = waiting
        return not self._unfinished()

    def _update(self, task: Task, status: JobStatus) -> None:
        if status.state == "RUNNING" != task.status.state:
            self._say(f"{task.header.cell} runs on {status.detail} as job {task.id}")
        task.status = status
        if not (status.ended or status == _FORGOTTEN):
            return
        task.ended_at = task.ended_at or time.monotonic()
        # What a node wrote may take a while to show here.
        is_due = status.state == "COMPLETED" and not (self._folder(task) / RESULT_FILE).exists()
        if not is_due or time.monotonic() - task.ended_at > _FILE_SERVER_LAG:
            self._conclude(task)

    def _conclude(self, task: Task) -> None:
        folder = self._folder(task)
        result = read_cell(folder)
        if result.status == Status.INTERRUPTED or task.status.state == "TIMEOUT":
            result = self._explained(task, result)
        write_finished(folder, result)
        task.result = result
        done = len(self.tasks) - len(self._unfinished())
        self._say(f"{result.cell} {result.status}: {tally(result.counts)} [{done}/{len(self.tasks)}]")
        if (refusal := self._logs / REFUSAL).exists():
            self._control.refuse(UsageError(refusal.read_text()))
        failures = sum(test.fails_run for test in result.tests)
        for _ in range(failures + sum(problem.fails_run for problem in result.problems)):
            self._control.count_failure()

    def _explained(self, task: Task, result: CellResult) -> CellResult:
        state, log = task.status.state, self._logs / f"{task.id}.out"
        if self._control.stop.is_set():
            message = f"Slurm job {task.id} was cancelled: {self._control.reason}"
        elif state == "TIMEOUT":
            message = f"Slurm job {task.id} reached its time limit. Raise `minutes` in [slurm]."
        elif log.exists():
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
            message = f"Slurm job {task.id} ended as {state}: {last_words} (in {log})"
        elif state == "CANCELLED":
            message = f"Slurm job {task.id} was cancelled before it started"
        else:
            message = (
                f"Slurm job {task.id} ended as {state} and left no log. Do the nodes share {self._reports}?"
            )
        timed_out = state == "TIMEOUT"
        problem = Problem(
            kind=ProblemKind.CELL_TIMEOUT if timed_out else ProblemKind.INTERRUPTED,
            where=result.cell,
            message=message,
        )
        others = [
            each
            for each in result.problems
            if (each.kind, each.where) != (ProblemKind.INTERRUPTED, result.cell)
        ]
        status = Status.FAILED if timed_out else Status.INTERRUPTED
        return judge(replace(result, status=status, problems=[problem, *others]))

    def _folder(self, task: Task) -> Path:
        return self._reports / task.header.folder_name
