"""Compile real HIP programs, and run them on the simulator."""

import functools
import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.simulator.reports import findings_in, problems_in
from gfxmatrix.simulator.runtime import Runtime, runtime_for
from gfxmatrix.toolchains.discovery import Installed
from real_toolchains import any_hip, hip, name_of

FIXTURES = Path(__file__).parent / "fixtures"


@dataclass
class Simulator:
    installed: Installed
    runtime: Runtime
    folders: pytest.TempPathFactory

    @property
    def name(self):
        return name_of(self.installed)

    def compile(self, source, archs="gfx90a", *flags):
        """`source` is a path, a file's name in fixtures/, or the text. Each is built once a session."""
        archs = [archs] if isinstance(archs, str) else archs
        key = hashlib.sha256(repr((self.name, source, archs, flags)).encode()).hexdigest()[:12]
        folder = self.folders.getbasetemp() / f"hip-{key}"
        if (program := folder / "program").exists():
            return program
        folder.mkdir(exist_ok=True)
        if "\n" in str(source):
            (folder / "program.hip").write_text(source)
            source = folder / "program.hip"
        options = [
            "-std=c++17",
            "-O2",
            f"-I{FIXTURES}",
            *(f"--offload-arch={arch}" for arch in archs),
            *flags,
        ]
        argv = [
            self.installed.compiler,
            "-x",
            "hip",
            FIXTURES / source,
            *options,
            "-lamdhip64",
            "-o",
            program,
        ]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return program

    def cases(self, archs=("gfx90a", "gfx1100")):
        return self.compile("runtime/program.hip", archs, "-O1", "-gline-tables-only", "-w")

    def run(
        self,
        program,
        arch="gfx90a",
        *arguments,
        seed=0,
        threads=1,
        sanitize=False,
        env=None,
        timeout=120,
        **options,
    ):
        """The finished process, which also has the simulator's `problems` and `findings`."""
        reports = self.folders.mktemp("reports")
        variables = self.runtime.variables(
            parse_arch(arch), reports=reports, seed=seed, threads=threads, sanitize=sanitize
        )
        done = subprocess.run(
            [*self.runtime.prefix(Path(program)), program, *map(str, arguments)],
            env=os.environ | variables | (env or {}),
            timeout=timeout,
            **{"capture_output": True, "text": True} | options,
        )
        done.problems = problems_in(reports)
        done.findings = findings_in(reports)
        return done

    def output(self, program, arch="gfx90a", *arguments, **options):
        """What a program prints, which must end well."""
        done = self.run(program, arch, *arguments, **options)
        assert (done.returncode, done.problems) == (0, []), (done.stdout[-3000:], done.stderr)
        return done.stdout


@pytest.fixture(scope="session")
def simulator_for(tmp_path_factory):
    """simulator_for("rocm7.2") skips the test where that toolchain is missing."""

    @functools.cache
    def made(name=None):
        installed = hip(name) if name else any_hip()
        return Simulator(installed, runtime_for(installed), tmp_path_factory)

    return made


@pytest.fixture(scope="session")
def simulator(simulator_for):
    """With the oldest toolchain, or the one that TEST_TOOLCHAIN names."""
    return simulator_for(os.environ.get("TEST_TOOLCHAIN"))


@pytest.fixture(scope="session")
def cases(simulator):
    """The program that holds the cases of fixtures/runtime."""
    return simulator.cases()
