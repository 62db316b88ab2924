import json
import signal
import subprocess

import yaml

from ci.services import Service
from repositories import commit

TESTS = """
import pathlib, time
def test_done(): ...
def test_running():
    pathlib.Path("running").touch()
    time.sleep(120)
"""


def test_the_signal_that_cancels_a_step_leaves_results_to_upload(project, command):
    project.matrix("workers = 1")
    project.write("tests/test_a.py", TESTS)
    commit(project)
    *_, test, upload = yaml.safe_load(command("ci", "github")[1])["jobs"]["test"]["steps"]
    job = Service(project, {}).start("test", [])

    step = subprocess.Popen(
        ["bash", "-e", "-c", test["run"]], cwd=job.root, env=job.env | {"JOB_CELLS": "host-cpu-fp32"}
    )
    project.wait_for(job.root / "running")
    step.send_signal(signal.SIGINT)

    assert step.wait(120) == 130
    assert upload["if"] == "always()"
    result = json.loads((job.root / upload["with"]["path"] / "host-cpu-fp32/result.json").read_bytes())
    assert [result["status"], *(test["outcome"] for test in result["tests"])] == [
        "interrupted",
        "passed",
        "not_run",
    ]
