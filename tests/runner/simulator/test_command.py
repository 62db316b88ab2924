"""`gfxmatrix simulate`, and the kinds of process whose HIP it must replace."""

import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

import pytest

from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.toolchains.elf import Binary
from real_toolchains import write_program

LIBRARY = """
#include "runtime/cases.h"
extern "C" int digits(int count) {
    int* number = on_device();
    for (int digit = 1; digit <= count; ++digit) append_digit<<<1, 1>>>(number + (count > 9), digit);
    return fetch(number);
}
"""


@pytest.fixture
def simulate(simulator, tmp_path):
    def run(*words, toolchain=simulator.name, arch="gfx90a", **options):
        argv = [
            sys.executable,
            "-m",
            "gfxmatrix",
            "simulate",
            "--toolchain",
            toolchain,
            "--arch",
            arch,
            *words,
        ]
        return subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=120, **options)

    return run


def test_a_script_keeps_its_streams_its_host_programs_and_its_exit_code(simulate, cases, tmp_path):
    write_program(tmp_path / "script", f'{cases} "$1" | tr a-z A-Z; cat >&2; exit 7')
    done = simulate("--", "./script", "stream_order", input="from stdin")
    assert (done.returncode, done.stdout, done.stderr) == (7, "DONE\n", "from stdin")


def test_the_memory_can_be_made_smaller(simulate, cases):
    def told(size):
        return simulate("--", cases, "properties", env=os.environ | {"GFXMATRIX_SIMULATOR_MEMORY": size})

    assert "64 KiB, 5 GiB" in told("5").stdout
    assert "is '5G'. Give a number of GiB" in told("5G").stderr


def test_a_script_cannot_hide_what_the_simulator_lacks(simulate, cases):
    done = simulate("--", "sh", "-c", f"{cases} unsupported_call 2>/dev/null; true")
    assert done.returncode == 3
    assert "the simulator lacks hipMipmappedArrayCreate()" in done.stderr


def test_a_timeout_shows_where_the_waves_are(simulate, cases):
    done = simulate("--timeout", "3", "--", cases, "hang")
    assert done.returncode == 124
    assert "timed out after 3 s.\none_wave_never_arrives, grid (1, 1, 1)" in done.stderr
    assert "1 wave looping" in done.stderr


def test_a_program_that_debian_built_gets_its_suites_loader(simulator, simulate, cases, tmp_path):
    if not simulator.runtime.layout.loader:
        pytest.skip("this toolchain uses the host's C library")
    program = shutil.copy(cases, tmp_path)
    patchelf = shutil.which("patchelf", path=sysconfig.get_path("scripts"))
    subprocess.run([patchelf, "--remove-rpath", program], check=True)
    subprocess.run([patchelf, "--set-interpreter", Binary(Path("/bin/sh")).loader, program], check=True)
    done = simulate("--", program, "stream_order")
    assert (done.returncode, done.stdout) == (0, "done\n")


def test_python_loads_a_library_and_a_fault_without_lines_names_the_flag(simulator, simulate):
    library = simulator.compile(LIBRARY, "gfx90a", "-shared", "-fPIC", "-fno-exceptions")
    code = f"import ctypes; f = ctypes.CDLL('{library}').digits; print(f(4), flush=True); f(10)"
    done = simulate("--", sys.executable, "-c", code)
    assert done.stdout.splitlines()[0] == "1234"
    assert done.returncode in (1, 128 + 6)
    assert "in append_digit, grid" in done.stderr
    assert "compile with -gline-tables-only" in done.stderr


def test_the_cache_may_have_a_space_in_its_path(simulator, cases, tmp_path):
    moved = shutil.copytree(simulator.runtime.folder, tmp_path / "my cache", symlinks=True)
    variables = replace(simulator.runtime, folder=moved).variables(parse_arch("gfx90a"))
    assert subprocess.check_output([cases, "stream_order"], env=os.environ | variables) == b"done\n"


def test_a_program_of_another_major_version_is_refused(simulator_for, simulate):
    done = simulate(
        "--", simulator_for("rocm5.7").cases(), "stream_order", toolchain=simulator_for("rocm7.2").name
    )
    assert done.returncode == 3
    assert "libamdhip64.so.5, but the toolchain has HIP 7" in done.stderr


@pytest.mark.parametrize(
    ("options", "program", "code", "said"),
    [
        ({"arch": "gfx906"}, "true", 3, "gfx906 is not simulated. These are: gfx908, gfx90a"),
        ({"arch": "mi300"}, "true", 2, "Did you mean 'gfx942'?"),
        ({"toolchain": "cuda13.0"}, "true", 2, "The simulator runs what ROCm built."),
        ({"toolchain": "rocm6.5"}, "true", 3, "ROCm 6.5 is not installed."),
        ({}, "./absent", 2, "There is no program called ./absent."),
    ],
)
def test_bad_requests_say_what_is_wrong(simulate, options, program, code, said):
    done = simulate("--", program, **options)
    assert done.returncode == code
    assert said in done.stderr
