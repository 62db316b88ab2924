"""Our own case file, in rocSPARSE's format."""

from pathlib import Path

from gfxmatrix.testing import CaseSuite
from tests.sparse.case_drivers import spmm_tests

CASES = Path(__file__).parent / "cases"

test_case = spmm_tests(CaseSuite(CASES / "spmm.yaml", matrices=CASES / "matrices", stand_ins=True))
