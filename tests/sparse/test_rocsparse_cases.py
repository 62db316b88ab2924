"""rocSPARSE's own test_spmm_batched_csr.yaml, unchanged. ROCSPARSE_CASES says where it is."""

import os
from pathlib import Path

import pytest

from gfxmatrix.testing import CaseSuite
from tests.sparse.case_drivers import spmm_tests

DATA = Path(__file__).parents[3] / "shared" / "data"
FILE = Path(
    os.environ.get("ROCSPARSE_CASES") or DATA / "rocsparse/spmm-batched-2026/test_spmm_batched_csr.yaml"
)

if "ROCSPARSE_CASES" not in os.environ and not FILE.exists():
    pytest.skip("set ROCSPARSE_CASES to rocSPARSE's test_spmm_batched_csr.yaml", allow_module_level=True)

test_case = spmm_tests(CaseSuite(FILE, matrices=DATA / "matrices"))
