"""Cells that run at the same time, and the files and ports that their suite takes for its own."""

import json
from xml.etree import ElementTree

LIBRARY = """
    def f(dtype):
        if dtype == "float16":
            return 1
        return 2
"""
MEETING = """
    import os, pathlib, socket, tempfile, time, pytest, lib

    def meet(place):
        pathlib.Path(f"{place}-{os.environ['GFXMATRIX_DTYPE']}").touch()
        while len(list(pathlib.Path().glob(f"{place}-*"))) < 2:
            time.sleep(0.01)

    def test_files(tmp_path):
        files = [tmp_path / "own", pathlib.Path(tempfile.gettempdir(), "own")]
        for file in files: file.touch(exist_ok=False)
        meet("files")
        assert all(file.exists() for file in files)

    def test_port():
        with socket.socket(socket.AF_UNIX) as own:
            try:
                own.bind("./port")  # fails as a port does, and takes none from this machine
            finally:
                meet("port")

    def test_f(record_testsuite_property):
        record_testsuite_property("owner", "us")
        assert lib.f({"fp16": "float16", "fp32": "float32"}[os.environ["GFXMATRIX_DTYPE"]])
"""


def cases(file):
    root = ElementTree.parse(file).getroot()
    found = {
        f"{case.get('classname')}::{case.get('name')}": [
            each.tag for each in case if each.tag != "system-out"
        ]
        for case in root.iter("testcase")
    }
    assert sum(int(suite.get("tests")) for suite in root) == len(found)
    return found


def test_files_are_kept_apart_and_gathered_and_a_port_is_not_blamed_on_a_dtype(project):
    project.matrix("timeout = 100", dtypes=["fp16", "fp32"])
    project.write("lib.py", LIBRARY)
    project.write("tests/test_a.py", MEETING)
    project.load_plugins("pytest_cov")
    asked = "--cov=lib --cov-fail-under=100 --cov-report=json:c.json --junitxml=out/j.xml --basetemp=base"

    run = project.run("--jobs=2", "--", *asked.split())

    outcomes = [run.outcomes(cell) for cell in run.cells()]
    assert sorted(each.pop("test_port") for each in outcomes) == ["failed", "passed"]
    assert outcomes == [{"test_files": "passed", "test_f": "passed"}] * 2
    assert [run.problems(cell) for cell in run.cells()] == [[], []]
    assert ("test_port: a port was in use" in run.output, " only" in run.output) == (True, False)
    assert "may have collided with host-cpu-fp" in run.output
    assert json.loads((project.root / "c.json").read_text())["totals"]["percent_covered"] == 100
    assert [file.name for file in project.root.glob(".coverage*")] == [".coverage"]
    found = cases(project.root / "out/j.xml")
    names = ("test_files", "test_port", "test_f")
    assert list(found) == [f"{cell}.tests.test_a::{name}" for cell in run.cells() for name in names]
    assert list(filter(None, found.values())) == [["failure"]]
    assert (project.root / "out/j.xml").read_text().count('name="owner"') == 2


def test_too_little_coverage_fails_the_stored_result_and_a_crash_is_in_pytests_junit(project):
    project.matrix()
    project.write("lib.py", LIBRARY)
    project.write(".coveragerc", "[report]\nfail_under = 90")
    project.write("pytest.ini", "[pytest]\naddopts = --cov=lib --junitxml=j.xml --junit-prefix=ci")
    project.write(
        "tests/test_a.py",
        """
        import os, lib
        def test_before(): pass
        class TestIt:
            def test_crash(self): os._exit(1)
        def test_after(): lib.f("float16")
        """,
    )
    project.load_plugins("pytest_cov")

    run = project.run()

    (problem,) = run.result()["problems"]
    assert problem["message"] == "the run's coverage is 75.00%, and 90% is required"
    assert cases(project.root / "j.xml") == {
        "ci.tests.test_a::test_before": [],
        "ci.tests.test_a.TestIt::test_crash": ["error"],
        "ci.tests.test_a::test_after": [],
        "ci.host-cpu-fp32.gfxmatrix::pytest: unit": ["error"],
    }


def test_a_suite_can_be_left_to_one_cell_at_a_time(project):
    project.matrix(rest="one_cell_at_a_time = true", dtypes=["fp16", "fp32"])
    test = "import os, time\ndef test_a(): os.mkdir('held'); time.sleep(1); os.rmdir('held')"
    project.write("tests/test_a.py", test)
    run = project.run("--jobs=2")
    assert (run.code, len(run.cells())) == (0, 2)
