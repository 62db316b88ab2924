"""Thread, warp and block reduce and scan (collectives.hip)."""

from enum import IntEnum

import numpy as np

from gfxmatrix.testing import KernelLibrary
from kernels.far import starting_at
from kernels.primitives.dispatch import Array, type_name

Scope = IntEnum("Scope", ["thread", "warp", "block"], start=0)
Algorithm = IntEnum("Algorithm", ["reduce", "inclusive_scan", "exclusive_scan"], start=0)
Operator = IntEnum("Operator", ["sum", "min", "max", "last_nonzero"], start=0)

THREAD_ITEMS = 5


def collective(
    library: KernelLibrary,
    scope: Scope,
    algorithm: Algorithm,
    operator: Operator,
    values: Array,
    width: int,
    *,
    heads: Array | None = None,
    initial: complex = 0,
    first: int = 0,
) -> Array:
    """Reduce or scan each run of `width` values, in their own type; the last run may be short.

    `heads` cuts a warp's run into segments. A reduction gives one result per run or segment, a scan one per
    value. Exclusive scans and block scans start from `initial`. The kernel knows the first value by the
    index `first`.
    """
    output = library.empty(values.size, values.dtype)
    library.call(
        "gfx_collective",
        type_name(values.dtype),
        scope,
        algorithm,
        operator,
        starting_at(library.to_device(values), first),
        None if heads is None else starting_at(library.to_device(heads.astype(bool)), first),
        library.to_device(np.array([initial]).astype(values.dtype)),
        starting_at(output, first),
        first,
        first + values.size,
        width,
    )
    if algorithm != Algorithm.reduce:
        return output.numpy()
    starts = np.arange(values.size) % width == 0
    results: Array = output.numpy()[starts if heads is None else starts | heads.astype(bool)]
    return results
