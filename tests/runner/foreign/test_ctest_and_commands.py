import json
from pathlib import Path

import pytest

from real_toolchains import message_of, needs, outcomes, run_cells, write_matrix, write_wheel

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def ctest(cases, tmp_path):
    def run(*ctest_arguments):
        configure = ["cmake", "-S", str(FIXTURES), "-B", "{build_dir}", f"-DCASES={cases}"]
        suite = f'[suites.all]\nctest = "{{build_dir}}"\nargs = {json.dumps(ctest_arguments)}'
        write_matrix(tmp_path, f"[build]\ncommands = [{json.dumps(configure)}]\n{suite}")
        return run_cells(tmp_path, "--workers=2")[1]["host-cpu-fp32"]

    return run


def test_ctests_properties(ctest, tmp_path):
    result = ctest("--label-exclude", "late", "--resource-spec-file", "{build_dir}/gpus.json")
    assert {name.removeprefix("ctest::"): outcome for name, outcome in outcomes(result).items()} == {
        "place": "passed",
        "odd name+(1)": "passed",
        "fails": "failed",
        "crashes": "crashed",
        "will_fail": "passed",
        "skip_code": "skipped",
        "skip_text": "skipped",
        "disabled": "skipped",
        "prepare": "passed",
        "uses_fixture": "passed",
        "tidy": "passed",
        "reads": "passed",
        "writes": "passed",
        "binary::Plain.Fails": "failed",
        "binary::Place.IsWhatCTestSet": "passed",
        "on_a_gpu::Resources.AreWhatCTestWouldGive": "passed",
        "script_on_a_gpu": "passed",
        "no_cases": "passed",
        "Plain.Passes": "passed",
        "Plain.Skips": "skipped",
        "Faults.First": "passed",
        "Faults.Second": "passed",
        "Faults.Last": "passed",
    }
    assert "wrong answer" in message_of(result, "::fails")
    assert message_of(result, "skip_code").endswith("no GPU")
    assert next(tmp_path.rglob("starts")).read_text().split() == ["list", "run"]
    assert result["problems"] == []


def test_ctests_timeout(ctest):
    assert outcomes(ctest("--label-regex", "late")) == {
        "ctest::slow": "timeout",
        "ctest::Faults.Hangs": "timeout",
    }


@needs("ctest")
def test_plain_commands_and_a_folder_that_is_not_ctests(tmp_path):
    consumer = "seq 5000; {compiler} -c consumer.cpp; status=$?; seq 5000; exit $status"
    suites = {
        "passes": ["sh", "-c", 'test "$GFXMATRIX_DTYPE" = {dtype} -a -f consumer.cpp'],
        "consumer": ["sh", "-c", consumer],
        "crashes": ["sh", "-c", "kill -ABRT $$"],
        "hangs": ["sleep", "60"],
        "absent": ["./no-such-program"],
    }
    settings = "".join(f"[suites.{name}]\ncommand = {json.dumps(argv)}\n" for name, argv in suites.items())
    settings += '[suites.folder]\nctest = "."\n[run]\ntimeout = 4'
    write_matrix(tmp_path, settings, files={"consumer.cpp": "\nint x = hipcub_renamed_this;"})
    done, results = run_cells(tmp_path)
    tests = {test["suite"]: test for test in results["host-cpu-fp32"]["tests"]}
    assert {name: test["outcome"] for name, test in tests.items()} == {
        "passes": "passed",
        "consumer": "failed",
        "crashes": "crashed",
        "hangs": "timeout",
        "absent": "failed",
        "folder": "error",
    }
    assert "sh exited with 1: consumer.cpp:2: " in tests["consumer"]["message"].splitlines()[0]
    assert "cannot be started" in tests["absent"]["message"]
    assert "has no CTestTestfile.cmake" in tests["folder"]["message"]
    assert done.returncode == 1


def test_each_cell_imports_the_wheel_that_its_own_build_made(tmp_path):
    for dtype in ("fp16", "fp32"):
        write_wheel(tmp_path / dtype, "product", "1.0", {"product.py": f"DTYPE = {dtype!r}"})
    settings = (
        '[build]\ncommands = [["cp", "-r", "{dtype}", "{build_dir}"]]\ninstall = "{build_dir}/*/*.whl"\n'
    )
    test = "import product\ndef test_own(gfx_dtype):\n    assert product.DTYPE == gfx_dtype.name\n"
    write_matrix(
        tmp_path,
        settings + '[run]\npreload = ["product"]',
        dtypes=["fp16", "fp32"],
        files={"test_it.py": test},
    )
    _, results = run_cells(tmp_path)
    assert [outcomes(result) for result in results.values()] == [{"test_it.py::test_own": "passed"}] * 2
