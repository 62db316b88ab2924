"""What foreign items have in common."""

from functools import cached_property
from pathlib import Path

import pytest

from gfxmatrix.contract.description import SuiteDescription
from gfxmatrix.plugin.cell import RunningCell, current_cell, description


def cell_of_suite() -> RunningCell:
    cell = current_cell()
    assert cell  # Only a cell's description names a foreign suite.
    return cell


def running_suite() -> SuiteDescription:
    described = description()
    assert described and described.suite
    return described.suite


class ForeignItem(pytest.Item):
    @cached_property
    def dtype_names(self) -> tuple[str, ...]:
        """For split_by_dtype."""
        return ()

    def take_pass(self) -> bool:
        """Whether it has run and passed already. Then it is neither set up nor called."""
        return False

    def reportinfo(self) -> tuple[Path | str, int | None, str]:
        return self.path, 0, self.name
