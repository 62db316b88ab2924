"""This repository's test_matrix.toml and case file say what the docs say they do."""

from collections import Counter
from pathlib import Path

import pytest

from gfxmatrix.cases.expand import CaseFile
from gfxmatrix.cases.matrices import MatrixFolder
from gfxmatrix.matrix.archs import Fp8
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.matrix.rules import deciding_rule

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def matrix():
    return load_matrix(ROOT / "test_matrix.toml")


def archs(cells):
    return {cell.arch.name for cell in cells}


def test_an_arch_exists_from_the_release_that_supports_it(matrix):
    oldest = {"gfx908", "gfx90a", "gfx1030"}
    middle = oldest | {"gfx942", "gfx1100", "gfx1101", "gfx1201"}
    newest = middle | {"gfx950"}
    expected = {"rocm5.7": oldest, "rocm6.4": middle, "rocm6.5": middle, "rocm7.0": newest, "rocm7.2": newest}
    expected |= {"cuda13.0": {"sm_90"}, "host": {"cpu"}}
    found = {name: archs(cell for cell in matrix.cells if cell.toolchain.name == name) for name in expected}
    assert found == expected


def test_each_family_of_fp8_is_on_the_archs_that_have_it(matrix):
    cells = [cell for cell in matrix.cells if cell.dtype.name.startswith("float8")]
    assert archs(cells) == archs(cell for cell in matrix.cells if cell.arch.fp8)
    assert all(cell.dtype.name.endswith("fnuz") == (cell.arch.fp8 is Fp8.FNUZ) for cell in cells)


def test_tf32_cells(matrix):
    cells = [cell for cell in matrix.cells if cell.dtype.name == "tf32"]
    assert archs(cells) == {"gfx942", "gfx950", "sm_90"}
    assert [cell for cell in matrix.cells if "HIPBLASLT_ALLOW_TF32" in matrix.variables(cell)] == cells


@pytest.mark.parametrize(
    ("test", "gated"),
    [
        (
            "test_spmm.py::test_widths[1-none]",
            {"rocm57-fp16", "rocm64-fp16", "rocm57-bf16", "rocm64-bf16", "rocm65-bf16", "rocm57-complex128"},
        ),
        ("test_torch_sparse.py::test_empty_all_sparse_addmm[csr-9x0x10]", set()),
    ],
    ids=["product", "empty"],
)
def test_sparse_dtype_gates(matrix, test, gated):
    facts = {"suite": "sparse", "test": f"tests/sparse/{test}", "torch_device": "gpu"}
    assert {cell.group for cell in matrix.cells if deciding_rule(matrix.rules, cell.facts | facts)} == gated


def test_each_tier_runs_the_tests_of_those_below_it(matrix):
    names = ["quick", "pre_checkin", "nightly", "stress"]
    assert [matrix.tiers[name].covers for name in names] == [set(names[: i + 1]) for i in range(len(names))]


def test_the_cells_of_each_tier(matrix):
    quick, pre_checkin, nightly, stress = (
        set(filter(tier.has_cell, matrix.cells)) for tier in matrix.tiers.values()
    )
    assert {cell.arch.wavefront for cell in quick if cell.toolchain.kind == "rocm"} == {32, 64}
    assert quick < pre_checkin < nightly == set(matrix.cells)
    assert archs(stress) == {"gfx90a", "gfx942", "gfx950", "sm_90"}


def test_the_case_file_has_the_documented_counts_and_no_warning():
    cases = CaseFile(ROOT / "tests/sparse/cases/spmm.yaml")
    manual = (ROOT / "docs/reference/case-files.md").read_text()
    counts = Counter(case.category for case in cases)
    assert "\n".join(f"{name:<12}{count:>9}" for name, count in counts.items()) in manual
    assert cases.warnings == []


def test_every_matrix_of_the_case_file_can_be_had():
    folder = MatrixFolder(ROOT / "tests/sparse/cases/matrices")
    cases = CaseFile(ROOT / "tests/sparse/cases/spmm.yaml", matrices=folder.path)
    names = {case["filename"] for case in cases} - {"*"}
    assert {name for name in names if folder.find(name) or folder.stand_in(name)} == names != set()
