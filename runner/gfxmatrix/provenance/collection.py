"""Record what a later reader needs to run a cell again. `results.provenance` gives the shape."""

import functools
import json
import os
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from gfxmatrix.matrix.load import DEFAULT_FILE
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.processes.commands import run_command
from gfxmatrix.provenance import machine
from gfxmatrix.provenance.checkout import describe_checkout
from gfxmatrix.provenance.code import identify_code
from gfxmatrix.provenance.secrets import bare_url, recordable, without_secrets
from gfxmatrix.results.provenance import Provenance
from gfxmatrix.toolchains.environments import Interpreter

_IMAGE_VARIABLES = ("GFXMATRIX_IMAGE", "CI_JOB_IMAGE", "APPTAINER_CONTAINER")
_CHOOSES_PYTHON = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")
_JOBS = {
    "GITHUB_ACTIONS": {
        "system": "github",
        "url": "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}",
        "repository": "{GITHUB_REPOSITORY}",
        "run": "{GITHUB_RUN_ID}",
        "ref": "{GITHUB_REF}",
        "artifact": "{GFXMATRIX_ARTIFACT}",
    },
    "GITLAB_CI": {"system": "gitlab", "url": "{CI_JOB_URL}", "ref": "{CI_MERGE_REQUEST_REF_PATH}"},
    "JENKINS_URL": {"system": "jenkins", "url": "{BUILD_URL}"},
    "SLURM_JOB_ID": {"system": "slurm", "run": "{SLURM_JOB_ID}"},
}
_lock = threading.Lock()


def collect_provenance(
    matrix: Matrix, interpreter: Interpreter | None, variables: Mapping[str, str]
) -> dict[str, Any]:
    """The checkout is read once per loaded matrix, and each interpreter once."""
    python = (*interpreter.launcher, str(interpreter.executable)) if interpreter else (sys.executable,)
    paths = tuple((name, variables[name]) for name in _CHOOSES_PYTHON if name in variables)
    with _lock:
        facts = {**_checkout(matrix), **_machine(matrix, python, paths)}
        own_packages = _machine(matrix, (sys.executable,), ())["packages"]
    config = os.path.relpath(matrix.path)
    facts |= {
        "config": "" if config == DEFAULT_FILE else config,
        "runner": own_packages.get("gfxmatrix", ""),
        "image": next((bare_url(os.environ[name]) for name in _IMAGE_VARIABLES if os.environ.get(name)), ""),
        "variables": recordable(os.environ, matrix.settings.ci.record_env),
        "matrix_variables": without_secrets(variables),
        "job": _job(),
    }
    stored: dict[str, Any] = msgspec.to_builtins(msgspec.convert(facts, Provenance))
    return stored


def code_of(matrix: Matrix) -> str:
    changes = _checkout(matrix).get("changes", {})
    own = identify_code(matrix.root, [file for file, digest in changes.items() if not digest])
    folders = (each.folder(matrix.root) for each in matrix.build.dependencies.values())
    return " ".join([own, *(identify_code(folder) for folder in folders if folder.is_dir())])


@functools.lru_cache(maxsize=4)
def _checkout(matrix: Matrix) -> dict[str, Any]:
    return describe_checkout(matrix.root)


@functools.lru_cache(maxsize=64)
def _machine(matrix: Matrix, python: tuple[str, ...], paths: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    if python == (sys.executable,) and not paths:
        return machine.describe_machine()
    argv = [*python, "-c", Path(machine.__file__).read_text()]
    finished = run_command(argv, timeout=120, cwd=matrix.root, env={**os.environ, **dict(paths)})
    answer = finished.output.partition(f"\n{machine.MARK}")[2].partition("\n")[0]
    return dict(json.loads(answer or "{}"))


def _job() -> dict[str, str]:
    job = {}
    for key, template in next((job for sign, job in _JOBS.items() if os.environ.get(sign)), {}).items():
        try:
            job[key] = bare_url(template.format_map(os.environ))
        except KeyError:
            continue
    return job
