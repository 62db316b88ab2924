"""A plain command as one test, such as the build of a library's consumer."""

from collections import deque
from pathlib import Path
from typing import Any

import pytest

from gfxmatrix.build.diagnostics import first_error
from gfxmatrix.contract.description import SuiteDescription
from gfxmatrix.plugin.foreign.invocation import Invocation
from gfxmatrix.plugin.foreign.items import ForeignItem, cell_of_suite
from gfxmatrix.plugin.foreign.program import Excerpt, Program
from gfxmatrix.plugin.outcomes import Crashed


def collectors(session: pytest.Session, suite: SuiteDescription) -> list[pytest.Item]:
    invocation = Invocation((*suite.target, *suite.args), cell_of_suite().root)
    return [CommandItem.from_parent(session, name="command", nodeid="command", invocation=invocation)]


class CommandItem(ForeignItem):
    def __init__(self, *, invocation: Invocation, **node: Any) -> None:
        super().__init__(**node)
        self.invocation = invocation

    def runtest(self) -> None:
        said = Excerpt()
        with Program(self.invocation) as program:
            lines = said.noting(program.echoed_lines())
            error = first_error(lines)
            deque(lines, maxlen=0)
        # In a long build, the cause is in neither the first lines nor the last.
        cause = f": {': '.join(filter(None, (error.where, error.message)))}" if error else ""
        message = f"{Path(self.invocation.argv[0]).name} {program.ending}{cause}\n{said}"
        if program.process.returncode < 0:
            raise Crashed(message)
        if program.process.returncode:
            pytest.fail(message, pytrace=False)
