"""The dtype of a test that was not written for gfxmatrix."""

import re

import pytest

from gfxmatrix.matrix.dtypes import BY_SPELLING

# Types that suites use and that no cell can have.
_OTHER_DTYPES = re.compile(r"bool|u?int(8|16|32|64)|complex(32|256)|float(128|[48]_e\d\w*)")
_TORCH_SUFFIX = re.compile(
    r".*_(?:cpu|cuda|meta|mps|xpu|hpu|lazy|xla)_(float[48]_e\dm\d[a-z]*|[a-z0-9]+)(?:_|$)"
)
# Outside a parameter named like a dtype, these are as likely to be ordinary words.
_AMBIGUOUS = {"half", "float", "single", "double", "bool"}
_INDEX_PARAMETER = re.compile(r"index|idx|offset|itype", re.IGNORECASE)


def dtype_of(item: pytest.Item) -> str | None:
    """The cell's name for it, or the suite's own where no cell can have it."""
    if hasattr(item, "dtype_name"):
        named: str | None = item.dtype_name
        return named
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    # The value type decides, not the index type.
    for name in sorted(parameters, key=lambda name: (bool(_INDEX_PARAMETER.search(name)), name != "dtype")):
        if found := _from_value(parameters[name], is_named_type="type" in name.lower() or name == "dt"):
            return found
    return dtype_in_torch_name(item.name)


def dtype_in_torch_name(name: str) -> str | None:
    """PyTorch's `test_mm_cuda_float64_int32`: the first type after the last device."""
    suffix = _TORCH_SUFFIX.match(name.partition("[")[0])
    return _from_spelling(suffix[1]) if suffix else None


def _from_value(value: object, is_named_type: bool) -> str | None:
    if isinstance(value, str):
        spelling = value.lower().removeprefix("torch.").removeprefix("numpy.").removeprefix("np.")
        return _from_spelling(spelling) if is_named_type or spelling not in _AMBIGUOUS else None
    if isinstance(value, type):
        is_scalar_type = value.__module__ in ("numpy", "ml_dtypes")
        return _from_spelling(value.__name__) if is_scalar_type else None
    if any(base.__name__ in ("dtype", "DType") for base in type(value).__mro__):
        return _from_spelling(str(getattr(value, "name", value)).removeprefix("torch."))
    return None


def _from_spelling(spelling: str) -> str | None:
    if spelling in BY_SPELLING:
        return BY_SPELLING[spelling].name
    return spelling if _OTHER_DTYPES.fullmatch(spelling) else None
