"""Builds of [build] sources with real compilers."""

import ctypes
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gfxmatrix.backends.emulator import emulator_target
from gfxmatrix.build.builder import build, native_target
from gfxmatrix.toolchains import probe
from gfxmatrix.toolchains.discovery import find_toolchain, installed_toolchains
from gfxmatrix.toolchains.elf import Binary
from real_toolchains import any_hip, name_of, needs, write_files, write_matrix, write_program

# Without HIP's headers, a file compiles in a tenth of the time.
BARE_HIP = '"-nogpuinc", "-nogpulib"'
BOTH_SIDES = """
#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)
#include "device_only.h"
#else
#include <host_only.h>
extern "C" int answer() { return ANSWER + EXTRA; }
#endif
"""
HEADERS = {"src/device_only.h": "", "second/host_only.h": "#define ANSWER 1\n"}
KERNELS = """
#include <hip/hip_runtime.h>
template <class T> __global__ void tile(T* p) {
  __shared__ T shared[256];
  shared[threadIdx.x] = p[threadIdx.x];
  __syncthreads();
  p[threadIdx.x] = shared[255 - threadIdx.x];
}
template __global__ void tile<double>(double*);
__global__ void spill(int* p) {
  volatile int own[300];
  for (int i = 0; i < 300; ++i) own[i] = p[i];
  p[0] = own[p[1]];
}
"""


pytestmark = pytest.mark.usefixtures("only_the_projects_sources")


def project(folder, *, extra=0, flags="", files=None, **axes):
    settings = (
        f'[build]\nsources = ["src/*.hip"]\ninclude = ["first", "second"]\nflags = ["-DEXTRA={extra}"]\n'
    )
    return write_matrix(folder, settings + flags, files=files, **axes)


def built(matrix, index=0):
    cell = matrix.cells[index]
    if cell.toolchain.kind == "host":
        return build(matrix, emulator_target(matrix, cell, {}), jobs=1, cancel=None)
    target = native_target(matrix, cell, find_toolchain(matrix, cell.toolchain), {})
    return build(matrix, target, jobs=1, cancel=None)


def answer(result):
    assert result.ok, result.error.text
    return ctypes.CDLL(str(result.library)).answer()


@pytest.fixture
def emulated(tmp_path):
    return project(tmp_path / "a $pace: here", files={"src/my k.hip": BOTH_SIDES, **HEADERS})


def test_nothing_is_done_when_nothing_changed(emulated):
    first, second = built(emulated), built(emulated)
    assert (first.changed, second.changed) == (True, False)
    assert second.library == first.library
    assert (emulated.root / ".gfxmatrix/.gitignore").read_text() == "*\n"


def test_a_library_in_use_keeps_its_contents(emulated):
    first = built(emulated)
    contents = first.library.read_bytes()
    write_files(emulated.root, {"second/host_only.h": "#define ANSWER 2\n"})
    assert answer(built(emulated)) == 2
    assert first.library.read_bytes() == contents


def test_a_header_restored_with_an_old_date_is_noticed(emulated):
    assert answer(built(emulated)) == 1
    header = emulated.root / "second/host_only.h"
    before = header.stat()
    header.write_text("#define ANSWER 3\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert answer(built(emulated)) == 3


def test_a_new_header_that_hides_another_is_noticed(emulated):
    assert answer(built(emulated)) == 1
    write_files(emulated.root, {"first/host_only.h": "#define ANSWER 4\n"})
    assert answer(built(emulated)) == 4


PROBES = """
#define OPTIONAL "deep/by_macro.h"
#if __has_include("beside.h") || __has_include(<no_suffix>) || __has_include(OPTIONAL) || \\
    __has_include("../above.h")
#define ANSWER 2
#endif
#include <stddef.h>
#ifndef ANSWER
#define ANSWER 1
#endif
extern "C" int answer() { return ANSWER; }
"""


@pytest.mark.parametrize(
    "header", ["src/beside.h", "first/no_suffix", "second/deep/by_macro.h", "above.h", "by_flag/stddef.h"]
)
def test_a_header_is_noticed_when_it_comes_and_when_it_goes(tmp_path, header):
    matrix = project(tmp_path, files={"src/k.hip": PROBES}, flags='emulator_flags = ["-isystem", "by_flag"]')
    assert answer(built(matrix)) == 1
    write_files(tmp_path, {"first/unrelated.h": ""})
    assert not built(matrix).changed
    write_files(tmp_path, {header: "#define ANSWER 2\n"})
    assert answer(built(matrix)) == 2
    (tmp_path / header).unlink()
    assert answer(built(matrix)) == 1


def test_ccache_does_not_hide_a_new_header(tmp_path):
    files = {"src/k.hip": BOTH_SIDES, **HEADERS}
    matrix = gpu_project(tmp_path, "rocm", files, f"hip_flags = [{BARE_HIP}]")
    assert built(matrix).ok
    write_files(tmp_path, {"first/host_only.h": "#error it hides the other\n"})
    assert built(matrix).error.where == "first/host_only.h:1"


def test_flags_and_inherited_include_paths_are_noticed(emulated, monkeypatch):
    assert answer(built(emulated)) == 1
    assert answer(built(project(emulated.root, extra=10))) == 11
    (emulated.root / "second/host_only.h").unlink()
    for value in (5, 6):
        write_files(emulated.root, {f"v{value}/host_only.h": f"#define ANSWER {value}\n"})
        monkeypatch.setenv("CPATH", str(emulated.root / f"v{value}").replace(f"{emulated.root}/", ""))
        assert answer(built(project(emulated.root))) == value


def test_a_removed_source_leaves_the_library(emulated):
    write_files(emulated.root, {"src/more.hip": 'extern "C" int more() { return 0; }'})
    assert hasattr(ctypes.CDLL(str(built(emulated).library)), "more")
    (emulated.root / "src/more.hip").unlink()
    assert not hasattr(ctypes.CDLL(str(built(emulated).library)), "more")


def test_a_failure_repeats_until_it_is_mended(emulated):
    assert built(emulated).ok
    write_files(emulated.root, {"second/host_only.h": "\n#error not today\n"})
    for _ in range(2):
        result = built(emulated)
        assert (result.library, result.error.where) == (None, "second/host_only.h:2")
    lines = result.error.text.splitlines()
    assert lines[2] == "  included from src/my k.hip:5"
    assert lines[4].startswith("  repeat: gfxmatrix build --config ")
    assert lines[4].endswith(" --emulator host-cpu-fp32")
    assert "not today" in result.log.read_text()
    write_files(emulated.root, HEADERS)
    assert answer(built(emulated)) == 1


def test_a_missing_function_is_a_build_error(tmp_path):
    result = built(project(tmp_path, files={"src/k.hip": "int g();\nint f() { return g(); }"}))
    assert "undefined reference to `g()'" in result.error.text


def test_builds_at_once_compile_once(emulated):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(built, [emulated] * 3))
    assert sorted(result.changed for result in results) == [False, False, True]
    assert {answer(result) for result in results} == {1}


def test_ninja_need_not_be_on_the_path(emulated, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name in ("g++", "as", "ld"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert answer(built(emulated)) == 1


@pytest.mark.parametrize("banners", [("7.0", "8.0"), ("7.0", "7.0")])
def test_another_compiler_rebuilds(emulated, tmp_path, monkeypatch, banners):
    monkeypatch.setenv("CXX", str(tmp_path / "bin/g++"))
    for extra, banner in enumerate(banners):
        script = f'[ "$1" = --version ] && echo "g++ (test) {banner}" || exec g++ "$@" -w -DEXTRA={extra}'
        write_program(tmp_path / "bin/g++", script)
        monkeypatch.setattr(probe, "_answers", {})  # As in a new process.
        assert answer(built(emulated)) == 1 + extra


def test_old_libraries_are_pruned(emulated):
    old = built(emulated).library
    os.utime(old, (time.time() - 30 * 24 * 3600,) * 2)
    assert built(project(emulated.root, extra=1)).library.exists()
    assert not old.exists()


def gpu_project(folder, kind, files, flags=""):
    if kind == "rocm":
        return project(folder, files=files, flags=flags, toolchains=[name_of(any_hip())], archs=["gfx90a"])
    nvcc = next(each for each in installed_toolchains(None) if each.kind == "cuda")
    return project(folder, files=files, toolchains=[name_of(nvcc)], archs=["sm_90"])


GPU_KINDS = ["rocm", pytest.param("cuda", marks=needs("nvcc"))]


@pytest.mark.parametrize("kind", GPU_KINDS)
def test_a_header_of_either_side_alone_is_noticed(tmp_path, kind, monkeypatch):
    monkeypatch.setenv("CCACHE_DEPEND", "1")
    files = {"src/my k.hip": BOTH_SIDES, **HEADERS}
    matrix = gpu_project(tmp_path / "a space", kind, files, f"hip_flags = [{BARE_HIP}]")
    for header in HEADERS:
        result = built(matrix)
        assert result.ok, result.error.text
        write_files(matrix.root, {header: "#error changed\n"})
        assert built(matrix).error.where == f"{header}:1"
        write_files(matrix.root, {header: HEADERS[header]})


@needs("ccache")
def test_ccache_serves_a_second_checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_STATSLOG", str(tmp_path / "stats"))
    for name in ("one", "two"):
        files = {"src/k.hip": BOTH_SIDES, **HEADERS}
        assert built(gpu_project(tmp_path / name, "rocm", files, f"hip_flags = [{BARE_HIP}]")).ok
    assert (tmp_path / "stats").read_text().count("_cache_hit") == 1


@pytest.mark.parametrize("kind", GPU_KINDS)
def test_kernel_resources(tmp_path, kind):
    matrix = gpu_project(tmp_path, kind, {"src/k.hip": KERNELS})
    first = built(matrix)
    assert first.ok, first.error.text
    spill, tile = built(matrix).kernels
    assert (spill.name, spill.lds, tile.name, tile.lds, tile.scratch) == ("spill", 0, "tile<double>", 2048, 0)
    assert 1200 <= spill.scratch < 1300
    assert 0 < tile.vgprs < 32
    assert tile.sgprs is None if kind == "cuda" else 0 < tile.sgprs < 32


def test_line_tables_leave_the_machine_code_as_it_is(tmp_path):
    codes = []
    for name, flags in {"with": "", "without": 'hip_flags = ["-g0"]'}.items():
        library = built(gpu_project(tmp_path / name, "rocm", {"src/k.hip": KERNELS}, flags)).library
        bundle = Binary(library).section(".hip_fatbin")
        (extracted := tmp_path / f"{name}.co").write_bytes(bundle[bundle.index(b"\x7fELF") :])
        codes.append((Binary(extracted).section(".text"), bool(Binary(extracted).section(".debug_line"))))
    assert codes[0][0] and codes == [(codes[0][0], True), (codes[0][0], False)]
