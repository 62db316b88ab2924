"""A job that its service cuts off leaves results to upload."""

import json
import signal
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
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


@pytest.fixture
def job(project, tmp_path):
    project.matrix("workers = 1")
    project.write("tests/test_a.py", TESTS)
    commit(project)
    job = Service(project, {}).start("test", [])
    job.env |= {"JOB_CELLS": "host-cpu-fp32", "RUNNER_TEMP": str(tmp_path)}
    return job


def uploaded(job):
    result = json.loads((job.root / "gfxmatrix-results/host-cpu-fp32/result.json").read_bytes())
    return [result["status"], *(test["outcome"] for test in result["tests"])]


@pytest.mark.parametrize("in_container", [False, True])
def test_github_cancels_a_step(project, command, job, in_container):
    *_, test, stop, upload = yaml.safe_load(command("ci", "github")[1])["jobs"]["test"]["steps"]
    step = subprocess.Popen(
        ["bash", "-e", "-c", test["run"]], cwd=job.root, env=job.env, stdout=subprocess.PIPE
    )
    project.wait_for(job.root / "running")

    if in_container:  # The signal ends `docker exec`, and all that the step sees is its reader go.
        step.stdout.close()
        job.shell(stop["run"], {})
    else:
        step.send_signal(signal.SIGINT)
        step.communicate(timeout=120)

    assert uploaded(job) == ["interrupted", "passed", "not_run"]
    assert (job.code, step.wait(120) != 0) == (0, True)
    assert (stop["if"], upload["if"]) == ("always() && job.container.id", "always()")


def test_a_process_that_has_taken_the_steps_id_is_left_alone(command, job, tmp_path):
    *_, stop, _ = yaml.safe_load(command("ci", "github")[1])["jobs"]["test"]["steps"]
    job.shell(stop["run"], {})  # The step never started.
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        (tmp_path / "gfxmatrix-process").write_text(f"{other.pid} 1\n")
        job.shell(stop["run"], {})
    assert (job.code, other.returncode) == (0, 0)


def test_a_gitlab_runners_cap_is_below_the_scripts_timeout(project, command, job):
    (script,) = yaml.safe_load(command("ci", "gitlab", "--child")[1])[".test"]["script"]
    # The fake notes the limit, and lets it run out once the second test has begun.
    timeout = 'echo "$3" > limit; shift 3; "$@" & until [ -e running ]; do sleep 0.1; done; kill $!; wait $!'
    project.write(job.root / "bin/timeout", f"#!/bin/bash\n{timeout}").chmod(0o755)
    started = datetime.now(timezone.utc) - timedelta(seconds=1000)
    variables = {"CI_JOB_TIMEOUT": "3600", "CI_JOB_STARTED_AT": started.strftime("%Y-%m-%dT%H:%M:%SZ")}

    job.shell(script, variables | {"PATH": f"{job.root}/bin:{job.env['PATH']}"})

    assert 1700 < int((job.root / "limit").read_text()) <= 3600 - 1000 - 720
    assert (job.code, uploaded(job)) == (130, ["interrupted", "passed", "not_run"])
