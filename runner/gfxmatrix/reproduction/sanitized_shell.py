"""A sanitizer's findings in `gfxmatrix shell`, where no supervisor ties them to tests."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gfxmatrix.backends.device import sanitizer_program
from gfxmatrix.contract.finding_text import describe
from gfxmatrix.contract.findings import Tool, distinct
from gfxmatrix.errors import ExitCode
from gfxmatrix.matrix.acceptances import with_acceptance
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.reproduction.shell import CellEnvironment
from gfxmatrix.results.findings import as_stored
from gfxmatrix.sanitizing import compute_sanitizer
from gfxmatrix.sanitizing.log import FindingLog
from gfxmatrix.simulator.reports import REPORTS_VARIABLE

_POLL_SECONDS = 0.2


class ShellWatch:
    def __init__(self, matrix: Matrix, plain: CellEnvironment, tool: Tool, suite: str | None) -> None:
        self.exit_code = ExitCode.OK
        self._matrix = matrix
        self._facts = {**plain.plan.facts, **({"suite": suite} if suite else {})}
        self._folder = tempfile.TemporaryDirectory(prefix="gfxmatrix-")
        self._log = FindingLog.within(Path(self._folder.name), tool)
        if tool is Tool.SIMULATOR:
            self.environment = replace(
                plain, variables={**plain.variables, REPORTS_VARIABLE: self._folder.name}
            )
        else:
            watcher = compute_sanitizer.command(sanitizer_program(plain.plan.installed), tool, self._log.path)
            self.environment = replace(plain, watcher=tuple(watcher))

    def __enter__(self) -> "ShellWatch":
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def reports_while(self, process: subprocess.Popen[bytes]) -> Iterator[str]:
        """Each finding as it comes, and not again while it keeps coming."""
        recent: set[object] = set()
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            findings, failure = (
                self._log.take() if self._log.untaken or process.returncode is not None else ((), "")
            )
            if failure:
                self.exit_code = ExitCode.UNAVAILABLE
                yield failure
            for finding in (each for each in distinct(findings) if each.occurrence not in recent):
                ruled = with_acceptance(finding, self._matrix.acceptances, self._facts)
                if not ruled.accepted_by:
                    self.exit_code = ExitCode.FAILED
                yield describe(as_stored(ruled, self._matrix.root))
            recent = {each.occurrence for each in findings}
