"""Start Python processes through one parent per interpreter and environment."""

import atexit
import itertools
import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from gfxmatrix.errors import GfxmatrixError
from gfxmatrix.processes.channel import Channel
from gfxmatrix.processes.child import PACKAGE, Child, start_child
from gfxmatrix.processes.output import read_text
from gfxmatrix.toolchains.probe import behind

_START_PARENT = "from gfxmatrix.processes.parent import main; main()"
_MOST_IDLE_PARENTS = 3
_numbers = itertools.count()


class StartFailed(GfxmatrixError):
    def __init__(self, message: str, output: str, hung: bool = False) -> None:
        super().__init__(message)
        self.output = output
        self.hung = hung


@cache
def scratch_folder() -> Path:
    """Sockets and captured output. A launcher's container must see this folder under the same path."""
    folder = Path(tempfile.mkdtemp(prefix="gfxmatrix-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "import").mkdir()
    (folder / "import/gfxmatrix").symlink_to(PACKAGE)
    return folder


def scratch_path(kind: str) -> Path:
    with _scratch_lock:
        return scratch_folder() / f"{kind}{next(_numbers)}"


_scratch_lock = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class SpawnOrder:
    argv: Sequence[str]
    """What follows the interpreter."""
    cwd: Path
    env: Mapping[str, str | None]
    whole_env: bool
    """Otherwise `env` holds changes to the parent's variables."""
    files: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class LaunchSpec:
    python: Path
    prefix: tuple[str, ...]
    preload: tuple[str, ...]
    cwd: Path
    variables: tuple[tuple[str, str], ...]
    """Set before anything is imported, so cells that differ in one get different parents."""
    watcher: tuple[str, ...] = ()
    """A tool that runs the interpreter, inside any container."""

    def all_variables(self) -> dict[str, str]:
        variables = dict(self.variables)
        if self.prefix or str(self.python) != sys.executable:
            # The plugin alone, without the packages that are installed beside it.
            paths = (
                variables.get("PYTHONPATH", os.environ.get("PYTHONPATH")),
                scratch_path("").parent / "import",
            )
            variables["PYTHONPATH"] = os.pathsep.join(str(path) for path in paths if path)
        return variables

    def python_command(self) -> list[str]:
        return [*behind(self.prefix, self.all_variables()), *self.watcher, str(self.python)]

    def spawn_in_terminal(self, order: SpawnOrder) -> Child:
        """For a debugger: a fresh interpreter on this process's own terminal."""
        given = {name: value for name, value in order.env.items() if value is not None}
        spec = replace(self, variables=(*self.variables, *given.items()))
        inherited = {name: value for name, value in os.environ.items() if name not in order.env}
        whole = inherited | ({} if spec.prefix else spec.all_variables())
        return start_child(
            [*spec.python_command(), *order.argv], cwd=order.cwd, env=whole, files=[0, 1, 2], foreground=True
        )


class Launcher:
    def __init__(self, spec: LaunchSpec) -> None:
        self.spec = spec
        self.hazard: str | None = None
        """What the preloaded modules did that makes forking unsafe; children are then fresh interpreters."""
        self.users = 0
        self.warned = False
        self._lock = threading.Lock()
        self._parent: Child | None = None
        self._socket = ""
        self._lifeline: int | None = None
        self._failure: StartFailed | None = None

    def ensure_started(self, timeout: float, cancel: threading.Event) -> None:
        with self._lock:
            if self._failure:
                raise self._failure
            if self._parent is None or self._parent.poll() is not None:
                self._start(timeout, cancel)

    def spawn(self, order: SpawnOrder) -> Child:
        channel = Channel.connect(self._socket)
        request = {"argv": list(order.argv), "cwd": str(order.cwd), "env": dict(order.env)}
        channel.send({**request, "replace_env": order.whole_env}, order.files)
        return Child(channel)

    def close(self) -> None:
        if self._lifeline is not None:
            os.close(self._lifeline)
        if self._parent:
            self._parent.kill()
        self._parent = self._lifeline = None

    def _start(self, timeout: float, cancel: threading.Event) -> None:
        self.close()
        spec, self._socket = self.spec, str(scratch_path("parent"))
        stdin, self._lifeline = os.pipe()
        with tempfile.TemporaryFile() as log:
            self._parent = parent = start_child(
                [*spec.python_command(), "-c", _START_PARENT, self._socket, *spec.preload],
                cwd=spec.cwd,
                env={**os.environ, **({} if spec.prefix else spec.all_variables())},
                files=[stdin, log.fileno(), log.fileno()],
            )
            os.close(stdin)
            give_up = time.monotonic() + timeout
            while parent.wait(0.01) is None and time.monotonic() < give_up and not cancel.is_set():
                if self._greet():
                    return
            hung = parent.returncode is None
            self.close()
            output = read_text(log.fileno())
        doing = f"importing {', '.join(spec.preload)} ([run] preload)" if spec.preload else "starting"
        cause = f"took over {timeout:g} s" if hung else f"failed: {output.strip().rpartition(chr(10))[2]}"
        failure = StartFailed(f"{' '.join((*spec.prefix, str(spec.python)))}: {doing} {cause}", output, hung)
        self._failure = None if cancel.is_set() else failure
        raise failure

    def _greet(self) -> bool:
        with suppress(FileNotFoundError, ConnectionRefusedError):
            channel = Channel.connect(self._socket)
            greeting = channel.receive()
            channel.close()
            self.hazard = (greeting and greeting["hazard"]) or None
            return greeting is not None
        return False


class _Launchers:
    """They last as long as this process, so that the sessions of one nox command share a parent."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._launchers: dict[LaunchSpec, Launcher] = {}
        atexit.register(self.close_idle, keep=0)

    @contextmanager
    def lease(self, spec: LaunchSpec) -> Iterator[Launcher]:
        with self._lock:
            launcher = self._launchers.pop(spec) if spec in self._launchers else Launcher(spec)
            self._launchers[spec] = launcher  # the most recently used is last
            launcher.users += 1
        try:
            yield launcher
        finally:
            with self._lock:
                launcher.users -= 1
            self.close_idle(keep=_MOST_IDLE_PARENTS)

    def close_idle(self, keep: int) -> None:
        with self._lock:
            idle = [spec for spec, launcher in self._launchers.items() if not launcher.users]
            closing = [self._launchers.pop(spec) for spec in idle[: max(len(idle) - keep, 0)]]
        for launcher in closing:
            launcher.close()


LAUNCHERS = _Launchers()
