"""Put a question to survey.py in a child process, under a deadline."""

import json
import os
import shlex
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gfxmatrix.errors import UnavailableError
from gfxmatrix.processes.commands import Finished, run_command

DEADLINE = 120
_MARK = "gfxmatrix-survey "  # A launcher may print its own greeting.
_SEARCHED = ("PATH", "PYTHONPATH", "ROCM_PATH", "CUDA_HOME", "CUDA_PATH", "CXX")
_answers: dict[str, Finished] = {}
_locks: dict[str, threading.Lock] = {}


def environment(variables: Mapping[str, str | int]) -> dict[str, str]:
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}


def behind(launcher: Sequence[str], variables: Mapping[str, str | int]) -> tuple[str, ...]:
    """The words to put before a command. A container inherits no variables, so they travel as arguments."""
    assignments = [f"{name}={value}" for name, value in sorted(variables.items())]
    return (*launcher, *(["env", *assignments] if launcher and assignments else []))


def ask(
    python: Sequence[str],
    env: Mapping[str, str | int],
    cwd: Path | None,
    *question: object,
    cached: bool = False,
) -> Any:
    """A cached question is put once per process, however many cells and threads have it."""
    key = repr((python, env, cwd, question, [os.environ.get(name) for name in _SEARCHED]))
    with _locks.setdefault(key, threading.Lock()):
        if not cached or key not in _answers:
            argv = [*python, "-c", Path(__file__).with_name("survey.py").read_text(), json.dumps(question)]
            _answers[key] = run_command(argv, timeout=DEADLINE, cwd=cwd, env=environment(env))
        finished = _answers[key]
    for line in finished.output.splitlines():
        if line.startswith(_MARK):
            return json.loads(line.removeprefix(_MARK))
    if finished.timed_out:
        raise UnavailableError(f"`{shlex.join(python)}` gave no answer in {DEADLINE} s.")
    said = finished.output.strip()[-500:]
    raise UnavailableError(
        f"`{shlex.join(python)}` does not run Python 3.10 or later (exit {finished.returncode}): {said}"
    )
