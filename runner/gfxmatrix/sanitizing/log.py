"""The file to which a sanitizer reports, read as it grows.

How much has been taken is kept beside it, so that the supervisor can go on where a dead process stopped.
"""

import json
from pathlib import Path

from gfxmatrix.contract import wire
from gfxmatrix.contract.findings import Finding, Reported, Tool, distinct
from gfxmatrix.sanitizing import compute_sanitizer
from gfxmatrix.simulator.reports import FINDINGS_FILE

FINDINGS_VARIABLE = "GFXMATRIX_FINDINGS"


class FindingLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.tool = Tool.SIMULATOR if path.name == FINDINGS_FILE else Tool.parse(path.stem)
        self._tally = path.with_suffix(".taken")

    @classmethod
    def within(cls, folder: Path, tool: Tool) -> "FindingLog":
        return cls(folder / (FINDINGS_FILE if tool is Tool.SIMULATOR else f"{tool}.log"))

    @property
    def untaken(self) -> int:
        """In bytes."""
        return self.path.stat().st_size - self._taken if self.path.exists() else 0

    def take(self) -> Reported:
        """What has come since the last time."""
        is_simulators = self.tool is Tool.SIMULATOR
        if not self.untaken:
            is_alive = is_simulators or self._taken
            return Reported(failure="" if is_alive else f"{compute_sanitizer.PROGRAM} wrote no log")
        with self.path.open("rb") as file:
            start = file.seek(self._taken)
            whole_lines = b"".join(file.read().rpartition(b"\n")[:2])
        self._tally.write_text(str(start + len(whole_lines)))
        text = whole_lines.decode(errors="replace")
        if is_simulators:  # Each leak stays, since each may be another test's.
            return Reported(list(map(simulators_finding, dict.fromkeys(text.split("\n")[:-1]))))
        reports = list(compute_sanitizer.read(text, self.tool))
        failure = next(
            (f"{compute_sanitizer.PROGRAM}: {each}" for each in reports if isinstance(each, str)), ""
        )
        return Reported(distinct(each for each in reports if isinstance(each, Finding)), failure)

    @property
    def _taken(self) -> int:
        return int(self._tally.read_text() or 0) if self._tally.exists() else 0


def simulators_finding(line: str) -> Finding:
    return wire.read(Finding, json.loads(line))
