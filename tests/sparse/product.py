"""One SpMM problem: random operands on the device, and what they should give, in 64-bit arithmetic."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from kernels.primitives.dispatch import accumulator
from kernels.sparse.spmm import Operation, Problem, spmm
from tests.primitives.cases import FP8
from tests.sparse.operands import DenseOperand, Layout, upload_csr

DTYPES = ("fp16", "bf16", "fp32", "fp64", "complex64", "complex128", "int8", *FP8)

# NaN, which spoils any sum that reads B's padding. C's is a small number: a stray update leaves NaN as it is.
B_FILLER, FNUZ_B_FILLER, C_FILLER = 0xFF, 0x80, 0x3C


@dataclass(frozen=True, kw_only=True)
class Settings:
    n: int = 8
    count_b: int = 1
    alpha: complex = 2 - 1.5j  # both are cast to the output type
    beta: complex = -3 + 0.5j
    operation_a: Operation = Operation.none
    operation_b: Operation = Operation.none
    layout_b: Layout = field(default_factory=Layout)
    layout_c: Layout = field(default_factory=Layout)
    gap_a: int = 0
    base: int = 0
    index_types: tuple = (np.int32, np.int32)
    output_type: type | None = None
    value_range: tuple | None = None
    whole_numbers: bool = False


def widened(values):
    return values.astype({"c": np.complex128, "i": np.int64}.get(values.dtype.kind, np.float64), copy=False)


def applied(operation, matrix):
    if operation == Operation.none:
        return matrix
    return matrix.T.conj() if operation == Operation.conjugate_transpose else matrix.T


class Product:
    """`patterns` are the matrices A as stored, one per batch or one for all. Their values are replaced."""

    def __init__(self, kernels, rng, assert_close, input_type, patterns, settings):
        self._kernels, self._rng, self._assert_close = kernels, rng, assert_close
        self._patterns, self._settings = patterns, settings
        self._input_type = np.dtype(input_type)
        self._output_type = np.dtype(settings.output_type or accumulator(input_type))
        m, k = applied(settings.operation_a, patterns[0]).shape
        b_shape = (k, settings.n) if settings.operation_b == Operation.none else (settings.n, k)

        self.a_values = [self.random((pattern.nnz,), self._input_type) for pattern in patterns]
        self.b_values = self.random((settings.count_b, *b_shape), self._input_type)
        self.c_values = self.random((max(len(patterns), settings.count_b), m, settings.n), self._output_type)
        nan = FNUZ_B_FILLER if self._input_type.name.endswith("fnuz") else B_FILLER
        self.b = DenseOperand(kernels, self.b_values.shape, self._input_type, settings.layout_b, nan)
        self.c = DenseOperand(kernels, self.c_values.shape, self._output_type, settings.layout_c, C_FILLER)
        scalars = np.array([settings.alpha, settings.beta])
        self.scalars = (scalars if self._output_type.kind == "c" else scalars.real).astype(self._output_type)
        self._device_scalars = kernels.empty(2, self._output_type)

    def random(self, shape, dtype):
        is_integer = self._input_type.kind == "i"
        low, high = self._settings.value_range or ((-128, 127) if is_integer else (-1, 1))
        parts = (*shape, 2) if dtype.kind == "c" else shape
        if is_integer or self._settings.whole_numbers:
            values = self._rng.integers(int(low), int(high), parts, np.int32, endpoint=True)
        else:
            values = self._rng.uniform(low, high, parts)
        if dtype.kind == "c":
            values = values.astype(np.float64, copy=False).view(np.complex128)[..., 0]
        return values.astype(dtype, copy=False)

    def upload(self, *, scalars_on_device=False):
        """Puts the operands, as the test may have changed them, on the device."""
        settings = self._settings
        layout = {"base": settings.base, "index_types": settings.index_types, "gap": settings.gap_a}
        a = upload_csr(self._kernels, self._patterns, self.a_values, **layout)
        self.b.write(self.b_values)
        self.c.write(self.c_values)
        self._device_scalars.write(self.scalars)
        alpha = self._device_scalars.pointer if scalars_on_device else self.scalars.ctypes.data
        operands = a, self.b.description, self.c.description, settings.operation_a, settings.operation_b
        return Problem(*operands, alpha, alpha + self.scalars.itemsize, scalars_on_device)

    def check(self):
        spmm(self._kernels, self.upload())
        self.assert_result(self.c.read())

    def assert_result(self, first, *others):
        for i in range(len(self.c_values)):
            expected, bound = self._expected(i)
            self._assert_close(first[i], expected, rtol=0, atol=bound)
            for other in others:
                if not np.array_equal(other[i], first[i]):  # far cheaper than a second comparison
                    self._assert_close(other[i], expected, rtol=0, atol=bound)

    def _expected(self, i):
        """C[i], and for each element the error that rounding its own terms in the output type can explain."""
        pattern, values = self._patterns[i % len(self._patterns)], self.a_values[i % len(self._patterns)]
        a, a_size = (
            applied(
                self._settings.operation_a, csr_array((x, pattern.indices, pattern.indptr), pattern.shape)
            )
            for x in (widened(values), abs(widened(values)))
        )
        b = np.ascontiguousarray(
            applied(self._settings.operation_b, widened(self.b_values[i % len(self.b_values)]))
        )
        c = widened(self.c_values[i])
        alpha, beta = widened(self.scalars)
        expected = (alpha * (a @ b) if alpha else np.zeros_like(c)) + (beta * c if beta else 0)
        if self._output_type.kind == "i":
            return expected.astype(self._output_type), 0
        terms = (abs(alpha) * (a_size @ abs(b)) if alpha else 0) + (abs(beta) * abs(c) if beta else 0)
        roundings = 4 + 2 * np.sqrt(np.diff(a.tocsr().indptr))[:, None]
        return expected, np.nan_to_num(terms * roundings * np.finfo(self._output_type).eps, copy=False)
