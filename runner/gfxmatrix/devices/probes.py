"""Vendors' query tools. On a sick driver they hang, so each runs in a child under a deadline."""

import os
import shutil
from collections.abc import Mapping, Sequence

from gfxmatrix.errors import UsageError
from gfxmatrix.processes.commands import Finished, run_command

DEFAULT_TIMEOUT = 20.0


def probe_timeout(default: float = DEFAULT_TIMEOUT) -> float:
    text = os.environ.get("GFXMATRIX_PROBE_TIMEOUT")
    try:
        if (seconds := float(text or default)) > 0:
            return seconds
    except ValueError:
        pass
    raise UsageError(f"GFXMATRIX_PROBE_TIMEOUT is {text!r}. Set it to a number of seconds above 0.")


def run_probe(
    argv: Sequence[str],
    notes: list[str],
    *,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> str:
    """What the tool printed, if it is installed and ended. A hang or a failure goes into `notes`."""
    rocm_bin = os.environ.get("ROCM_PATH", "/opt/rocm") + "/bin"
    program = shutil.which(argv[0]) or shutil.which(argv[0], path=rocm_bin)
    if program is None:
        return ""
    timeout = timeout or probe_timeout()
    finished = run_command([program, *argv[1:]], timeout=timeout, env=env)
    if finished.timed_out:
        notes.append(f"{argv[0]} gave no answer in {timeout:g} s: the GPU driver may be stuck")
        return ""
    if not finished.ok:
        notes.append(f"{argv[0]} {failure(finished)}")
    return finished.output


def failure(finished: Finished) -> str:
    code = finished.returncode
    ending = f"exited with {code}" if code > 0 else f"was ended by signal {-code}"
    last_words = " ".join(finished.output.split())[-300:]
    return f"{ending}: {last_words}" if last_words else ending
