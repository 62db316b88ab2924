"""Start each pytest under a compute-sanitizer of its own.

That watches a new parent, and not pytest itself, so that pytest's pid, signals and exit status are as in
any other run. The shared parent cannot serve: the tool must be in a process before anything is loaded.
"""

import threading
from dataclasses import replace
from pathlib import Path

from gfxmatrix.processes.child import Child
from gfxmatrix.sanitizing import compute_sanitizer
from gfxmatrix.sanitizing.log import FINDINGS_VARIABLE, FindingLog
from gfxmatrix.supervision.launchers import Launcher, LaunchSpec, SpawnOrder
from gfxmatrix.supervision.round.context import Limits


class UnderComputeSanitizer:
    def __init__(self, program: str, spec: LaunchSpec, limits: Limits, stop: threading.Event) -> None:
        self._program = program
        self._spec = spec
        self._limits = limits
        self._stop = stop
        self._launcher: Launcher | None = None

    def spawn(self, order: SpawnOrder) -> Child:
        """One at a time: `close` comes between two."""
        log = FindingLog(Path(order.env[FINDINGS_VARIABLE] or ""))
        watcher = compute_sanitizer.command(self._program, log.tool, log.path)
        spec = replace(self._spec, preload=(), watcher=tuple(watcher))
        if self._limits.debugging:
            return spec.spawn_in_terminal(order)
        self._launcher = Launcher(spec)
        self._launcher.ensure_started(self._limits.start, self._stop)
        return self._launcher.spawn(order)

    def close(self) -> None:
        if self._launcher:
            self._launcher.close()
