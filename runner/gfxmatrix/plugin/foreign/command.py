"""A plain command as one test, such as the build of a library's consumer."""

from typing import Any

import pytest

from gfxmatrix.plugin.foreign.items import ForeignItem
from gfxmatrix.plugin.foreign.program import Excerpt, Invocation, Program
from gfxmatrix.plugin.outcomes import Crashed


class CommandItem(ForeignItem):
    def __init__(self, *, invocation: Invocation, **node: Any) -> None:
        super().__init__(**node)
        self.invocation = invocation

    def runtest(self) -> None:
        said = Excerpt()
        with Program(self.invocation) as program:
            for line in program.echoed_lines():
                said.add(line)
        message = f"{self.invocation.argv[0]} {program.ending}\n{said}"
        if program.process.returncode < 0:
            raise Crashed(message)
        if program.process.returncode:
            pytest.fail(message, pytrace=False)
