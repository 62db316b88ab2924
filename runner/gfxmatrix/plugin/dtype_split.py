"""The dtype of a test that was not written for gfxmatrix."""

import re
from itertools import takewhile

import pytest

from gfxmatrix.matrix.dtypes import BY_SPELLING

# Types that suites use and that no cell can have.
_OTHER_DTYPES = re.compile(
    r"bool|q?u?int(8|16|32|64)|b?complex(32|256)|float(128|[48]_e\d\w*)|c?longdouble|ulonglong"
)
_TORCH_DEVICES = {"cpu", "cuda", "meta", "mps", "xpu", "hpu", "lazy", "xla", "privateuse1"}
_TORCH_WORD = re.compile(r"float[48]_e\dm\d[a-z]*|[^_]+")
# Outside a parameter named like a dtype, these are as likely to be ordinary words or classes.
_AMBIGUOUS = {"half", "float", "single", "double", "bool"}
_BUILT_IN: dict[type, str] = {float: "fp64", int: "int64", complex: "complex128", bool: "bool"}
_INDEX_PARAMETER = re.compile(r"index|idx|offset|itype", re.IGNORECASE)


def dtype_of(item: pytest.Item) -> str | None:
    """The cell's name for it, or the suite's own where no cell can have it."""
    if hasattr(item, "dtype_name"):
        named: str | None = item.dtype_name
        return named
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    # The value type decides, not the index type.
    for name in sorted(parameters, key=lambda name: (bool(_INDEX_PARAMETER.search(name)), name != "dtype")):
        value = parameters[name]
        is_named_type = "type" in name.lower() or name == "dt"
        for each in value if isinstance(value, tuple) else (value,):
            if found := _from_value(each, is_named_type):
                return found
    return dtype_in_torch_name(item.name)


def dtype_in_torch_name(name: str) -> str | None:
    """PyTorch's `test_mm_cuda_float64_int32`: the word after the last device."""
    words = _TORCH_WORD.findall(name.partition("[")[0])
    suffix = list(takewhile(lambda word: word not in _TORCH_DEVICES, reversed(words)))
    return _from_spelling(suffix[-1]) if 0 < len(suffix) < len(words) else None


def _from_value(value: object, is_named_type: bool) -> str | None:
    if isinstance(value, str):
        spelling = value.lower().removeprefix("torch.").removeprefix("numpy.").removeprefix("np.")
        return _from_spelling(spelling) if is_named_type or spelling not in _AMBIGUOUS else None
    if isinstance(value, type):
        if value.__module__ in ("numpy", "ml_dtypes"):
            return _from_spelling("int64" if value.__name__ == "longlong" else value.__name__)
        return _BUILT_IN.get(value) if is_named_type else None
    if any(base.__name__ in ("dtype", "DType") for base in type(value).__mro__):
        return _from_spelling(str(getattr(value, "name", value)).removeprefix("torch."))
    return None


def _from_spelling(spelling: str) -> str | None:
    if spelling in BY_SPELLING:
        return BY_SPELLING[spelling].name
    return spelling if _OTHER_DTYPES.fullmatch(spelling) else None
