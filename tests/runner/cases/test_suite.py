"""A case file through a real run: every case ends as a test with an outcome."""

import json
import os
import subprocess
import sys

import pytest

MATRIX = """
[matrix]
toolchains = ["rocm6.5"]
archs = ["gfx90a", "gfx1100"]
dtypes = ["fp32", "int8"]
[run]
without_gpu = "emulate"
tier = "quick"
[tiers.quick]
[tiers.nightly]
includes = ["quick"]
[suites.cases]
pytest = ["test_cases.py"]
"""

MODULE = """
from gfxmatrix.cases.suite import CaseSuite

cases = CaseSuite("my cases.yaml")

@cases.driver("spmv", "spmv_extra", memory=lambda case: (0, 2**70 * (case["M"] == 12)))
def spmv(case, request):
    assert case["M"] != 2
    if matrix := cases.matrix(case):
        assert matrix.load().shape == (3, 4)
    if case["N"] == 0:
        assert request.node.get_closest_marker("gfx_resources").kwargs == {"device_memory": "2048MiB"}

test_case = cases.tests()
"""

CASES = """
Tests:
  - {M: 1, N: 0, req_memory: 2, typo: 1}
  - {M: 2}
  - {M: 3, function: spmv_extra, a_type: i8_r}
  - {M: 4, x_type: i8_r}
  - {M: 5, category: nightly}
  - {M: 6, category: known_bug}
  - {M: 7, function: spmm}
  - {M: 8, hardware: gfx90, skip_hardware: gfx90a}
  - {M: 9, skip_hardware: "gfx942, gfx9"}
  - {M: 12}
  - {filename: [real, listed, unlisted]}
"""


@pytest.fixture
def run(tmp_path, case_file):
    case_file(CASES)
    (tmp_path / "test_matrix.toml").write_text(MATRIX)
    (tmp_path / "test_cases.py").write_text(MODULE)
    (tmp_path / "real.mtx").write_text("%%MatrixMarket matrix coordinate real general\n3 4 1\n1 1 1\n")
    (tmp_path / "shapes.csv").write_text("name,rows,cols,nonzeros\nlisted,3,4,5\nreal,9,9,9\n")

    def run(cell, *options, **variables):
        command = [sys.executable, "-m", "gfxmatrix", "run", cell, "--reports", "out", *options]
        subprocess.run(command, cwd=tmp_path, env=os.environ | variables, timeout=120)
        return json.loads((tmp_path / "out" / cell / "result.json").read_text())

    return run


def by_label(result):
    """An id is category-function-label-digest."""
    return {test["id"].split("[")[1].split("-")[2]: test for test in result["tests"]}


def outcomes(result):
    return {label: test["outcome"] for label, test in by_label(result).items()}


def test_every_case_of_the_cell_runs_or_says_why_not(run):
    result = run("rocm65-gfx90a-fp32")
    reasons = {
        "M6": "category is known_bug",
        "M7": "no driver is registered for the function spmm",
        "M9": "skip_hardware lists gfx90a",
        "M12": "memory",
        "listed": "listed.mtx is not in",
        "unlisted": "unlisted.mtx is not in",
    }
    ran = {"N0": "passed", "M2": "failed", "M8": "passed", "real": "passed"}
    assert outcomes(result) == ran | dict.fromkeys(reasons, "skipped")
    for label, reason in reasons.items():
        assert reason in by_label(result)[label]["message"]


def test_the_input_precision_picks_the_cell(run):
    assert outcomes(run("rocm65-gfx90a-int8")) == {"M3": "passed", "M4": "passed"}


def test_a_higher_tier_on_other_hardware(run):
    found = outcomes(run("rocm65-gfx1100-fp32", "--tier", "nightly"))
    assert [found[label] for label in ("N0", "M5", "M8", "M9")] == ["passed", "passed", "skipped", "passed"]


def test_stand_ins_and_any_hardware(run):
    found = outcomes(run("rocm65-gfx1100-fp32", GFXMATRIX_STAND_INS="1", GFXMATRIX_ANY_HARDWARE="1"))
    assert [found[label] for label in ("M8", "real", "synthetic_listed")] == ["passed"] * 3
    assert found["unlisted"] == "skipped"


def test_a_bad_file_fails_collection_with_its_place(run, case_file):
    case_file("Tests: [{alg: none}]")
    result = run("rocm65-gfx90a-fp32")
    assert result["status"] == "failed"
    assert "my cases.yaml:2: alg: 'none' is not a member" in json.dumps(result)
