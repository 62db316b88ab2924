"""Suites that know nothing of gfxmatrix, whole and split by dtype."""

import importlib.util
import json
import subprocess
import sys

import pytest

from projects import Project
from real_toolchains import outcomes, run_cells, write_files, write_matrix

RECORDER = """
import json
outcomes = {}
def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        expected = {"skipped": "xfailed", "passed": "xpassed"} if hasattr(report, "wasxfail") else {}
        outcomes[report.nodeid] = expected.get(report.outcome, report.outcome)
def pytest_sessionfinish():
    json.dump(outcomes, open("direct.json", "w"))
"""
PARAMETRIZED = """
import numpy as np, pytest
@pytest.mark.parametrize("dtype", [np.float16, "bfloat16", np.dtype("float32"), np.float64, "uint8"], ids=str)
def test_sum(dtype): pass
def test_no_dtype(): pass
"""
DEVICE_TYPE_TESTS = """
import unittest, pytest, torch
from torch.testing._internal.common_device_type import dtypes, instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, parametrize

class TestOps(TestCase):
    @dtypes(torch.float16, torch.bfloat16, torch.float32, torch.complex64)
    def test_small_sum(self, device, dtype):
        self.assertNotEqual((torch.ones((), dtype=dtype) + 2**-9).item(), 1)

    @dtypes((torch.float16, torch.int32), (torch.float32, torch.int64))
    def test_pair(self, device, dtypes):
        raise unittest.SkipTest("not on this device")

    @parametrize("index", [torch.int32])
    @dtypes(torch.bfloat16)
    def test_select(self, device, dtype, index):
        pass

    @unittest.expectedFailure
    def test_no_dtype(self, device):
        self.fail()

instantiate_device_type_tests(TestOps, globals())

@pytest.mark.parametrize("kind", [torch.half, torch.bfloat16], ids=["half", "brain"])
def test_parameter(kind):
    pass
"""
DTYPES = ["fp32", "fp16", "bf16"]


def direct(folder, *arguments):
    write_files(folder, {"recorder.py": RECORDER})
    argv = [sys.executable, "-m", "pytest", "-p", "recorder", f"--rootdir={folder}", *arguments]
    subprocess.run(argv, cwd=folder, env=Project(folder).env, capture_output=True)
    return json.loads((folder / "direct.json").read_text())


def split(folder, suite, settings="", files=None):
    write_matrix(
        folder, f"[suites.unit]\n{suite}\nsplit_by_dtype = true\n{settings}", dtypes=DTYPES, files=files
    )
    done, results = run_cells(folder)
    return done, {dtype: results[f"host-cpu-{dtype}"] for dtype in DTYPES}


def names(result):
    return sorted(name.rpartition("::")[2] for name in outcomes(result))


def uncovered(results):
    (message,) = {each["message"] for result in results.values() for each in result["problems"]}
    return message.replace(" of its tests have a dtype that no cell has", "").partition(". Until")[0]


def test_scipys_graph_tests_end_as_when_run_directly(tmp_path):
    write_matrix(tmp_path, '[suites.unit]\npytest = ["--pyargs", "scipy.sparse.csgraph"]')
    expected = direct(tmp_path, "--pyargs", "scipy.sparse.csgraph")
    _, results = run_cells(tmp_path)
    assert len(expected) > 300
    assert outcomes(results["host-cpu-fp32"]) == expected


def test_split_by_pytests_parameters(tmp_path):
    done, results = split(tmp_path, 'pytest = ["."]', files={"test_a.py": PARAMETRIZED})
    assert {dtype: names(result) for dtype, result in results.items()} == {
        "fp32": [
            "test_no_dtype",
            "test_sum[<class 'numpy.float64'>]",
            "test_sum[float32]",
            "test_sum[uint8]",
        ],
        "fp16": ["test_sum[<class 'numpy.float16'>]"],
        "bf16": ["test_sum[bfloat16]"],
    }
    assert done.returncode == 0
    assert uncovered(results) == "2: fp64 (1), uint8 (1)"
    assert done.stdout.count("2 of its tests have a dtype that no cell has") == 1


def test_the_other_cell_takes_the_dtypes_that_no_cell_has(tmp_path):
    tests = f"{PARAMETRIZED}\ndef test_of_the_cell(gfx_dtype):\n    assert gfx_dtype.numpy.itemsize\n"
    suite = '[suites.unit]\npytest = ["."]\nsplit_by_dtype = true'
    write_matrix(tmp_path, suite, dtypes=["fp32", "other"], files={"test_a.py": tests})
    done, results = run_cells(tmp_path)
    assert names(results["host-cpu-fp32"]) == ["test_no_dtype", "test_of_the_cell", "test_sum[float32]"]
    assert len(taken := names(results["host-cpu-other"])) == 4
    assert "test_sum[bfloat16]" in taken
    assert (done.returncode, [each["problems"] for each in results.values()]) == (0, [[], []])


def test_tests_with_no_dtype_move_on_when_the_first_cell_skips_the_suite(tmp_path):
    rule = '[[rules]]\nmatch = { dtype = "fp32" }\naction = "skip"\nreason = "not today"'
    _, results = split(tmp_path, 'pytest = ["."]', rule, files={"test_a.py": PARAMETRIZED})
    assert outcomes(results["fp16"])["test_a.py::test_no_dtype"] == "passed"


def test_split_by_googletests_type_parameter(cases):
    done, results = split(cases.parent, 'gtest = ["cases"]\nargs = ["--gtest_filter=Typed*:Plain.Passes"]')
    assert {dtype: names(result) for dtype, result in results.items()} == {
        "fp32": ["Plain.Passes", "Typed/0.Adds", "Typed/4.Adds", "Typed/5.Adds", "Typed/6.Adds"],
        "fp16": ["Typed/1.Adds", "Typed/3.Adds"],
        "bf16": ["Typed/2.Adds"],
    }
    assert done.returncode == 0
    assert uncovered(results) == "3: fp64 (1), complex64 (1), int16 (1)"


@pytest.mark.skipif(not importlib.util.find_spec("expecttest"), reason="torch's test classes need expecttest")
def test_torchs_device_type_tests_split_end_as_when_run_directly(tmp_path):
    preload = '[run]\npreload = ["torch.testing._internal.common_device_type"]'
    _, results = split(
        tmp_path, 'pytest = ["test_ops.py"]', preload, files={"test_ops.py": DEVICE_TYPE_TESTS}
    )
    assert names(results["bf16"]) == [
        "test_parameter[brain]",
        "test_select_int32_cpu_bfloat16",
        "test_small_sum_cpu_bfloat16",
    ]
    expected = direct(tmp_path, "test_ops.py")
    assert set(expected.values()) == {"passed", "failed", "skipped", "xfailed"}
    assert sorted(pair for result in results.values() for pair in outcomes(result).items()) == sorted(
        expected.items()
    )
    assert uncovered(results) == "1: complex64 (1)"
