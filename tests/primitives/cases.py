"""Which dtypes each test applies to. tf32 is a mode of matrix products, so no primitive has it."""

import pytest

from kernels.primitives.collectives import Algorithm, Operator

FLOATS = ("fp16", "bf16", "fp32", "fp64")
FP8 = ("float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz")
INTEGERS = ("int8", "int32", "int64")
COMPLEX = ("complex64", "complex128")

# Items from here on straddle a multiple of 2^32: in 32 bits, the first are negative and the last are small.
FAR = 2**33 - 100
# Too many for a grid. Cut to 32 bits, the items or their blocks would be few enough to run.
TOO_MANY = 2**41 + 1

every_dtype = pytest.mark.gfx_dtypes(*FLOATS, *FP8, *INTEGERS, *COMPLEX)
# A collective adds in its input's type, and fp8 cannot count to 17.
counting_dtypes = pytest.mark.gfx_dtypes(*FLOATS, *INTEGERS, *COMPLEX)
ordered_dtypes = pytest.mark.gfx_dtypes(*FLOATS, *FP8, *INTEGERS)
float_dtypes = pytest.mark.gfx_dtypes(*FLOATS, *FP8)
narrow_floats = pytest.mark.gfx_dtypes("fp16", "bf16", *FP8)
fp8_dtypes = pytest.mark.gfx_dtypes(*FP8)
signed_zero_dtypes = pytest.mark.gfx_dtypes(*FLOATS, *(name for name in FP8 if not name.endswith("fnuz")))
inexact_dtypes = pytest.mark.gfx_dtypes(*FLOATS, *COMPLEX)
complex_dtypes = pytest.mark.gfx_dtypes(*COMPLEX)


def each_operator(members):
    """Parameters for operators or reductions: complex numbers have no minimum or maximum."""
    return [
        pytest.param(
            member,
            id=member.name,
            marks=ordered_dtypes if member.name.endswith(("min", "max")) else every_dtype,
        )
        for member in members
    ]


every_algorithm = pytest.mark.parametrize("algorithm", list(Algorithm), ids=lambda algorithm: algorithm.name)
every_operator = pytest.mark.parametrize("operator", each_operator(Operator))
