import os
import subprocess
from pathlib import Path

import pytest

from real_toolchains import message_of, outcomes, run_cells, write_matrix

SOURCE = Path(__file__).parent / "fixtures/catch2_cases.cpp"
ENDS = {
    'copy a[i], then "free"': "failed",
    "-twice *": "passed",
    "-twice and fail, under a name that is far too long to fit on one line of a listing": "failed",
    "needs a peer": "skipped",
    "segfaults": "crashed",
    "exits": "crashed",
    "fill - float": "passed",
    "fill - double": "passed",
}
SUITES = """
[suites.direct]
catch2 = ["cases"]
args = ["~[slow]~[.]", "--reporter", "junit", "--rng-seed", "7"]
split_by_dtype = true
[suites.folder]
ctest = "."
split_by_dtype = true
"""
CTEST = """
add_test(whole ./cases fill*)
add_test(discovered ./cases [[needs\\ a\\ peer]])
set_tests_properties(discovered PROPERTIES SKIP_RETURN_CODE 4)
"""


def flags_for(version):
    if version == 2:
        if not Path("/usr/include/catch2/catch.hpp").exists():
            pytest.skip("needs Catch2 2: apt-get install catch2")
        return ["-lCatch2WithMain"]
    if not (prefix := os.environ.get("TEST_CATCH2_PREFIX")):
        pytest.skip("needs Catch2 3: set TEST_CATCH2_PREFIX to where it is installed")
    return [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lCatch2Main", "-lCatch2"]


@pytest.mark.parametrize("version", [2, 3])
def test_each_case_has_its_own_outcome_directly_and_under_ctest(tmp_path, version):
    subprocess.run(["g++", SOURCE, *flags_for(version), "-o", tmp_path / "cases"], check=True)
    write_matrix(tmp_path, SUITES, files={"CTestTestfile.cmake": CTEST})
    result = run_cells(tmp_path)[1]["host-cpu-fp32"]
    assert outcomes(result) == {f"cases::{name}": end for name, end in ENDS.items()} | {
        "ctest::whole::fill - float": "passed",
        "ctest::whole::fill - double": "passed",
        "ctest::discovered": "skipped",
    }
    assert "CHECK( 2 + 2 == 5 )" in message_of(result, '"free"').splitlines()[0]
    assert message_of(result, "peer") == message_of(result, "discovered") == "one device only"
    assert "SIGSEGV" in message_of(result, "segfaults")
    assert ["no cell has: fp64 (1)." in each["message"] for each in result["problems"]] == [True] * 2
