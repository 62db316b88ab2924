"""What a run prints for GitHub Actions."""

from gfxmatrix.reporting.github import publish
from made_results import case, cell


def published(project, monkeypatch, capsys, *tests):
    """The matrix file is in a folder of the repository."""
    project.write("lib/tests/a.py", "")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.root))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.root / "summary.md"))
    publish([cell("rocm6.4 gfx942 fp16", tests)], project.root, project.root / "lib")
    return capsys.readouterr().out.splitlines()


def test_a_message_cannot_become_a_workflow_command(project, monkeypatch, capsys):
    test = case(
        "test_a[x,line=9::y]", "failed", "50% off\n::add-mask::a\r::error::b", file="tests/a.py", line=3
    )
    (line,) = published(project, monkeypatch, capsys, test)
    properties, _, message = line.removeprefix("::error ").partition("::")
    assert properties.split(",")[:-1] == ["file=lib/tests/a.py", "line=3"]
    assert message.startswith("50%25 off%0A::add-mask::a")


def test_a_failure_inside_a_library_is_put_on_the_tests_file(project, monkeypatch, capsys):
    (line,) = published(project, monkeypatch, capsys, case("test_a", "failed", file=__file__, line=3))
    assert line.startswith("::error file=lib/tests/a.py,title=")


def test_a_summary_that_is_nearly_full_is_not_pushed_past_githubs_limit(project, monkeypatch, capsys):
    summary = project.write("summary.md", "x" * (2**20 - 10))
    assert published(project, monkeypatch, capsys, case("test_a")) == []
    assert summary.stat().st_size == 2**20 - 10
