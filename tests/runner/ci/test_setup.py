"""How a job that has no gfxmatrix gets the one that wrote its pipeline."""

import json

import pytest
import yaml


@pytest.mark.parametrize(
    ("origin", "line"),
    [
        (None, "pip install --quiet gfxmatrix==9.9"),
        ({"url": "{repository}/tools/runner"}, "pip install --quiet ./tools/runner"),
        (
            {"url": "https://me:password@git.invalid/g.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "pip install --quiet 'gfxmatrix @ git+https://git.invalid/g.git@abc'",
        ),
        ({"url": "file:///elsewhere"}, "gfxmatrix is not installed."),
    ],
)
def test_it_is_installed_from_where_it_came(project, command, monkeypatch, origin, line):
    project.matrix()
    project.write("tests/test_a.py", "")
    project.write("site/gfxmatrix-9.9.dist-info/METADATA", "Name: gfxmatrix\nVersion: 9.9\n")
    if origin:
        record = json.dumps(origin).replace("{repository}", project.root.as_uri())
        project.write("site/gfxmatrix-9.9.dist-info/direct_url.json", record)
    monkeypatch.syspath_prepend(project.root / "site")
    (script,) = yaml.safe_load(command("ci", "gitlab")[1])["gfxmatrix-plan"]["script"]
    assert line in script


def test_setup_replaces_the_installation(project, command):
    project.matrix(rest='[ci]\nsetup = ["module load rocm", ". /opt/venv/bin/activate"]')
    project.write("tests/test_a.py", "")
    (script,) = yaml.safe_load(command("ci", "gitlab")[1])["gfxmatrix-plan"]["script"]
    assert script.startswith("module load rocm\n. /opt/venv/bin/activate\ngfxmatrix ci gitlab --child")
