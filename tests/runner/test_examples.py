"""The examples' matrices load. Those that need Debian's large packages are not run here."""

import subprocess
import sys
from pathlib import Path

import pytest

from gfxmatrix.matrix.load import load_matrix

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "path", sorted(EXAMPLES.glob("*/*.toml")), ids=lambda path: str(path.relative_to(EXAMPLES))
)
def test_each_matrix_loads(path):
    assert load_matrix(path).cells


@pytest.mark.parametrize("name", ["hipcub", "rocprim", "rocsparse"])
def test_a_librarys_example_names_its_packages_and_loses_no_dtype(name):
    matrix = load_matrix(EXAMPLES / name / "test_matrix.toml")
    assert all(matrix.toolchain_settings(cell.toolchain).packages for cell in matrix.cells)
    for tier in map(matrix.tier, ("quick", "nightly")):
        for cell in filter(tier.has_cell, matrix.cells):
            for suite in matrix.suites_of(tier):
                assert "other" in matrix.sibling_dtypes(cell, suite, tier)
    listing = subprocess.check_output([sys.executable, "-m", "nox", "-l"], cwd=EXAMPLES / name, text=True)
    assert "tier-quick" in listing
