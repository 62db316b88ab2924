"""Comparison with a reference, in multiples of a tolerance."""

from typing import Any, NamedTuple

from gfxmatrix.matrix.dtypes import BY_SPELLING, DTYPES, DType, Kind, Tolerance, parse_dtype, plain_spelling
from gfxmatrix.plugin.cell import own_dtypes


def tolerance_for(dtype: DType | str) -> Tolerance:
    return parse_dtype(str(dtype), own_dtypes()).tolerance


def dtype_of_values(values: Any) -> DType | None:
    """Of an array or a tensor."""
    return BY_SPELLING.get(plain_spelling(str(getattr(values, "dtype", ""))))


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
    """In a type that numpy can compute with."""
    import numpy as np

    if hasattr(values, "detach"):
        return _from_torch(values.detach().cpu())
    array = values.numpy() if hasattr(values, "pointer") else np.asarray(values)
    dtype = dtype_of_values(array)
    if not dtype or dtype.numpy_home == "numpy":
        return array
    return array.astype({Kind.INTEGER: np.int8, Kind.COMPLEX: np.complex64}.get(dtype.kind, np.float32))


def _from_torch(tensor: Any) -> Any:
    import numpy as np

    if tensor.is_quantized:
        return tensor.dequantize().numpy()
    tensor = tensor.to_dense().resolve_conj().resolve_neg()
    dtype = dtype_of_values(tensor)
    if not dtype or (dtype.numpy_home == "numpy" and dtype.kind is not Kind.BITS):
        return tensor.numpy()
    if dtype.name == "float4_e2m1fn_x2":
        packed = tensor.view(DTYPES["uint8"].torch).numpy()
        nibbles = np.stack([packed & 15, packed >> 4], axis=-1).reshape(*packed.shape[:-1], -1)
        return nibbles.view(DTYPES["float4_e2m1fn"].numpy).astype(np.float32)
    if dtype.kind in (Kind.BITS, Kind.INTEGER):  # torch has no conversions for these
        return tensor.view(DTYPES[f"int{8 * tensor.element_size()}"].torch).numpy()
    return tensor.to(DTYPES["complex64" if dtype.is_complex else "fp32"].torch).numpy()
