"""The dtype of a test that was not written for gfxmatrix."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

import pytest

from gfxmatrix.matrix.dtypes import OTHER, plain_spelling
from gfxmatrix.plugin.cell import spelt_dtypes

_TORCH_DEVICES = {"cpu", "cuda", "meta", "mps", "xpu", "hpu", "lazy", "xla", "privateuse1"}
_TORCH_WORD = re.compile(r"float[468]_e\dm\d[a-z0-9]*(?:_x2)?|[^_]+")
# Outside a parameter named like a dtype, these are as likely to be ordinary words or classes.
_AMBIGUOUS = {"half", "float", "single", "double", "bool", "short", "bit"}
_BUILT_IN: dict[type, str] = {float: "fp64", int: "int64", complex: "complex128", bool: "bool"}
_NUMPY_TWINS = {"longlong": "int64", "ulonglong": "uint64"}
_INDEX_PARAMETER = re.compile(r"index|idx|offset|itype", re.IGNORECASE)


def dtypes_of(item: pytest.Item) -> tuple[str, ...]:
    """All that it names. The first is the one that it is for."""
    if hasattr(item, "dtype_names"):
        named: tuple[str, ...] = item.dtype_names
        return named
    return spelt_dtypes([*_in_parameters(item), *_in_torch_name(item.name)])


def home_of(named: Sequence[str], with_cells: Collection[str]) -> str | None:
    """The dtype of the cell that takes a test. None for the cell that takes the tests without a dtype."""
    choices = [*named[:1], OTHER.name, *named[1:]] if named else []
    return next((name for name in choices if name in with_cells), None)


def _in_parameters(item: pytest.Item) -> Iterator[str]:
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    # The value type decides, not the index type.
    for name in sorted(parameters, key=lambda name: (bool(_INDEX_PARAMETER.search(name)), name != "dtype")):
        value = parameters[name]
        is_named_type = "type" in name.lower() or name == "dt"
        for each in value if isinstance(value, tuple) else (value,):
            yield _spelling_of(each, is_named_type)


def _in_torch_name(name: str) -> list[str]:
    """PyTorch's `test_mm_cuda_float64_int32`: the word after the last device."""
    words = _TORCH_WORD.findall(name.partition("[")[0])
    suffix = list(takewhile(lambda word: word not in _TORCH_DEVICES, reversed(words)))
    return suffix[-1:] if len(suffix) < len(words) else []


def _spelling_of(value: object, is_named_type: bool) -> str:
    if isinstance(value, str):
        spelling = plain_spelling(value)
        return spelling if is_named_type or spelling not in _AMBIGUOUS else ""
    if isinstance(value, type):
        if value.__module__ in ("numpy", "ml_dtypes"):
            return _NUMPY_TWINS.get(value.__name__, value.__name__)
        return _BUILT_IN.get(value, "") if is_named_type else ""
    if any(base.__name__ in ("dtype", "DType") for base in type(value).__mro__):
        return plain_spelling(str(getattr(value, "name", value)))
    return ""
