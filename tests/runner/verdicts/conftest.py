import os
import sys

import pytest

from gfxmatrix.frontends.cli import run_command_line
from world import World


@pytest.fixture
def world(project, monkeypatch, capsys):
    """The command runs inside this process, where one warm parent serves all its runs."""
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name in os.environ.keys() - project.env.keys():
        monkeypatch.delenv(name)
    for name, value in {**project.env, "PYTHONDONTWRITEBYTECODE": "1"}.items():
        monkeypatch.setenv(name, value)

    def command(*arguments):
        code = run_command_line([str(each) for each in arguments])
        return code, "".join(capsys.readouterr())

    return World(project, command)
