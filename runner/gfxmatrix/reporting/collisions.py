"""A port that is taken is the doing of whatever ran beside the test, and not of its cell's axes."""

import re
from collections.abc import Iterable

from gfxmatrix.results.model import CellResult, Problem, TestResult
from gfxmatrix.wording import listed

_PORT_TAKEN = re.compile(r"address already in use|EADDRINUSE", re.IGNORECASE)


def met_a_taken_port(failure: TestResult | Problem) -> bool:
    """Where a rank met it, only the output tells."""
    return bool(_PORT_TAKEN.search(failure.message) or _PORT_TAKEN.search(failure.output))


def collision(failure: TestResult | Problem, own: CellResult, cells: Iterable[CellResult]) -> str:
    """What to make of the taken port, if another cell was running on the same host at the time."""
    began, ended = own.started, own.started + own.duration
    if isinstance(failure, TestResult) and failure.started is not None:
        began += failure.started
        ended = began + failure.duration
    beside = [
        each.folder_name
        for each in cells
        if each is not own and each.provenance.get("host") == own.provenance.get("host")
        if each.duration and each.started <= ended and began <= each.started + each.duration
    ]
    if not beside:
        return ""
    return (
        f"it may have collided with {listed(beside, 3)}, which ran at the same time: "
        f"set one_cell_at_a_time = true in [suites.{failure.suite}]"
    )
