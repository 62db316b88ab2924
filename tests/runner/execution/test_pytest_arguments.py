import pytest

from gfxmatrix.planning.pytest_arguments import PytestArguments


@pytest.mark.parametrize(
    ("line", "options", "paths", "workers"),
    [
        ("-k tests", "-k tests", "", None),
        ("-x tests", "-x", "tests", None),
        ("--ignore tests/test_a.py tests", "--ignore tests/test_a.py", "tests", None),
        ("--tb=short ./tests/test_a.py::test_x[1]", "--tb=short", "tests/test_a.py::test_x[1]", None),
        ("-n 3 tests", "", "tests", 3),
        ("-n0", "", "", 1),
        ("--numprocesses=auto -q", "-q", "", None),
    ],
)
def test_what_concerns_the_runner_is_taken_out(project, monkeypatch, line, options, paths, workers):
    project.write("tests/test_a.py", "")
    monkeypatch.chdir(project.root)
    parsed = PytestArguments.parse(line.split(), project.root)
    assert (" ".join(parsed.options), " ".join(parsed.paths), parsed.workers) == (options, paths, workers)


def test_a_path_may_be_relative_to_the_current_folder(project, monkeypatch):
    monkeypatch.chdir(project.write("tests/test_a.py", "").parent)
    assert PytestArguments.parse(["test_a.py"], project.root).paths == ("tests/test_a.py",)
