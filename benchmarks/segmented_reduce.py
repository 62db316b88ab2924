"""Our segmented sum beside CUB's, on an NVIDIA GPU: `python -m benchmarks.segmented_reduce`.

Every timed result is checked exactly. Exits 1 if one is wrong or a target is missed.
"""

import ctypes
import itertools
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gfxmatrix.build.support import CUDA_INCLUDE, CUDA_LINK_FLAGS, SUPPORT_SOURCES
from gfxmatrix.plugin.kernels import DeviceArray, DeviceError, KernelLibrary
from gfxmatrix.processes.commands import run_command
from kernels.primitives.dispatch import Array, type_name
from kernels.primitives.segmented import scratch, sum_indices

ITEMS = 2**30
CUB_TARGET = 0.95
BANDWIDTH_TARGET = 0.60
LARGE_INDEX_TARGET_SECONDS = 1.0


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


def segmentations() -> Iterator[tuple[str, Array]]:
    for name, length in {"16": 16, "256": 256, "4,096": 4096, "2^20": 2**20, "2^28": 2**28}.items():
        yield name, np.arange(0, ITEMS + 1, length)
    # A power law from 8 items up: most segments are tiny, and most items are in a few huge ones.
    lengths = np.minimum(8 / np.random.default_rng(0).random(2**24), 2**27).astype(np.int64)
    ends = np.cumsum(lengths)
    yield "skewed", np.concatenate([[0], ends[ends < ITEMS], [ITEMS]])


class Bench:
    def __init__(self, library: KernelLibrary) -> None:
        self.library = library
        self.scratch = scratch(library)
        self.inputs = {"fp32": library.empty(ITEMS, np.float32), "fp16": library.empty(ITEMS, np.float16)}
        self.prefix_sums = library.empty(ITEMS + 1, np.int32)
        arrays = (self.inputs["fp16"], self.inputs["fp32"], self.prefix_sums)
        library.call("bench_generate", *arrays, ITEMS, self.scratch, self.scratch.size)

    def seconds(self, values: DeviceArray, offsets: DeviceArray, *, cub: bool) -> float:
        count = offsets.size - 1
        sums, wrong = self.library.empty(count, np.float32), self.library.zeros(1, np.int32)
        sums.fill_bytes(0xFF)
        milliseconds = ctypes.c_float()
        problem = (type_name(values.dtype), values, ITEMS, offsets, count, sums)
        self.library.call(
            "bench_time", cub, *problem, self.scratch, self.scratch.size, ctypes.byref(milliseconds)
        )
        self.library.call("bench_count_wrong", sums, self.prefix_sums, offsets, count, wrong)
        if mistakes := wrong.numpy()[0]:
            sys.exit(f"{'CUB' if cub else 'gfxmatrix'} got {mistakes} of {count} sums wrong")
        sums.free()
        return milliseconds.value / 1000


def compare_sums(library: KernelLibrary) -> bool:
    name, peak = ctypes.create_string_buffer(256), ctypes.c_double()
    library.call("bench_device", name, ctypes.byref(peak))
    print(f"{name.value.decode()}, rated at {peak.value / 1e9:,.0f} GB/s. Bytes: values, offsets and sums.\n")
    print(
        "| dtype | Segment length | Ours, ms | CUB, ms | Ours, GB/s | Of rated bandwidth | Speed over CUB |"
    )
    print("|---|---|---:|---:|---:|---:|---:|")
    bench, met = Bench(library), True
    for length, host_offsets in segmentations():
        offsets = library.to_device(host_offsets)
        for dtype, values in bench.inputs.items():
            ours, cub = (bench.seconds(values, offsets, cub=cub) for cub in (False, True))
            rate = (ITEMS * values.dtype.itemsize + offsets.size * (8 + 4)) / ours
            met &= cub / ours >= CUB_TARGET and rate / peak.value >= BANDWIDTH_TARGET
            print(
                f"| {dtype} | {length} | {ours * 1e3:.3f} | {cub * 1e3:.3f} | {rate / 1e9:,.0f} "
                f"| {rate / peak.value:.0%} | {cub / ours:.2f} × |"
            )
    return met


def time_large_index(library: KernelLibrary) -> bool:
    offsets = [0, 2**31 + 5, 2**34 - 1, 2**35]
    started = time.perf_counter()
    sums = sum_indices(library, np.array(offsets)).tolist()
    seconds = time.perf_counter() - started
    if sums != [(b * (b - 1) - a * (a - 1)) // 2 % 2**64 for a, b in itertools.pairwise(offsets)]:
        sys.exit("the large-index sums are wrong")
    print(f"\nLarge indices, 2^35 items: {seconds * 1e3:.1f} ms, with allocation and copies.")
    return seconds < LARGE_INDEX_TARGET_SECONDS


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        library = KernelLibrary(build(Path(folder)))
    try:
        met = [compare_sums(library), time_large_index(library)]
    except DeviceError as error:
        sys.exit(f"This benchmark needs an NVIDIA GPU with 12 GiB free. {error}")
    if not all(met):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
