"""Comparison with a reference, in multiples of a tolerance."""

from typing import Any, NamedTuple

from gfxmatrix.matrix.dtypes import DType, Tolerance, parse_dtype


def tolerance_for(dtype: DType | str) -> Tolerance:
    return parse_dtype(str(dtype)).tolerance


class Comparison(NamedTuple):
    margin: float
    """The largest error as a multiple of its tolerance; above 1 is a mismatch."""
    complaint: str | None


def compare(actual: Any, expected: Any, rtol: float, atol: Any) -> Comparison:
    import numpy as np

    actual, expected = _as_array(actual), _as_array(expected)
    if actual.shape != expected.shape:
        return Comparison(np.inf, f"the shape is {actual.shape}, expected {expected.shape}")
    if not actual.size:
        return Comparison(0.0, None)
    shape, actual, expected = actual.shape, actual.ravel(), expected.ravel()
    with np.errstate(all="ignore"):
        same = (actual == expected) | ((actual != actual) & (expected != expected))
        if actual.dtype.kind in "iub" and expected.dtype.kind in "iub":
            allowed, error = np.zeros(actual.size), np.where(same, 0.0, 1.0)
        else:
            wide = np.complex128 if "c" in (actual.dtype.kind, expected.dtype.kind) else np.float64
            reference = expected.astype(wide, copy=False)
            allowed = np.broadcast_to(atol, shape).ravel() + rtol * np.abs(reference)
            error = np.abs(actual.astype(wide, copy=False) - reference)
        multiples = np.where(same, 0.0, np.nan_to_num(error / allowed, nan=np.inf, posinf=np.inf))
    worst = int(multiples.argmax())
    margin = float(multiples[worst])
    if margin <= 1:
        return Comparison(margin, None)
    index = ", ".join(str(each) for each in np.unravel_index(worst, shape))
    size = f"{margin:.3g} × the tolerance of {allowed[worst]:.3g}" if allowed[worst] > 0 else "must be exact"
    return Comparison(
        margin,
        f"{np.count_nonzero(multiples > 1):,} of {actual.size:,} elements differ; "
        f"the worst is [{index}]: {actual[worst]}, expected {expected[worst]} ({size})",
    )


def _as_array(values: Any) -> Any:
    import numpy as np

    if hasattr(values, "detach"):
        tensor = values.detach().to_dense().cpu().resolve_conj().resolve_neg()
        return (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy()
    array = values.numpy() if hasattr(values, "pointer") else np.asarray(values)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array
