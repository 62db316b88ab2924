import warnings
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
import torch

from gfxmatrix.matrix.conditions import Condition
from gfxmatrix.matrix.dtypes import BY_SPELLING, DTYPES, parse_dtype
from gfxmatrix.plugin.accuracy import compare
from gfxmatrix.plugin.dtype_split import dtypes_of

TORCH = sorted({each for each in vars(torch).values() if isinstance(each, torch.dtype)}, key=str)
ML_DTYPES = [
    each for each in vars(ml_dtypes).values() if isinstance(each, type) and issubclass(each, np.generic)
]
NUMPY = [np.dtype(code).type for code in "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"]]


def found_in(value):
    (name,) = dtypes_of(SimpleNamespace(name="test_x", callspec=SimpleNamespace(params={"x": value})))
    return DTYPES[name]


def test_no_spelling_has_two_dtypes():
    assert len(BY_SPELLING) == sum(len(each.spellings) for each in DTYPES.values())


def test_every_dtype_of_torch_is_known_and_can_be_compared():
    assert len(TORCH) > 40
    for each in TORCH:
        dtype = parse_dtype(str(each))
        assert (dtype.torch, found_in(each)) == (each, dtype)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # some are experimental, and some deprecated
            if dtype.name.startswith("q"):
                low, high = (torch.quantize_per_tensor(torch.full((4,), x), 1.0, 0, each) for x in (0.0, 1.0))
            else:
                low, high = (torch.full((16,), byte, dtype=torch.uint8).view(each) for byte in (0, 0x45))
            assert compare(high, high, *dtype.tolerance).complaint is None, each
            assert compare(low, high, *dtype.tolerance).complaint, each


def test_every_dtype_of_ml_dtypes_and_numpy_is_known_and_can_be_compared():
    assert len(ML_DTYPES) > 12
    for each in ML_DTYPES + NUMPY:
        dtype = found_in(each)
        assert (dtype.numpy, found_in(np.dtype(each))) == (np.dtype(each), dtype)
        one = np.full(2, -1 if each.__name__ == "int1" else 1).astype(each)
        assert compare(one, one, *dtype.tolerance).complaint is None, each
        assert compare(np.zeros(2).astype(each), one, *dtype.tolerance).complaint, each


def test_a_minifloat_allows_a_rounding_and_one_step_but_not_four():
    for each in ML_DTYPES:
        if not each.__name__.startswith("float"):
            continue
        limits, tolerance = ml_dtypes.finfo(each), parse_dtype(each.__name__).tolerance
        assert tolerance == (min(float(limits.eps), 0.5), float(limits.smallest_subnormal) / 2), each
        exact = np.geomspace(float(limits.smallest_subnormal), float(limits.max), 999)
        assert compare(exact.astype(each), exact, *tolerance).complaint is None, each
        assert compare([1 + 4 * float(limits.eps)], [1.0], *tolerance).complaint, each


def test_torchs_packed_fp4_is_compared_by_value():
    packed = torch.tensor([[0x21, 0xF7]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    assert compare(packed, [[0.5, 1, 6, -6]], 0, 0).complaint is None


def test_a_library_that_lacks_a_dtype_says_so():
    with pytest.raises(AttributeError, match=r"torch \S+ has no type for the dtype float8_e3m4"):
        _ = DTYPES["float8_e3m4"].torch


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        ("e4m3", "float8_e4m3fn"),
        ("torch.float8_e4m3fnuz", "float8_e4m3fnuz"),
        ("fp8*", "float8_e4m3fn float8_e4m3fnuz"),
        ("*fnuz", "float8_e4m3fnuz"),
        ("float*", "fp16 float8_e4m3fn float8_e4m3fnuz"),
    ],
)
def test_rules_name_fp8_in_either_way(wanted, names):
    condition = Condition.parse({"dtype": wanted}, {}, "match")
    cells = ("fp16", "bf16", "float8_e4m3fn", "float8_e4m3fnuz")
    assert [name for name in cells if condition.holds({"dtype": name})] == names.split()
