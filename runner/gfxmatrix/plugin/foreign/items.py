"""What foreign items have in common."""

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
    dtype_name: str | None = None  # For split_by_dtype.

    def reportinfo(self) -> tuple[Path | str, int | None, str]:
        return self.path, 0, self.name
