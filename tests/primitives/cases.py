"""Which dtypes each test applies to. tf32 is a mode of matrix products, so no primitive has it."""

import pytest

from kernels.primitives.collectives import Algorithm, Operator

FLOATS = ("fp16", "bf16", "fp32", "fp64")
INTEGERS = ("int8", "int32", "int64")
COMPLEX = ("complex64", "complex128")

every_dtype = pytest.mark.gfx_dtypes(*FLOATS, *INTEGERS, *COMPLEX)
ordered_dtypes = pytest.mark.gfx_dtypes(*FLOATS, *INTEGERS)
float_dtypes = pytest.mark.gfx_dtypes(*FLOATS)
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
