import pytest

from gfxmatrix.planning.pytest_arguments import PytestArguments


@pytest.mark.parametrize(
    ("line", "options", "paths", "workers"),
    [
        ("-k tests", "-k tests", "", None),
        ("-x tests", "-x", "tests", None),
        ("--ignore tests/test_a.py tests", "--ignore tests/test_a.py", "tests", None),
        ("--tb=short ./tests/test_a.py::test_x[1]", "--tb=short", "./tests/test_a.py::test_x[1]", None),
        ("--disable-warnings tests -W error gone.py", "--disable-warnings -W error", "tests gone.py", None),
        ("--from-a-conftest tests -x tests", "--from-a-conftest tests -x", "tests", None),
        ("--maxfail -1 -q", "--maxfail -1 -q", "", None),
        ("@ids.txt", "-x", "tests/test_a.py", None),
        ("-n 3 tests", "", "tests", 3),
        ("-n0", "", "", 1),
        ("--numprocesses=auto -q", "-q", "", None),
    ],
)
def test_what_concerns_the_runner_is_taken_out(project, line, options, paths, workers):
    project.write("ids.txt", "-x\r\ntests/test_a.py\r\n")
    parsed = PytestArguments.parse(line.split(), project.root)
    assert (" ".join(parsed.options), " ".join(parsed.paths), parsed.workers) == (options, paths, workers)


MARKED = """
import pytest
pytestmark = pytest.mark.quick
def test_one(): pass
def test_two(): pass
@pytest.mark.multi_gpu
def test_multi(): assert False
@pytest.mark.slow
def test_slow(): assert False
def test_broken(): assert False
"""
OPTIONS = """
def pytest_addoption(parser):
    parser.addoption("--data", required=True)
    parser.addoption("--fast", action="store_true")
"""


def unmet(run):
    return [where for cell in run.cells() for kind, where in run.problems(cell) if kind == "unmet"]


def test_a_conftests_options_are_told_from_the_paths_that_follow_them(project):
    project.matrix(rest='[suites.other]\npytest = ["other"]')
    project.write("conftest.py", OPTIONS)
    project.write("tests/test_a.py", "def test_a(request): assert request.config.option.data == 'other'")
    project.write("tests/test_b.py", "def test_b(): assert False")
    project.write("other/test_c.py", "def test_c(): assert False")
    config = f"--config={project.root / 'test_matrix.toml'}"
    arguments = [config, "run", "-n2", "--", "--data", "other", "--fast", "test_a.py"]

    run = project.finish(project.start(*arguments, cwd=project.root / "tests"))

    assert (run.code, [test["suite"] for test in run.result()["tests"]]) == (0, ["unit"]), run.output
    assert run.outcomes() == {"test_a": "passed"}


@pytest.mark.parametrize(
    ("addopts", "own", "asked", "ran"),
    [
        ("-m 'not multi_gpu and not slow'", '"-k", "not broken"', [], ["test_one", "test_two"]),
        ("", '"-m", "not multi_gpu", "-k", "not broken"', ["-m", "not slow", "-k", "not two"], ["test_one"]),
    ],
)
def test_tier_and_user_narrow_the_suites_own_expressions(project, addopts, own, asked, ran):
    project.matrix(rest=f'args = [{own}]\n[tiers.quick]\nmarkers = "quick"')
    project.write("pytest.ini", f"[pytest]\naddopts = {addopts}")
    project.write("tests/test_a.py", MARKED)
    project.write("tests/test_unmarked.py", "def test_unmarked(): assert False")
    run = project.run("--tier=quick", "--", *asked)
    assert (run.code, list(run.outcomes())) == (0, ran)


def test_only_an_id_that_no_cell_has_is_unmet(project):
    excluded = '[[rules]]\nmatch = { suite = "gpu" }\naction = "exclude"\nreason = "no GPU"'
    project.matrix(
        rest=f'split_by_dtype = true\n[suites.gpu]\npytest = ["gpu"]\n{excluded}', dtypes=("fp16", "fp32")
    )
    project.write(
        "tests/test_a.py",
        "import pytest\n@pytest.mark.parametrize('dtype', ['fp16', 'fp32'])\ndef test_a(dtype): pass",
    )
    project.write("gpu/test_g.py", "def test_g(): pass")
    real = ["tests/test_a.py::test_a[fp16]", "gpu/test_g.py::test_g"]
    typos = ["tests/test_a.py::test_b", "gpu/test_gone.py"]

    run = project.run("--", *real)
    assert (run.code, [run.result(cell)["status"] for cell in run.cells()]) == (0, ["passed", "skipped"])
    run = project.run("--", *real, *typos)
    assert (run.code, unmet(run)) == (1, typos)
    run = project.run("host-cpu-fp32", "--", *real)
    assert (run.code, unmet(run)) == (1, ["host-cpu-fp32"])


def test_a_suite_that_collects_nothing_fails_but_one_that_is_deselected_does_not(project):
    project.matrix(rest='[suites.misnamed]\npytest = ["gpu"]\n[suites.other]\npytest = ["other"]')
    project.write("tests/test_a.py", "def test_a(): pass")
    project.write("gpu/check_g.py", "def test_g(): pass")
    project.write("other/test_b.py", "def test_b(): pass")
    run = project.run("--", "-k", "test_a")
    assert (run.code, run.problems()) == (1, [("no_tests", "misnamed")])
