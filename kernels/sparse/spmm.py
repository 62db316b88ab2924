"""Batched CSR SpMM from Python: the declarations of spmm.h, and its functions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import Structure, byref, c_int64, c_void_p
from enum import IntEnum

from gfxmatrix.testing import KernelLibrary

Status = IntEnum(
    "Status", "success invalid_pointer invalid_size invalid_value not_implemented device_error", start=0
)
# The names are numpy's.
Type = IntEnum(
    "Type",
    "int8 int32 int64 float16 bfloat16 float32 float64 complex64 complex128 "
    "float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz",
    start=0,
)
Operation = IntEnum("Operation", "none transpose conjugate_transpose", start=0)
Order = IntEnum("Order", "row column", start=0)


def _fields(c_type: type, names: str) -> list[tuple[str, type]]:
    return [(name, c_type) for name in names.split()]


class CsrBatch(Structure):
    _fields_ = (
        *_fields(c_void_p, "offsets indices values"),
        *_fields(c_int64, "offset_type index_type type rows columns entries base"),
        *_fields(c_int64, "count offsets_stride entries_stride"),
    )


class DenseBatch(Structure):
    _fields_ = (
        ("values", c_void_p),
        *_fields(c_int64, "type order rows columns leading_dimension count stride"),
    )


class Origin(Structure):
    _fields_ = _fields(c_int64, "row column entry dense_column batch")


class Problem(Structure):
    _fields_ = (
        ("a", CsrBatch),
        *_fields(DenseBatch, "b c"),
        *_fields(c_int64, "operation_a operation_b"),
        *_fields(c_void_p, "alpha beta"),
        ("scalars_on_device", c_int64),
        ("origin", Origin),
    )


class SpmmError(Exception):
    def __init__(self, status: Status) -> None:
        super().__init__(status.name)
        self.status = status


def spmm(kernels: KernelLibrary, problem: Problem) -> None:
    """Runs the product, and waits for it."""
    _call(kernels, "sparse_spmm", byref(problem), None)


@contextmanager
def captured_spmm(kernels: KernelLibrary, problem: Problem) -> Iterator[Callable[[], None]]:
    """Captures the product in a graph without running it. Gives a function that replays the graph."""
    graph = c_void_p()
    _call(kernels, "sparse_spmm_capture", byref(problem), byref(graph))
    try:
        yield lambda: _call(kernels, "sparse_graph_launch", graph)
    finally:
        kernels.symbol("sparse_graph_destroy")(graph)


def _call(kernels: KernelLibrary, name: str, *arguments: object) -> None:
    if status := Status(kernels.call(name, *arguments, check=False)):
        raise SpmmError(status)
