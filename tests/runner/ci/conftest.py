import pytest

from gfxmatrix.frontends.cli import run_command_line


@pytest.fixture
def command(project, monkeypatch, capsys):
    """The command line inside this process, for commands that start no test. Gives the code and the text."""
    monkeypatch.chdir(project.root)
    monkeypatch.delenv("GFXMATRIX_TIER", raising=False)

    def run(*arguments):
        code = run_command_line([str(each) for each in arguments])
        printed = capsys.readouterr()
        return code, printed.err if code == 2 else printed.out

    return run
