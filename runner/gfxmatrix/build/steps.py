"""What every program of one build shares: a folder, a log, an environment and a deadline."""

import os
import shlex
import shutil
import sysconfig
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from gfxmatrix.build.diagnostics import Diagnostic, first_error, last_words
from gfxmatrix.build.targets import BuildTarget, TargetKind
from gfxmatrix.processes.commands import run_command


class StepFailed(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


@dataclass(kw_only=True)
class Steps:
    target: BuildTarget
    root: Path
    directory: Path
    log: Path
    jobs: int
    timeout: float
    cancel: threading.Event | None
    started: float = field(default_factory=time.monotonic)
    began: bool = False

    @property
    def ccache(self) -> str | None:
        """A launcher may lead to a place that has none."""
        return None if self.target.launcher else shutil.which("ccache")

    @cached_property
    def device_headers(self) -> Path:
        """A copy of the script, because ninja and CMake remember its path for longer than a venv may last."""
        copy = self.directory.with_name(f"{self.directory.name}.sh")
        return shutil.copyfile(Path(__file__).with_name("device_headers.sh"), copy)

    @property
    def env(self) -> dict[str, str]:
        env = {"CMAKE_BUILD_PARALLEL_LEVEL": str(self.jobs), "MAX_JOBS": str(self.jobs)}
        if self.ccache:
            env |= {f"CMAKE_{language}_COMPILER_LAUNCHER": self.ccache for language in ("C", "CXX", "HIP")}
        env |= {**os.environ, **dict(self.target.env)}
        if self.target.kind is TargetKind.ROCM:
            for name in ("CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_HIP_COMPILER_LAUNCHER"):
                env[name] = ";".join(filter(None, ("sh", str(self.device_headers), env.get(name))))
        ninjas_folder = sysconfig.get_path("scripts")
        return env | {
            "PATH": os.pathsep.join([env.get("PATH", os.defpath), ninjas_folder]),
            "LC_MESSAGES": "C",
            "LANGUAGE": "C",
            # ccache's direct mode misses a new header, its depend mode also those that only device code
            # reads, and no mode sees the device libraries.
            "CCACHE_NODIRECT": "1",
            "CCACHE_NODEPEND": "1",
            "CCACHE_COMPILERCHECK": f"string:{self.target.identity} {self.target.compiler_stamp}",
        }

    def note(self, line: str) -> None:
        """For the log. A build that notes nothing had nothing to do."""
        with self.log.open("a" if self.began else "w") as log:
            log.write(f"{line}\n")
        self.began = True

    def run(self, argv: Sequence[str]) -> None:
        """Raises StepFailed with the first error that this program printed."""
        self.note(f"$ {shlex.join(argv)}")
        start = self.log.stat().st_size
        left = max(self.timeout - (time.monotonic() - self.started), 0.001)
        finished = run_command(
            argv, timeout=left, cwd=self.root, env=self.env, log=self.log, cancel=self.cancel
        )
        if finished.ok:
            return
        if finished.cancelled:
            raise StepFailed(Diagnostic(message="the build was cancelled"))
        with self.log.open(errors="replace") as log:
            log.seek(start)
            if not finished.timed_out and (diagnostic := first_error(log)):
                raise StepFailed(diagnostic)
            log.seek(start)
            last = last_words(log)
        ending = f"exited with {finished.returncode}"
        if finished.timed_out:
            ending = f"was stopped after {self.timeout:g} s ([run] build_timeout)"
        program = Path(
            argv[len(self.target.launcher) if tuple(argv[:1]) == self.target.launcher[:1] else 0]
        ).name
        raise StepFailed(Diagnostic(message=f"{program} {ending}", source=last))
