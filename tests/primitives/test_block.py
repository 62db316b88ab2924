import numpy as np
import pytest

from kernels.primitives.collectives import Operator, Scope
from tests.primitives.cases import counting_dtypes, every_algorithm, every_dtype, every_operator


@every_operator
@every_algorithm
def test_block_collective(check_collective, algorithm, operator):
    check_collective(Scope.block, algorithm, operator, 7 * 256, 256)


@every_dtype
@pytest.mark.parametrize("threads", [1, 32, 65, 100, 1024])
@every_algorithm
def test_block_size(check_collective, algorithm, threads):
    check_collective(Scope.block, algorithm, Operator.sum, 4 * threads, threads)


@counting_dtypes
@every_algorithm
def test_partial_block(check_collective, dtype, algorithm):
    for valid in (1, 31, 33, 64, 65, 191):
        ones = np.ones(192 + valid, dtype.numpy)
        check_collective(Scope.block, algorithm, Operator.sum, ones.size, 192, values=ones)
