"""What the sanitizer wrote about a pytest process that could not say so itself."""

from gfxmatrix.contract.findings import Reported, Tool, maker_of
from gfxmatrix.supervision.round.worker import Stage, Worker
from gfxmatrix.supervision.sanitizer import SuiteSanitizer

FLOOD_MIB = 16


def is_flooding(worker: Worker) -> bool:
    """compute-sanitizer reports each thread, and a million of them would take minutes."""
    log = worker.finding_log
    is_watched = log and log.tool is not Tool.SIMULATOR and worker.stage is Stage.TESTING
    return bool(log and is_watched and log.untaken > FLOOD_MIB << 20)


def note_last_findings(worker: Worker, sanitizer: SuiteSanitizer) -> None:
    """Once it has ended. If it was ended in a test, they are of one that has failed, or will run again."""
    if not worker.finding_log or worker.doomed or worker.blamed:
        return
    findings, failure = worker.finding_log.take()
    sanitizer.note_stray("", Reported(failure=failure))
    for finding in findings:
        sanitizer.note_stray(maker_of(finding, worker.starts), Reported([finding]))
