"""Our segmented sum beside CUB's, on an NVIDIA GPU: `python -m benchmarks.segmented_reduce`.

Every timed result is checked exactly. Exits 1 if one is wrong or a target is missed.
"""

import ctypes
import statistics
import sys
import tempfile
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

import numpy as np

from gfxmatrix.build.support import CUDA_INCLUDE, CUDA_LINK_FLAGS, SUPPORT_SOURCES
from gfxmatrix.plugin.kernels import DeviceArray, DeviceError, KernelLibrary
from gfxmatrix.processes.commands import run_command
from kernels.primitives.dispatch import Array, type_name
from kernels.primitives.segmented import scratch

ITEMS = 2**30
CUB_TARGET = 0.95
BANDWIDTH_TARGET = 0.60
# CUB gives each segment one block: it must have work for all its threads, and the GPU enough blocks.
SUIT_CUB = (4096, 2**16, 2**20)
SUIT_FIXED_SIZE = (16, 256)
"""That overload gives a short segment a thread or a warp."""


class Contender(IntEnum):
    OURS = 0
    CUB = 1
    CUB_FIXED_SIZE = 2


def build(folder: Path) -> Path:
    here = Path(__file__)
    sources = [
        here.with_suffix(".cu"),
        here.parents[1] / "kernels/primitives/segmented.hip",
        *SUPPORT_SOURCES,
    ]
    flags = ["-std=c++17", "-O3", "-arch=native", "-DGFXMATRIX_WAVEFRONT=32", f"-I{CUDA_INCLUDE}", "-x", "cu"]
    library = folder / "segmented_reduce.so"
    link = ["-shared", "-Xcompiler=-fPIC", *CUDA_LINK_FLAGS, "-o", str(library)]
    finished = run_command(["nvcc", *flags, *map(str, sources), *link], timeout=900)
    if not finished.ok:
        sys.exit(f"nvcc failed:\n{finished.output}")
    return library


def segmentations() -> Iterator[tuple[int | None, Array]]:
    """The length of all segments, if they have one, and the offsets."""
    for length in (*SUIT_FIXED_SIZE, *SUIT_CUB, 2**28):
        yield length, np.arange(0, ITEMS + 1, length)
    # A power law from 8 items up: most segments are tiny, and most items are in a few huge ones.
    lengths = np.minimum(8 / np.random.default_rng(0).random(2**24), 2**27).astype(np.int64)
    ends = np.cumsum(lengths)
    yield None, np.concatenate([[0], ends[ends < ITEMS], [ITEMS]])


class Bench:
    def __init__(self, library: KernelLibrary) -> None:
        self.library = library
        self.scratch = scratch(library)
        self.inputs = {"fp32": library.empty(ITEMS, np.float32), "fp16": library.empty(ITEMS, np.float16)}
        self.prefix_sums = library.empty(ITEMS + 1, np.int32)
        arrays = (self.inputs["fp16"], self.inputs["fp32"], self.prefix_sums)
        library.call("bench_generate", *arrays, ITEMS, self.scratch, self.scratch.size)

    def seconds(self, values: DeviceArray, offsets: DeviceArray, contender: Contender) -> float:
        count = offsets.size - 1
        sums, wrong = self.library.empty(count, np.float32), self.library.zeros(1, np.int32)
        sums.fill_bytes(0xFF)
        milliseconds = ctypes.c_float()
        problem = (type_name(values.dtype), values, ITEMS, offsets, count, sums)
        self.library.call(
            "bench_time",
            int(contender),
            *problem,
            self.scratch,
            self.scratch.size,
            ctypes.byref(milliseconds),
        )
        self.library.call("bench_count_wrong", sums, self.prefix_sums, offsets, count, wrong)
        if mistakes := wrong.numpy()[0]:
            sys.exit(f"{contender.name} got {mistakes} of {count} sums wrong")
        sums.free()
        return milliseconds.value / 1000


def print_heading(library: KernelLibrary) -> tuple[float, bool]:
    """Returns the rated bandwidth, and whether this CUB has the fixed-size overload."""
    name, peak = ctypes.create_string_buffer(256), ctypes.c_double()
    version, has_fixed_size = ctypes.c_int(), ctypes.c_bool()
    library.call("bench_device", name, ctypes.byref(peak))
    library.call("bench_cub", ctypes.byref(version), ctypes.byref(has_fixed_size))
    cub = f"CUB {version.value // 100_000}.{version.value // 100 % 1000}.{version.value % 100}"
    lack = "" if has_fixed_size else ", which has no fixed-size overload"
    print(f"{name.value.decode()}, rated at {peak.value / 1e9:,.0f} GB/s; {cub}{lack}.\n")
    print("| dtype | Segment length | Ours, ms | CUB, ms | Fixed-size, ms | Of rated bandwidth | Speed-up |")
    print("|---|---|---:|---:|---:|---:|---:|")
    return peak.value, has_fixed_size.value


def compare_sums(library: KernelLibrary) -> bool:
    peak, has_fixed_size = print_heading(library)
    bench, met, fair = Bench(library), True, []
    for length, host_offsets in segmentations():
        offsets = library.to_device(host_offsets)
        contenders = list(Contender)[: 3 if has_fixed_size and length else 2]
        for dtype, values in bench.inputs.items():
            ours, cub, *fixed = (bench.seconds(values, offsets, each) for each in contenders)
            share = (ITEMS * values.dtype.itemsize + offsets.size * (8 + 4)) / ours / peak
            speed_up = min([cub, *fixed]) / ours
            met &= cub / ours >= CUB_TARGET and share >= BANDWIDTH_TARGET
            is_fair = length in SUIT_CUB or (fixed and length in SUIT_FIXED_SIZE)
            fair += [speed_up] if is_fair else []
            times = " | ".join([*(f"{each * 1e3:.3f}" for each in (ours, cub, *fixed)), ""][:3])
            label = f"{length:,}" if length else "skewed"
            print(f"| {dtype} | {label} | {times} | {share:.0%} | {speed_up:.2f} × |")
    print(
        f"\nWhere CUB suits the lengths: {min(fair):.2f} × to {max(fair):.2f} × its faster overload;"
        f" geometric mean {statistics.geometric_mean(fair):.2f} ×."
    )
    return met


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        library = KernelLibrary(build(Path(folder)))
    try:
        met = compare_sums(library)
    except DeviceError as error:
        sys.exit(f"This benchmark needs an NVIDIA GPU with 12 GiB free. {error}")
    if not met:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
