"""The commands that build HIP source for the CPU emulator."""

import sys
from collections.abc import Sequence
from pathlib import Path

_EMULATOR = Path(__file__).parent / "native"

# Compile these with compile_command, and link them into the library.
RUNTIME_SOURCES = (_EMULATOR / "runtime.cpp",)

_WAVEFRONT_MACROS = ("GFXMATRIX_WAVEFRONT", "__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__")
_FLAGS = (
    "-std=c++17",
    "-O1",  # half the compile time of -O2, and the time of a run goes to switching lanes anyway
    "-fPIC",
    "-fno-semantic-interposition",
    "-fno-strict-aliasing",  # kernels reinterpret memory freely
    "-fwrapv",  # an overflowing 32-bit offset must wrap, not be widened by the optimiser
    "-fsigned-char",  # as on the GPU, also on aarch64
    "-ffp-contract=off",  # the same bits on every host
    "-DGFXMATRIX_EMULATOR",
    "-D__HIPCC__",
    "-D__HIP_PLATFORM_AMD__",
    f"-I{_EMULATOR / 'include'}",
)


def compile_command(
    compiler: Path | str,
    wavefront: int,
    flags: Sequence[str],
    source: Path | str,
    obj: Path | str,
    depfile: Path | str,
) -> list[str]:
    """Compile one file with g++ or clang++. `flags` come last, so they override the defaults."""
    driver = [sys.executable, "-m", "gfxmatrix.emulator.driver", str(source), str(obj), str(depfile)]
    sizes = [f"-D{name}={wavefront}" for name in _WAVEFRONT_MACROS]
    return [*driver, str(compiler), *_FLAGS, *sizes, *flags]


def link_command(compiler: Path | str, objects: Sequence[Path | str], library: Path | str) -> list[str]:
    # Two libraries in one process each keep their own kernels and device.
    private = ["-Wl,-Bsymbolic", "-Xlinker", f"--version-script={_EMULATOR / 'exports.map'}"]
    options = ["-shared", "-pthread", "-Wl,--no-undefined", *private]
    return [str(compiler), *options, *map(str, objects), "-o", str(library)]
