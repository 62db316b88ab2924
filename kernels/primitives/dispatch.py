"""The Python side of dispatch.h."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

INVALID_ARGUMENT = -1
UNSUPPORTED_TYPE = -2

_ACCUMULATORS = {"int8": "int32", "float16": "float32", "bfloat16": "float32"}


def type_name(dtype: DTypeLike) -> bytes:
    return np.dtype(dtype).name.encode()


def accumulator(dtype: DTypeLike) -> np.dtype[Any]:
    """The type that sums of `dtype` are kept in."""
    return np.dtype(_ACCUMULATORS.get(np.dtype(dtype).name, dtype))
