"""Times our CSR SpMM beside cuSPARSE's fastest algorithm for each case, and checks both.

Run `python -m benchmarks.spmm` on a machine with an NVIDIA GPU, nvcc, and torch built for CUDA.
"""

import argparse
import os
import statistics
import sys
from collections.abc import Callable, Iterator
from ctypes import addressof, byref, c_float
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import torch

from benchmarks.spmm_cusparse import Cusparse
from gfxmatrix.build.builder import build, native_target
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.plugin.kernels import KernelLibrary
from gfxmatrix.toolchains.discovery import find_toolchain
from kernels.sparse.spmm import CsrBatch, DenseBatch, Order, Problem, Status, Type

ROWS, MEAN_ROW_LENGTH, BATCH = 2**20, 16, 16
TARGET_MEAN, TARGET_WORST = 1.0, 0.6
REPEATS = 15
ONE, ZERO = c_float(1), c_float(0)


@dataclass(frozen=True)
class Workload:
    """C = A B, with `count` different square matrices A that have ROWS rows in all. C is fp32."""

    name: str
    a: tuple[torch.Tensor, torch.Tensor, torch.Tensor]
    b: torch.Tensor
    c: torch.Tensor
    expected: torch.Tensor

    def is_computed_by(self, run: Callable[[], None]) -> bool:
        self.c.fill_(torch.nan)
        run()
        errors = (self.c - self.expected).norm(dim=2)
        return bool((errors <= 1e-4 * (self.expected.norm(dim=2) + 1)).all())


def row_lengths(rows: int, pattern: str) -> torch.Tensor:
    if pattern == "uniform":
        return torch.full((rows,), MEAN_ROW_LENGTH)
    # In 2^20 rows, the median length is 6 and the longest is 222,031.
    weights = torch.arange(1, rows + 1, dtype=torch.float64) ** -0.8
    lengths = (weights * (MEAN_ROW_LENGTH * rows / weights.sum())).round().clamp(max=rows // 4).long()
    return lengths[torch.randperm(rows)]


def make_workload(dtype: torch.dtype, n: int, pattern: str, count: int, order: Order) -> Workload:
    rows = ROWS // count
    b = torch.randn(count, rows, n).to(dtype)
    expected = torch.zeros(count, rows, n, dtype=torch.float64)
    # A batch shares its row lengths: cuSPARSE's batched call gave wrong results when they differed.
    lengths = row_lengths(rows, pattern)
    row_of = torch.repeat_interleave(lengths)
    offsets = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
    # An entry falls anywhere in its own stretch of the row, so that columns are sorted and distinct.
    stretch = (rows // lengths)[row_of]
    stretch_start = (torch.arange(len(row_of)) - offsets[row_of]) * stretch
    matrices = []
    for i in range(count):
        columns = stretch_start + torch.randint_like(row_of, rows) % stretch
        values = torch.randn(len(row_of)).to(dtype)
        for row, column, value in zip(*(x.split(2**21) for x in (row_of, columns, values)), strict=True):
            expected[i].index_add_(0, row, value.double()[:, None] * b[i, column].double())
        matrices.append((offsets.int(), columns.int(), values))
    offsets, columns, values = map(torch.stack, zip(*matrices, strict=True))
    c = torch.empty(count, rows, n)
    if order == Order.column:
        b, c = b.mT.contiguous().mT, c.mT.contiguous().mT
    name = f"fp{8 * dtype.itemsize} | {n} | {pattern} | {count}"
    return Workload(name, (offsets, columns, values), b, c, expected)


def workloads(order: Order) -> Iterator[Workload]:
    torch.set_default_device("cuda")
    torch.manual_seed(0)
    cases = product((torch.float32, torch.float16), (8, 64), ("uniform", "power-law"), (1, BATCH))
    for dtype, n, pattern, count in cases:
        yield make_workload(dtype, n, pattern, count, order)


def our_product(kernels: KernelLibrary, work: Workload) -> Callable[[], None]:
    def type_of(tensor: torch.Tensor) -> Type:
        return Type[str(tensor.dtype).removeprefix("torch.")]

    def dense(x: torch.Tensor) -> DenseBatch:
        order = Order.row if x.stride(2) == 1 else Order.column
        return DenseBatch(
            x.data_ptr(), type_of(x), order, *x.shape[1:], max(x.stride()[1:]), len(x), x.stride(0)
        )

    offsets, _, values = work.a
    count, rows, _ = work.c.shape
    a = CsrBatch(*(x.data_ptr() for x in work.a), *map(type_of, work.a), rows, rows, values.shape[1])
    a.count, a.offsets_stride, a.entries_stride = count, offsets.stride(0), values.stride(0)
    problem = Problem(a, dense(work.b), dense(work.c), alpha=addressof(ONE), beta=addressof(ZERO))
    function = kernels.symbol("sparse_spmm")

    def run() -> None:
        if status := function(byref(problem), None):
            raise RuntimeError(Status(status).name)

    return run


def milliseconds(run: Callable[[], None]) -> float:
    """The median of back-to-back runs. Every workload is larger than the cache."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(REPEATS + 1)]
    for event in events:
        run()
        event.record()
    torch.cuda.synchronize()
    return float(statistics.median(map(torch.cuda.Event.elapsed_time, events, events[1:])))


def fastest_peer(cusparse: Cusparse, work: Workload) -> tuple[float, str]:
    times = []
    for name, run in cusparse.products(work.a, work.b, work.c):
        if work.is_computed_by(run):
            times.append((milliseconds(run), name))
        else:
            print(f"cuSPARSE {name} is left out of {work.name}: its result is wrong", file=sys.stderr)
    return min(times)


def compare(kernels: KernelLibrary, order: Order) -> bool:
    cusparse = Cusparse()
    print(f"{torch.cuda.get_device_name()}, cuSPARSE {cusparse.version}, B and C in {order.name} order\n")
    print("| Type | N | Rows | Batch | Ours, ms | cuSPARSE, ms | Its best algorithm | Speed-up |")
    print("|---|--:|---|--:|--:|--:|---|--:|")
    ratios = []
    for work in workloads(order):
        run = our_product(kernels, work)
        if not work.is_computed_by(run):
            sys.exit(f"our result is wrong for {work.name}")
        ours, (theirs, algorithm) = milliseconds(run), fastest_peer(cusparse, work)
        ratios.append(theirs / ours)
        print(f"| {work.name} | {ours:.3f} | {theirs:.3f} | {algorithm} | {ratios[-1]:.2f} |", flush=True)
    mean, worst = statistics.geometric_mean(ratios), min(ratios)
    print(f"\nGeometric mean {mean:.2f} (target {TARGET_MEAN}), worst {worst:.2f} (target {TARGET_WORST})")
    return mean >= TARGET_MEAN and worst >= TARGET_WORST


def cell_library() -> KernelLibrary:
    """The very library that the CUDA cells test."""
    matrix = load_matrix(Path(__file__).parents[1] / "test_matrix.toml")
    cell = next(cell for cell in matrix.cells if cell.toolchain.kind == "cuda")
    installed = find_toolchain(matrix, cell.toolchain)
    target = installed and native_target(matrix, cell, installed, {})
    if not target:
        sys.exit(f"{cell.toolchain.title} is not installed")
    result = build(matrix, target, jobs=os.cpu_count() or 1)
    if not result.library:
        sys.exit(result.error.text if result.error else "the matrix builds no kernels")
    return KernelLibrary(result.library)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--order", choices=Order.__members__, default="row", help="of B and C")
    order = Order[parser.parse_args().order]
    if not torch.cuda.is_available():
        sys.exit("this benchmark needs an NVIDIA GPU, and torch built for CUDA")
    if not compare(cell_library(), order):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
