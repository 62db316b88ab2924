"""cuSPARSE's SpMM, called directly. torch only holds the memory, and has already loaded the library."""

import ctypes
from collections.abc import Callable, Iterator
from ctypes import byref, c_float, c_int64, c_size_t, c_void_p

import torch

ALGORITHMS = {"default": 0, "alg1": 4, "alg2": 6, "alg3": 12}
_TYPES = {torch.float32: 0, torch.float16: 2}
_INDEX_32, _COLUMN_ORDER, _ROW_ORDER, _NOT_SUPPORTED = 2, 1, 2, 10


class NotSupported(Exception):
    pass


class Cusparse:
    def __init__(self) -> None:
        self._library = ctypes.CDLL("libcusparse.so.12")
        self._handle = self._create("Create")
        version = ctypes.c_int()
        self._call("GetVersion", self._handle, byref(version))
        self.version = f"{version.value // 1000}.{version.value // 100 % 10}.{version.value % 100}"

    def products(
        self, a: tuple[torch.Tensor, ...], b: torch.Tensor, c: torch.Tensor
    ) -> Iterator[tuple[str, Callable[[], None]]]:
        """Each way to compute C = A B, ready to run: every algorithm, batched and as a call per matrix."""
        batches = {"": [slice(None)]}
        if len(c) > 1:
            batches[" in a loop"] = [slice(i, i + 1) for i in range(len(c))]
        for name, algorithm in ALGORITHMS.items():
            for how, parts in batches.items():
                if name == "alg3" and len(parts) < len(c):
                    continue  # it has no batched form, and says so on the terminal
                try:
                    calls = [self._prepare([x[i] for x in a], b[i], c[i], algorithm) for i in parts]
                except NotSupported:
                    continue
                yield name + how, _in_turn(calls)

    def _prepare(
        self, a: list[torch.Tensor], b: torch.Tensor, c: torch.Tensor, algorithm: int
    ) -> Callable[[], None]:
        """Sizes the workspace and preprocesses, neither of which is timed."""
        offsets, _, values = a
        sizes = map(c_int64, (c.shape[1], b.shape[1], values.shape[1]))
        pointers = (c_void_p(array.data_ptr()) for array in a)
        sparse = self._create("CreateCsr", *sizes, *pointers, _INDEX_32, _INDEX_32, 0, _TYPES[values.dtype])
        if len(c) > 1:
            self._call(
                "CsrSetStridedBatch", sparse, len(c), c_int64(offsets.stride(0)), c_int64(values.stride(0))
            )
        alpha, beta = byref(c_float(1)), byref(c_float(0))
        operands = (self._handle, 0, 0, alpha, sparse, self._dense(b), beta, self._dense(c))
        arguments = (*operands, _TYPES[c.dtype], algorithm)
        size = c_size_t()
        self._call("SpMM_bufferSize", *arguments, byref(size))
        workspace = torch.empty(max(size.value, 1), dtype=torch.uint8, device=c.device)
        self._call("SpMM_preprocess", *arguments, c_void_p(workspace.data_ptr()))

        def run() -> None:
            self._call("SpMM", *arguments, c_void_p(workspace.data_ptr()))

        run()
        return run

    def _dense(self, batch: torch.Tensor) -> c_void_p:
        count, rows, columns = batch.shape
        order = _ROW_ORDER if batch.stride(2) == 1 else _COLUMN_ORDER
        sizes = map(c_int64, (rows, columns, max(batch.stride()[1:])))
        matrix = self._create("CreateDnMat", *sizes, c_void_p(batch.data_ptr()), _TYPES[batch.dtype], order)
        if count > 1:
            self._call("DnMatSetStridedBatch", matrix, count, c_int64(batch.stride(0)))
        return matrix

    def _create(self, name: str, *arguments: object) -> c_void_p:
        created = c_void_p()
        self._call(name, byref(created), *arguments)
        return created

    def _call(self, name: str, *arguments: object) -> None:
        status = self._library[f"cusparse{name}"](*arguments)
        if status == _NOT_SUPPORTED:
            raise NotSupported
        if status:
            raise RuntimeError(f"cusparse{name} returned {status}")


def _in_turn(calls: list[Callable[[], None]]) -> Callable[[], None]:
    def run() -> None:
        for call in calls:
            call()

    return run
