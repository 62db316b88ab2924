"""In CI, the command after a failure must work on the reader's machine."""

import shlex

import pytest

from gfxmatrix.reporting.repro_command import repro_command
from made_results import cell

TEST = "tests/a.py::test[$(id) 'x']"


@pytest.mark.parametrize(
    ("job", "variable", "source"),
    [
        ({"system": "gitlab"}, "CI_JOB_URL", "artifacts.zip"),
        ({"system": "jenkins"}, "BUILD_URL", "archive.zip"),
        (
            {"system": "github", "run": "7", "repository": "a/b", "artifact": "results-x"},
            "GITHUB_RUN_ID",
            "run-7/results-x/host-cpu-fp32",
        ),
    ],
)
def test_it_names_the_download_in_ci_and_the_file_elsewhere(monkeypatch, job, variable, source):
    result = cell("host cpu fp32", provenance={"job": job, "config": "lib/matrix.toml"})

    monkeypatch.setenv(variable, "7")
    words = shlex.split(repro_command(result, "out/result.json", TEST))
    assert words[words.index("repro") + 1 :][:2] == [source, TEST]

    monkeypatch.delenv(variable)
    words = shlex.split(repro_command(result, "out/result.json", TEST))
    assert words == ["gfxmatrix", "repro", "out/result.json", TEST, "--config", "lib/matrix.toml"]
