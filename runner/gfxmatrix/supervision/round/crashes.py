"""What the death of a test's process means where a kernel's fault may be behind it."""

import re
import signal

from gfxmatrix.contract.decisions import Action, Decision
from gfxmatrix.contract.events import Summary
from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.supervision.round.worker import Worker

# What AMD's runtime prints before it aborts the process, as it does at any fault before ROCm 7.0.
_GPU_FAULT = re.compile(r"Memory access fault by GPU.*|(?<=borting with error : )HSA_STATUS_ERROR.*")
# The others come from outside, as the OOM killer's does, and show nothing about the test.
_OWN_SIGNALS = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)


def with_gpu_fault(cause: str, output: str) -> str:
    said = _GPU_FAULT.findall(output)
    return f"{cause} after a kernel's fault: {said[-1].strip()[:300]}" if said else cause


def as_expected(summary: Summary, decision: Decision | None, worker: Worker) -> Summary:
    """One wrong kernel is an exception on one runtime and a crash on another. An xfail rule covers both."""
    code = worker.child.returncode or 0
    gave_up = code > 0 and not (worker.abandoned or worker.finished)  # As a HIP_CHECK macro does.
    is_covered = decision and decision.action is Action.XFAIL and (gave_up or -code in _OWN_SIGNALS)
    if decision and is_covered and summary.outcome in (Outcome.CRASHED, Outcome.FAILED):
        return summary._replace(outcome=Outcome.XFAILED, message=f"{decision.reason} ({summary.message})")
    return summary
