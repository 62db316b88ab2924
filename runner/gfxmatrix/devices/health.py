"""Whether a GPU still works, asked of a new process. A GPU is never reset."""

import logging
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from gfxmatrix.devices import runtime_probe
from gfxmatrix.devices.model import Gpu
from gfxmatrix.devices.probes import failure, probe_timeout
from gfxmatrix.processes.commands import run_command

UNCHECKED_GPUS = logging.getLogger(__name__)
"""The arguments of each record are the GPU's id and the reason."""
_DEFAULT_TIMEOUT = 60.0
_CANNOT_CHECK = (runtime_probe.CANNOT_CHECK, 126, 127)  # the last two: the program could not be started
_PYTHON_FAILED = 1
_SECONDS_TO_SETTLE = 1.0


def check_gpu(
    gpu: Gpu,
    *,
    python: Sequence[str],
    env: Mapping[str, str],
    command: Sequence[str] = (),
    cancel: threading.Event | None = None,
    cwd: Path | None = None,
) -> str | None:
    """Why the GPU is lost. None if it works, and also if it could not be checked, which is logged."""
    pinned = {name: value for name, value in {**env, **gpu.mask}.items() if value is not None}
    # The script travels as text, since `python` may start in a container that lacks this package.
    argv = command or [*python, "-I", "-c", Path(runtime_probe.__file__).read_text(), gpu.kind]
    timeout, cancel = probe_timeout(_DEFAULT_TIMEOUT), cancel or threading.Event()
    inconclusive = _CANNOT_CHECK if command else (*_CANNOT_CHECK, _PYTHON_FAILED)
    finished = run_command(argv, timeout=timeout, cwd=cwd, env=pinned, cancel=cancel)
    # Just after a kill, the driver may still be tearing the old context down.
    refused = not (finished.ok or finished.timed_out or finished.returncode in inconclusive)
    if refused and not command and not cancel.wait(_SECONDS_TO_SETTLE):
        finished = run_command(argv, timeout=timeout, cwd=cwd, env=pinned, cancel=cancel)

    if finished.ok or cancel.is_set():
        return None
    if finished.timed_out:
        return f"the device check gave no answer in {timeout:g} s"
    if finished.returncode in inconclusive:
        UNCHECKED_GPUS.warning("%s could not be checked: the check %s", gpu.id, failure(finished))
        return None
    return f"the device check {failure(finished)}"
