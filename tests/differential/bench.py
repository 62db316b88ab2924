"""Compiles kernels alone, which is much quicker than whole programs, and runs them on arrays."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.simulator.runtime import runtime_for
from gfxmatrix.toolchains.discovery import Installed

HERE = Path(__file__).parent


class FailedError(Exception):
    """A compiler or a program did not end well."""


@dataclass(frozen=True)
class Target:
    arch: str
    wave: int
    level: str = "-O2"

    def __str__(self):
        return f"{self.arch}-wave{self.wave}{self.level}"

    @property
    def flags(self):
        wave = ["-mwavefrontsize64"] if self.wave != parse_arch(self.arch).wavefront else []
        return [f"--offload-arch={self.arch}", self.level, *wave]


def output_of(argv, data=b"", env=None):
    with tempfile.TemporaryFile() as stdin:
        stdin.write(data)
        stdin.seek(0)
        done = subprocess.run(list(map(str, argv)), stdin=stdin, capture_output=True, env=env, timeout=900)
    if done.returncode:
        raise FailedError(f"{argv[0]} ended with {done.returncode}:\n{done.stderr.decode()[:3000]}")
    return done.stdout


@dataclass
class Bench:
    installed: Installed
    folder: Path

    def compile(self, source, name, *flags):
        output_of(
            [self.installed.compiler, "-std=c++17", f"-I{HERE}", source, *flags, "-o", self.folder / name]
        )
        return self.folder / name

    def code_object(self, source, target, *flags):
        """`source` is a .hip file."""
        only_device = ["--cuda-device-only", "--no-gpu-bundle-output", "-c"]
        flags = (*only_device, *target.flags, *self._workarounds(target), *flags)
        return self.compile(source, f"{source.stem}-{target}.co", *flags)

    def _workarounds(self, target):
        """For faults of the compilers that would spoil most unoptimised programs."""
        clang = int(self.installed.compiler_version.partition(".")[0])
        if target.level == "-O0" and clang == 17:
            # Its quick register allocator reloads registers before a divergent branch has restored EXEC.
            return ["-mllvm", "-optimize-regalloc"]
        if target.level == "-O0" and clang in (21, 22) and target.arch.startswith("gfx11"):
            # It copies some 32-bit values with v_mov_b16.
            return ["-Xclang", "-target-feature", "-Xclang", "-real-true16"]
        return []

    def knows(self, arch):
        """Whether the compiler does."""
        argv = [self.installed.compiler, "--target=amdgcn-amd-amdhsa", "--print-supported-cpus"]
        return arch in subprocess.run(argv, capture_output=True, text=True).stderr.split()

    @cached_property
    def _launcher(self):
        include = f"-I{self.installed.root}/include"
        return self.compile(HERE / "launch.cpp", "launch", "-D__HIP_PLATFORM_AMD__", include, "-lamdhip64")

    @cached_property
    def _runtime(self):
        return runtime_for(self.installed)

    def run(self, code_object, target, kernels, inputs, *, like, threads, blocks=1):
        """Each kernel's output, by its name: an array of the shape and type of `like`."""
        argv = [self._launcher, code_object, blocks, threads, like.nbytes, *kernels]
        env = os.environ | self._runtime.variables(parse_arch(target.arch))
        outputs = np.frombuffer(output_of(argv, inputs.tobytes(), env), like.dtype)
        return dict(zip(kernels, outputs.reshape(-1, *like.shape), strict=True))
