"""Matrices with fp8, with dtypes of their own, and with none."""

import json
import subprocess

QUANTISE = """
    import ml_dtypes, numpy as np, pytest

    @pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fnuz, "MX-FP4", np.float64])
    def test_rounds(dtype, assert_close):
        assert_close([1.05], [1.0])

    @pytest.mark.gfx_dtypes("mxfp4")
    def test_own(dtype, tolerance):
        assert (dtype.name, dtype.numpy.name, tolerance) == ("mxfp4", "float4_e2m1fn", (0.25, 0.25))
"""
OWN = """split_by_dtype = true
[dtypes.mxfp4]
like = "float4_e2m1fn"
rtol = 0.25
names = ["mx-fp4"]
[dtypes.bf16]
rtol = 0.06
[[rules]]
match = { dtype = "fp64" }
action = "xfail"
reason = "5% is too much for it"
"""


def test_each_test_runs_once_under_the_rules_and_tolerance_of_its_own_dtype(project):
    project.matrix(rest=OWN, dtypes=["bf16", "mxfp4"])
    project.write("tests/test_q.py", QUANTISE)
    run = project.run()
    assert run.outcomes("host-cpu-bf16") == {
        "test_rounds[bfloat16]": "passed",
        "test_rounds[float8_e4m3fnuz]": "passed",
        "test_rounds[float64]": "xfailed",
    }
    assert run.outcomes("host-cpu-mxfp4") == {"test_rounds[MX-FP4]": "passed", "test_own": "passed"}
    assert "have a dtype that no cell has: float8_e4m3fnuz (1), fp64 (1)" in run.output
    audit = project.finish(project.start("audit", "--json", "host-cpu-bf16", stderr=subprocess.DEVNULL))
    assert [each["standing"] for each in json.loads(audit.output)["judgements"]] == ["needed"]


def test_an_other_cell_with_nothing_to_take_is_skipped(project):
    project.matrix(rest="split_by_dtype = true", dtypes=["fp32", "other"])
    project.write("tests/test_a.py", "def test_a(): pass")
    run = project.run()
    assert (run.code, [run.result(cell)["status"] for cell in run.cells()]) == (0, ["passed", "skipped"])


def test_without_the_axis_no_name_or_report_has_a_dtype(project):
    matrix = '[matrix]\ntoolchains = ["host"]\narchs = ["cpu"]\n[matrix.axes]\nos = ["a", "b"]\n'
    project.write("test_matrix.toml", f'{matrix}[suites.unit]\npytest = ["."]\nsplit_by_dtype = true')
    project.write("noxfile.py", "from gfxmatrix.nox import register_sessions\nregister_sessions()")
    tests = """
        import numpy as np, pytest
        @pytest.mark.parametrize("dtype", [np.float16, np.float32])
        def test_third(dtype, cell, assert_close):
            assert_close(np.ones(1, dtype) / 3, [1 / 3])
            assert cell.axes["os"] == "a"
    """
    project.write("test_a.py", tests)
    listed = json.loads(project.gfxmatrix("list", "--json").output)
    assert [(each["name"], each["group"], each["dtype"]) for each in listed] == [
        ("host-cpu-a", "host", None),
        ("host-cpu-b", "host", None),
    ]
    jobs = json.loads(project.gfxmatrix("ci", "github", "--matrix").output)["include"]
    assert [job["cells"] for job in jobs] == [["host-cpu-a"], ["host-cpu-b"]]
    run = project.finish(project.start("-s", "host", module="nox"))
    assert [list(run.outcomes(cell).values()) for cell in run.cells()] == [["passed"] * 2, ["failed"] * 2]
    assert "os b only" in run.output
    project.gfxmatrix("report", run.reports, "--html", "page.html")
    page = (project.root / "page.html").read_text()
    assert ("cpu b" in page, '<th class="dtype">b' in page) == (True, False)
