"""The commands that build HIP source for the CPU emulator."""

import sys
from collections.abc import Sequence
from pathlib import Path

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.emulator.dialect import Dialect

_EMULATOR = Path(__file__).parent / "native"
_INCLUDE = _EMULATOR / "include"
_HIP_ON_CUDA = Path(__file__).parents[1] / "build/native/cuda"

# Compile these with compile_command, and link them into the library.
RUNTIME_SOURCES = (_EMULATOR / "runtime.cpp",)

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
)


def _language(dialect: Dialect) -> list[str]:
    flags = [f"-D{name}={value}" for name, value in dialect.macros.items()]
    if dialect.vendor is Vendor.CUDA:  # nvcc includes its runtime's header unasked.
        return [*flags, f"-I{_INCLUDE / 'cuda'}", f"-I{_HIP_ON_CUDA}", "-include", "cuda_runtime.h"]
    if dialect.vendor is Vendor.ROCM:
        flags.append("-Werror=narrowing")  # clang refuses `int{wide}`, where g++ only warns
    # A folder of its own, so that __has_include tells the truth.
    fp8 = [f"-I{_INCLUDE / 'rocm6.2'}"] if dialect.version >= (6, 2) else []
    return [*flags, f"-I{_INCLUDE}", *fp8]


def compile_command(
    compiler: Path | str,
    dialect: Dialect,
    flags: Sequence[str],
    source: Path | str,
    obj: Path | str,
    depfile: Path | str,
) -> list[str]:
    """Compile one file with g++ or clang++. `flags` come last, so they override the defaults."""
    driver = [sys.executable, "-m", "gfxmatrix.emulator.driver", str(source), str(obj), str(depfile)]
    return [*driver, str(compiler), *_FLAGS, *_language(dialect), *flags]


def link_command(compiler: Path | str, objects: Sequence[Path | str], library: Path | str) -> list[str]:
    # Two libraries in one process each keep their own kernels and device.
    private = ["-Wl,-Bsymbolic", "-Xlinker", f"--version-script={_EMULATOR / 'exports.map'}"]
    options = ["-shared", "-pthread", "-Wl,--no-undefined", *private]
    return [str(compiler), *options, *map(str, objects), "-o", str(library)]
