"""The Python side of dispatch.h."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

INVALID_ARGUMENT = -1
UNSUPPORTED_TYPE = -2


def type_name(dtype: DTypeLike) -> bytes:
    return bytes(np.dtype(dtype).name.encode())


def accumulator(dtype: DTypeLike) -> np.dtype[Any]:
    """The type that sums of `dtype` are kept in."""
    stored = np.dtype(dtype)
    return stored if stored.itemsize >= 4 else np.dtype(np.int32 if stored == np.int8 else np.float32)
