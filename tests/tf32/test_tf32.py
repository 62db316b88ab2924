"""float32 products with TF32 on and off, against float64 on the CPU."""

import os

import pytest
import torch
from torch.nn import functional

pytestmark = pytest.mark.gfx_dtypes("tf32")

# A library picks its matrix units only for sizes that suit them: these do.
OPERATIONS = {
    "matmul": (torch.matmul, [(192, 256), (256, 128)]),
    "batched_matmul": (torch.matmul, [(4, 128, 128), (4, 128, 64)]),
    "linear": (functional.linear, [(192, 256), (128, 256), (128,)]),
    "convolution": (functional.conv2d, [(8, 64, 18, 18), (64, 64, 3, 3), (64,)]),
}
operations = pytest.mark.parametrize("operation", OPERATIONS)

# Relative to the sum of the terms' sizes. TF32 keeps 10 bits of each factor, and may cut the rest off.
TF32_ERROR = 2 * 2**-10
FLOAT32_ERROR = 16 * 2**-23


class Computation:
    def __init__(self, operation, device, rng):
        self.function, shapes = OPERATIONS[operation]
        self.inputs = [torch.from_numpy(rng.uniform(-1, 1, shape)).float() for shape in shapes]
        self.expected = self.function(*(x.double() for x in self.inputs))
        self.terms = self.function(*(x.double().abs() for x in self.inputs)).numpy()
        self.device = device

    def run(self, *, tf32):
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
        return self.function(*(x.to(self.device) for x in self.inputs)).cpu()


@pytest.fixture
def computation(operation, device, rng):
    before = torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32
    yield Computation(operation, device, rng)
    torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32 = before


@operations
def test_off_is_as_accurate_as_float32(computation, assert_close):
    assert_close(
        computation.run(tf32=False), computation.expected, rtol=0, atol=FLOAT32_ERROR * computation.terms
    )


@operations
def test_on_is_as_accurate_as_tf32(computation, assert_close):
    assert_close(
        computation.run(tf32=True), computation.expected, rtol=0, atol=TF32_ERROR * computation.terms
    )


@operations
def test_on_takes_effect(computation):
    """A looser tolerance alone would also pass float32. Even gfx950's TF32, in bf16 parts, is coarser."""
    on, off = ((computation.run(tf32=tf32) - computation.expected).norm() for tf32 in (True, False))
    assert on > 4 * off, f"TF32 was allowed but not used: the error is {on:.3g} with it, {off:.3g} without"


def test_hipblaslt_is_told_before_the_first_product():
    """It reads the variable once in a process, so a test cannot set it: the matrix does."""
    assert os.environ.get("HIPBLASLT_ALLOW_TF32") == "1"
