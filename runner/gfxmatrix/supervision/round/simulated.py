"""What the simulator left behind for a pytest process that could not say so itself."""

from gfxmatrix.contract.events import Summary
from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.simulator.judging import has_launched, judged, take_problems
from gfxmatrix.simulator.reports import Problem, long_kernels_in
from gfxmatrix.supervision.ledger import Ledger
from gfxmatrix.supervision.round.worker import Worker


def as_witnessed(summary: Summary, worker: Worker, ledger: Ledger) -> Summary:
    """For a test that hung or died."""
    if worker.substitute and has_launched(worker.kernel_file):
        summary = summary._replace(ran_on=worker.substitute)
    return judged(summary, report_lacks(worker, ledger))


def report_lacks(worker: Worker, ledger: Ledger) -> list[Problem]:
    """Returns all of the simulator's problems that were still to be taken."""
    problems = take_problems(worker.simulator_reports) if worker.simulator_reports else []
    for problem in problems:
        if problem.is_infrastructure:
            ledger.problem(ProblemKind.UNSIMULATED, ledger.suite, problem.message)
    return problems


def waves_of(worker: Worker) -> str:
    kernels = long_kernels_in(worker.simulator_reports) if worker.simulator_reports else []
    return "\n".join(kernel.describe() for kernel in kernels)


def is_simulators_own(command: str) -> bool:
    """A simulated process has a helper, which outlives it by a moment."""
    return "/gfxsim-decoder" in command
