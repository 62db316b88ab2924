"""A branch's story from end to end: real commits, real runs, and every report of them."""

import json
from xml.etree import ElementTree

import pytest

from projects import Project
from repositories import commit, git

TESTS = """
    import pathlib

    import pytest

    from helper import check

    ON_BRANCH = pathlib.Path("branch").exists()

    def test_old_bug(): raise RuntimeError("old")
    def test_repaired(): assert ON_BRANCH
    def test_shaky(): raise OSError("sometimes")

    def test_new_bug(gfx_dtype):
        check(ON_BRANCH and gfx_dtype.name == "fp16")

    def test_second_time_lucky(gfx_dtype):
        seen = pathlib.Path(f"reports/seen-{gfx_dtype.name}")
        first = not seen.exists()
        seen.touch()
        assert not first and not ON_BRANCH

    @pytest.mark.parametrize("size", [1, 2, 3])
    def test_gated(size):
        if not ON_BRANCH or size == 3:
            pytest.skip("not here yet")
"""
HELPER = """
    def check(is_wrong):
        if is_wrong:
            raise ValueError("wrong")
"""
UNSTABLE = '[[rules]]\nmatch = { test = "test_shaky" }\naction = "unstable"\nreason = "a race"\n'


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("story"))
    project.matrix("", UNSTABLE, dtypes=("fp16", "fp32"))
    project.write("tests/test_a.py", TESTS)
    project.write("tests/helper.py", HELPER)
    commit(project)
    project.run("--reports", "reports/first")
    project.run("--reports", "reports/base")
    git(project, "switch", "-c", "feature")
    project.write("branch", "")
    commit(project)
    return project, project.run()


def test_the_run_says_what_is_new_and_where(story):
    lines = [line.strip() for line in story[1].output.splitlines()]
    assert "FAILED tests/test_a.py::test_new_bug: fp16 only  [new]" in lines
    for name, verdict in (("old_bug", "already failing on the base"), ("second_time_lucky", "flaky")):
        assert f"FAILED tests/test_a.py::test_{name}: both cells that ran it (host)  [{verdict}]" in lines


def test_each_line_of_code_is_shown_with_its_own_place(story):
    assert '| at tests/helper.py:4: raise ValueError("wrong")\n' in story[1].output
    assert "| from tests/test_a.py:15: check(ON_BRANCH and " in story[1].output


def test_an_unstable_test_is_shown_and_fails_nothing(story):
    project, run = story
    assert "UNSTABLE tests/test_a.py::test_shaky" in run.output.partition("\nWarnings\n")[2]
    assert run.junit("host-cpu-fp32").find(".//testcase[@name='test_shaky']/skipped") is not None
    assert project.run("host-cpu-fp32", "--reports", "reports/shaky", "--", "-k", "shaky").code == 0


def test_the_diff_of_base_and_branch(story):
    diff = story[0].gfxmatrix("diff", "reports/base", story[1].reports)
    assert diff.output.splitlines()[:4] == [
        "2 tests broken on the host (2 cells, on the CPU)",
        "2 tests enabled on the host (2 cells, on the CPU)",
        "1 test fixed on the host (2 cells, on the CPU)",
        "1 sibling still skipped",
    ]


def test_a_history_made_of_artifacts_gives_the_same_verdicts(story):
    project, run = story
    imported = ("history", "import", "reports/first", "reports/base", "--history", "reports/ci.sqlite")
    assert "Added 4 of 4" in project.gfxmatrix(*imported).output
    assert "Added 0 of 4" in project.gfxmatrix(*imported).output
    files = ("--json", "reports/r.json", "--junit", "reports/r.xml")
    assert project.gfxmatrix("report", run.reports, "--history", "reports/ci.sqlite", *files).code == 1
    causes = json.loads((project.root / "reports/r.json").read_bytes())["causes"]
    assert {each["subjects"][0].partition("::")[2]: each["history"] for each in causes} == {
        "test_new_bug": {"new": 1},
        "test_old_bug": {"known": 2},
        "test_second_time_lucky": {"flaky": 2},
        "test_shaky": {"known": 2},
    }
    assert len(ElementTree.parse(project.root / "reports/r.xml").findall(".//failure")) == 5
