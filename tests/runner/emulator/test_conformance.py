"""The emulator beside the real compiler and the simulator: what compiles, results, and launch errors."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from gfxmatrix.build.support import CUDA_INCLUDE
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.discovery import find_gpus
from gfxmatrix.emulator.commands import RUNTIME_SOURCES, compile_command
from gfxmatrix.emulator.device import describe_device
from gfxmatrix.emulator.dialect import Dialect
from gfxmatrix.matrix.archs import Arch, parse_arch
from gfxmatrix.simulator.runtime import runtime_for
from gfxmatrix.toolchains.discovery import Installed, installed_toolchains
from real_toolchains import hip, needs

FIXTURES = Path(__file__).parent / "fixtures" / "conformance"
STATEMENTS, PROGRAM = FIXTURES / "statements.hip", FIXTURES / "program.hip"
WRONG_MASKS = range(1, 6)


def run(command, **variables):
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=600)


def must_run(command, **variables):
    done = run(command, **variables)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


@dataclass
class Pair:
    """One toolchain and arch, emulated and real."""

    installed: Installed
    arch: Arch
    folder: Path

    def emulated_compile(self, source, *flags):
        major, minor = map(int, self.installed.version.split(".")[:2])
        dialect = Dialect(self.arch.kind, (major, minor), self.arch.wavefront, self.arch.fp8)
        output = self.folder / f"{source.stem}.o"
        return compile_command("g++", dialect, ["-O0", *flags], source, output, output.with_suffix(".d"))

    def real_compile(self, source, *flags):
        if self.arch.kind is Vendor.CUDA:
            language = [
                "-x",
                "cu",
                f"-arch={self.arch.name}",
                f"-I{CUDA_INCLUDE}",
                f"-L{self.installed.root}/lib",
            ]
        else:
            language = ["-x", "hip", f"--offload-arch={self.arch.name}"]
        wavefront = f"-DGFXMATRIX_WAVEFRONT={self.arch.wavefront}"
        return [self.installed.compiler, "-std=c++17", "-w", wavefront, *language, source, *flags]

    def build_both(self, *real_flags):
        for source in (PROGRAM, *RUNTIME_SOURCES):
            must_run(self.emulated_compile(source))
        must_run(["g++", "-pthread", *self.folder.glob("*.o"), "-o", self.folder / "emulated"])
        must_run(self.real_compile(PROGRAM, "-O1", *real_flags, "-o", self.folder / "real"))

    def emulate(self, *arguments):
        return run(
            [self.folder / "emulated", *arguments], GFXMATRIX_EMULATED_DEVICE=describe_device(self.arch)
        )

    def simulate(self, *arguments):
        runtime, program = runtime_for(self.installed), self.folder / "real"
        return run([*runtime.prefix(program), program, *arguments], **runtime.variables(self.arch))


def assert_alike(emulated, real):
    wrong = [f"{'passed' if line in real else 'refused'}: {line}" for line in sorted(emulated ^ real)]
    assert not wrong, "\n".join(["the emulator wrongly", *wrong])


def refused_lines(command):
    """Both compilers also name the line from which a failing template or macro was reached."""
    places = re.findall(r"statements\.hip[:(](\d+)[:)]|at line (\d+) of .*statements", run(command).stderr)
    numbers = {int("".join(place)) for place in places}
    lines = STATEMENTS.read_text().splitlines()
    return {lines[number - 1] for number in numbers if re.match("HOST|DEVICE|GIVES", lines[number - 1])}


@pytest.mark.parametrize(
    ("toolchain", "flags"),
    [
        ("rocm5.7", []),
        ("rocm6.4", []),
        ("rocm6.4", ["-DHIP_ENABLE_WARP_SYNC_BUILTINS"]),
        ("rocm7.2", []),
        ("rocm7.2", ["-DHIP_DISABLE_WARP_SYNC_BUILTINS"]),
    ],
    ids=str,
)
def test_the_same_statements_are_refused(tmp_path, toolchain, flags):
    pair = Pair(hip(toolchain), parse_arch("gfx90a"), tmp_path)
    only_check = ["--offload-device-only", "-fsyntax-only", "-ferror-limit=0"]
    real = refused_lines(pair.real_compile(STATEMENTS, *only_check, *flags))
    emulated = refused_lines(pair.emulated_compile(STATEMENTS, "-Wno-enum-compare", *flags))
    assert 30 < len(real) < 100
    assert_alike(emulated, real)


def nvcc():
    return next(each for each in installed_toolchains(None) if each.kind == "cuda")


@needs("nvcc")
def test_the_same_statements_are_refused_as_by_nvcc(tmp_path):
    pair = Pair(nvcc(), parse_arch("sm_90"), tmp_path)
    real = refused_lines(
        pair.real_compile(STATEMENTS, "--ptx", "-Xcudafe=--error_limit=999", "-o", tmp_path / "ptx")
    )
    emulated = refused_lines(pair.emulated_compile(STATEMENTS, "-w"))
    assert_alike(emulated, real)


def table(done):
    assert done.returncode == 0, done.stderr
    rows = (line.split("\t") for line in done.stdout.splitlines())
    return {name: np.array(numbers.split(), float) for name, numbers in rows}


def differences(emulated, real):
    assert emulated.keys() == real.keys()
    assert len(real) > 140
    found = []
    for name, values in real.items():
        same = np.isclose(
            emulated[name], values, rtol=1e-3 * name.startswith("ABOUT"), atol=0, equal_nan=True
        )
        same &= np.signbit(emulated[name]) == np.signbit(values)
        found += [
            f"{name}: thread {i} has {emulated[name][i]}, not {values[i]}" for i in np.flatnonzero(~same)[:2]
        ]
    return found


@pytest.mark.parametrize(
    ("toolchain", "arch"),
    [
        ("rocm5.7", "gfx908"),
        ("rocm6.4", "gfx1100"),
        ("rocm7.2", "gfx942"),
        ("rocm7.2", "gfx950"),
        ("rocm7.2", "gfx1201"),
    ],
)
def test_results_and_errors_are_the_simulators(tmp_path, toolchain, arch):
    pair = Pair(hip(toolchain), parse_arch(arch), tmp_path)
    pair.build_both("-lamdhip64")
    assert not (found := differences(table(pair.emulate()), table(pair.simulate()))), "\n".join(found)
    if toolchain != "rocm5.7":
        emulated, real = (
            [bool(go(str(scene)).returncode) for scene in WRONG_MASKS] for go in (pair.emulate, pair.simulate)
        )
        assert emulated == real
        assert real[:4] == [True] * 4


@needs("nvcc")
def test_results_and_errors_are_an_nvidia_gpus(tmp_path):
    gpus = find_gpus(Vendor.CUDA).gpus or pytest.skip("needs an NVIDIA GPU")
    pair = Pair(nvcc(), gpus[0].arch, tmp_path)
    pair.build_both()
    assert not (found := differences(table(pair.emulate()), table(run([tmp_path / "real"])))), "\n".join(
        found
    )
