"""torch's sparse products on the cell's device, against dense ones in 64 bits on the CPU.

Nothing here catches an exception: what torch lacks is a rule in test_matrix.toml.
"""

from itertools import product

import numpy as np
import pytest
import torch

pytestmark = [
    pytest.mark.gfx_dtypes(
        "fp16", "bf16", "fp32", "fp64", "complex64", "complex128", "int8", "int32", "int64"
    ),
    pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta"),
]

LAYOUTS = {"coo": torch.sparse_coo, "csr": torch.sparse_csr, "csc": torch.sparse_csc}
layouts = pytest.mark.parametrize("layout", LAYOUTS)


def shapes(cases):
    return pytest.mark.parametrize(("m", "k", "n"), cases, ids=["x".join(map(str, case)) for case in cases])


SHAPES = [(1, 1, 1), (17, 9, 5), (40, 70, 33)]
GRID = list(product([0, 1, 9], [0, 1, 8], [0, 1, 10]))
EMPTY_SHAPES = [shape for shape in GRID if 0 in shape]


class Operands:
    def __init__(self, dtype, device, rng, assert_close):
        self.dtype, self.device, self.rng, self.assert_close = dtype, device, rng, assert_close
        self.wide = torch.complex128 if dtype.is_complex else torch.float64
        if dtype.is_integer:
            self.alpha, self.beta = 2, -1
        else:
            self.alpha, self.beta = (0.5 - 1.5j, -2 + 0.25j) if dtype.is_complex else (0.5, -2.0)

    def dense(self, *shape):
        """On the CPU, in the wide type, and exact in the cell's."""
        if self.dtype.is_integer:
            return torch.from_numpy(self.rng.choice([-2.0, -1.0, 1.0, 2.0], shape))
        values = self.rng.uniform(-1, 1, shape)
        if self.dtype.is_complex:
            values = values + 1j * self.rng.uniform(-1, 1, shape)
        return torch.from_numpy(values).to(self.dtype.torch).to(self.wide)

    def holey(self, *shape):
        """About a quarter is not zero. The matrices of a batch differ, with equal counts, as CSR needs."""
        size = shape[-2] * shape[-1]
        kept = np.broadcast_to(np.arange(size) < (size + 3) // 4, (*shape[:-2], size))
        return self.dense(*shape) * torch.from_numpy(self.rng.permuted(kept, axis=-1).reshape(shape))

    def put(self, tensor, layout=None):
        tensor = tensor.to(self.dtype.torch)
        return (tensor.to_sparse(layout=LAYOUTS[layout]) if layout else tensor).to(self.device)

    def check(self, actual, a, b, c=None, alpha=1, beta=0):
        """torch may round each partial sum, so the bound grows with the terms' size and number."""
        expected, terms = alpha * (a @ b), abs(alpha) * (a.abs() @ b.abs())
        if beta:
            expected, terms = expected + beta * c, terms + abs(beta) * c.abs()
        assert (actual.dtype, actual.device.type) == (self.dtype.torch, torch.device(self.device).type)
        actual = actual.cpu().to_dense()
        if self.dtype.is_integer:
            self.assert_close(actual, expected.long().to(actual.dtype))
        else:
            bound = terms * torch.finfo(actual.dtype).eps * (2 + a.shape[-1] ** 0.5 / 2)
            self.assert_close(actual, expected, rtol=0, atol=bound.numpy() + torch.finfo(actual.dtype).tiny)

    def check_addmm(self, function, a, b, c, layouts):
        scalars = {"alpha": self.alpha, "beta": self.beta}
        layout_a, layout_b, layout_c = layouts
        actual = function(self.put(c, layout_c), self.put(a, layout_a), self.put(b, layout_b), **scalars)
        assert actual.layout == LAYOUTS.get(layout_c, torch.strided)
        self.check(actual, a, b, c, **scalars)


@pytest.fixture
def make(dtype, device, rng, assert_close):
    return Operands(dtype, device, rng, assert_close)


@shapes(SHAPES)
@layouts
def test_addmm(make, layout, m, k, n):
    make.check_addmm(torch.addmm, make.holey(m, k), make.dense(k, n), make.dense(m, n), (layout, None, None))


@layouts
def test_addmm_column_major(make, layout):
    b, c = make.dense(6, 9).mT, make.dense(6, 17).mT
    make.check_addmm(torch.addmm, make.holey(17, 9), b, c, (layout, None, None))


@layouts
def test_addmm_into_a_strided_view(make, layout):
    a, b, c = make.holey(17, 9), make.dense(9, 5), make.dense(17, 5)
    buffer = make.put(torch.ones(17, 10))
    torch.addmm(make.put(c), make.put(a, layout), make.put(b), beta=make.beta, out=buffer[:, ::2])
    make.check(buffer[:, ::2], a, b, c, beta=make.beta)
    assert (buffer[:, 1::2] == 1).all(), "the elements between the view's were overwritten"


@pytest.mark.parametrize("layout", ["csr"])
def test_mm_32_bit_indices(make, layout):
    a, b = make.holey(17, 9), make.dense(9, 5)
    wide = make.put(a, layout)
    arrays = wide.crow_indices().int(), wide.col_indices().int(), wide.values()
    make.check(torch.mm(torch.sparse_csr_tensor(*arrays, a.shape, check_invariants=True), make.put(b)), a, b)


@layouts
def test_addmm_beta_zero_hides_nan(make, layout):
    a, b = make.holey(17, 9), make.dense(9, 5)
    c = torch.full((17, 5), 7.0 if make.dtype.is_integer else torch.nan)
    make.check(torch.addmm(make.put(c), make.put(a, layout), make.put(b), beta=0), a, b)


@shapes(SHAPES)
@layouts
def test_mm(make, layout, m, k, n):
    a, b = make.holey(m, k), make.dense(k, n)
    make.check(torch.mm(make.put(a, layout), make.put(b)), a, b)


@layouts
def test_mm_dense_times_sparse(make, layout):
    a, b = make.dense(17, 9), make.holey(9, 12)
    make.check(torch.mm(make.put(a), make.put(b, layout)), a, b)


@pytest.mark.parametrize("layout", ["coo"])
def test_mm_uncoalesced(make, layout):
    a, b = make.holey(17, 9), make.dense(9, 5)
    once = make.put(a, layout)
    indices, values = once.indices().repeat(1, 2), once.values().repeat(2)
    twice = torch.sparse_coo_tensor(indices, values, a.shape, check_invariants=True)
    make.check(torch.mm(twice, make.put(b)), 2 * a, b)


@pytest.mark.parametrize("batch", [1, 3])
@layouts
def test_bmm(make, layout, batch):
    a, b = make.holey(batch, 17, 9), make.dense(batch, 9, 5)
    make.check(torch.bmm(make.put(a, layout), make.put(b)), a, b)


@pytest.mark.parametrize("batch", [1, 3])
@layouts
def test_baddbmm(make, layout, batch):
    a, b, c = make.holey(batch, 17, 9), make.dense(batch, 9, 5), make.dense(batch, 17, 5)
    make.check_addmm(torch.baddbmm, a, b, c, (layout, None, None))


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("function", ["bmm", "baddbmm"])
def test_one_csr_matrix_for_a_batch(make, function, batch):
    """Only the shape has a batch dimension. This is the form that torch hands to cuSPARSE and hipSPARSE."""
    a, b, c = make.holey(17, 9), make.dense(batch, 9, 5), make.dense(batch, 17, 5)
    single = make.put(a, "csr")
    arrays = single.crow_indices(), single.col_indices(), single.values()
    shared = torch.sparse_csr_tensor(*arrays, (batch, *a.shape), check_invariants=False)
    if function == "bmm":
        make.check(torch.bmm(shared, make.put(b)), a, b)
    else:
        scalars = {"alpha": make.alpha, "beta": make.beta}
        make.check(torch.baddbmm(make.put(c), shared, make.put(b), **scalars), a, b, c, **scalars)


@shapes(SHAPES[1:])
@pytest.mark.parametrize(("layout", "other"), [("coo", "coo"), *product(["csr", "csc"], repeat=2)])
def test_sparse_times_sparse(make, layout, other, m, k, n):
    a, b = make.holey(m, k), make.holey(k, n)
    actual = make.put(a, layout) @ make.put(b, other)
    assert actual.layout != torch.strided
    make.check(actual, a, b)


@shapes([shape for shape in GRID if 0 not in shape])
@pytest.mark.parametrize("layout", ["csr"])
def test_all_sparse_addmm(make, layout, m, k, n):
    a, b = make.holey(m, k), make.holey(k, n)
    a[0, 0] = b[0, 0] = 1
    c = make.dense(m, n) * (a.abs() @ b.abs() > 0)
    make.check_addmm(torch.addmm, a, b, c, [layout] * 3)


@pytest.mark.parametrize("layout", ["csr"])
def test_all_sparse_addmm_mixed_patterns(make, layout):
    """C has as many entries as the product, in other places."""
    a, b, c = (make.dense(8, 8) * torch.eye(8).roll(shift, 1) for shift in (0, 1, 2))
    make.check_addmm(torch.addmm, a, b, c, [layout] * 3)


# The tests named test_empty need no call into a sparse library, so they run even where the dtype is gated.
@shapes(EMPTY_SHAPES)
@pytest.mark.parametrize("layout", ["csr"])
def test_empty_all_sparse_addmm(make, layout, m, k, n):
    make.check_addmm(torch.addmm, make.holey(m, k), make.holey(k, n), make.holey(m, n), [layout] * 3)


@shapes([(0, 8, 10), (9, 0, 10), (9, 8, 0)])
@layouts
def test_empty_addmm(make, layout, m, k, n):
    make.check_addmm(torch.addmm, make.holey(m, k), make.dense(k, n), make.dense(m, n), (layout, None, None))
