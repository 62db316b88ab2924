"""The dtype axis, under all the names that people and libraries give its values."""

from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum, auto
from importlib import import_module
from typing import Any, NamedTuple


class Kind(Enum):
    FLOAT = auto()
    COMPLEX = auto()
    INTEGER = auto()
    MIXED = auto()


class Tolerance(NamedTuple):
    rtol: float
    atol: float


@dataclass(frozen=True)
class DType:
    name: str
    long_name: str
    """numpy's and torch's name for the type in which values are stored."""
    aliases: tuple[str, ...]
    kind: Kind
    tolerance: Tolerance
    cpp_names: str
    """A regular expression for the C++ types that hold it, whatever their case."""
    numpy_home: str = "numpy"

    @property
    def is_integer(self) -> bool:
        return self.kind is Kind.INTEGER

    @property
    def is_complex(self) -> bool:
        return self.kind is Kind.COMPLEX

    @property
    def is_float(self) -> bool:
        return self.kind is Kind.FLOAT

    @property
    def numpy(self) -> Any:
        return import_module("numpy").dtype(getattr(import_module(self.numpy_home), self.long_name))

    @property
    def torch(self) -> Any:
        return getattr(import_module("torch"), self.long_name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<dtype {self.name}>"


# torch.testing's defaults. TF32 has fp16's 10 mantissa bits.
_HALF, _SINGLE, _DOUBLE = Tolerance(1e-3, 1e-5), Tolerance(1.3e-6, 1e-5), Tolerance(1e-7, 1e-7)
_EXACT = Tolerance(0, 0)

DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType(
            "fp16",
            "float16",
            ("float16", "half", "f16"),
            Kind.FLOAT,
            _HALF,
            r"(?:\w*_)?half(?:_t)?|_*float16(?:_t)?|__fp16",
        ),
        DType(
            "bf16",
            "bfloat16",
            ("bfloat16",),
            Kind.FLOAT,
            Tolerance(1.6e-2, 1e-5),
            r"\w*bfloat16(?:_t)?|_*bf16(?:_t)?",
            numpy_home="ml_dtypes",
        ),
        DType("fp32", "float32", ("float32", "float", "single", "f32"), Kind.FLOAT, _SINGLE, "float"),
        DType("fp64", "float64", ("float64", "double", "f64"), Kind.FLOAT, _DOUBLE, "double"),
        DType("tf32", "float32", ("xf32", "tfloat32", "tensorfloat32"), Kind.FLOAT, _HALF, "[tx]float32_t"),
        DType(
            "complex64",
            "complex64",
            ("cfloat", "c64"),
            Kind.COMPLEX,
            _SINGLE,
            r"\w*complex\w*<float>|\w+_float_complex|\w*FloatComplex",
        ),
        DType(
            "complex128",
            "complex128",
            ("cdouble", "c128"),
            Kind.COMPLEX,
            _DOUBLE,
            r"\w*complex\w*<double>|\w+_double_complex|\w*DoubleComplex",
        ),
        DType("int8", "int8", ("i8",), Kind.INTEGER, _EXACT, "signed char"),
        DType("int32", "int32", ("i32",), Kind.INTEGER, _EXACT, "int"),
        DType("int64", "int64", ("i64",), Kind.INTEGER, _EXACT, "long(?: long)?"),
    )
}
BY_SPELLING = {name: dtype for dtype in DTYPES.values() for name in (dtype.name, *dtype.aliases)}
# No type of values: its cell takes the tests whose dtype no cell has.
OTHER = DType("other", "other", (), Kind.MIXED, _EXACT, "")
CELL_DTYPES = {**DTYPES, OTHER.name: OTHER}
_WIDTH_UNSAID = {"int": "int32", "long": "int64"}


def parse_dtype(text: str) -> DType:
    spelling = text.strip().lower().removeprefix("torch.").removeprefix("numpy.").removeprefix("np.")
    if spelling == OTHER.name:
        return OTHER
    if spelling not in BY_SPELLING:
        meant = _WIDTH_UNSAID.get(spelling) or next(iter(get_close_matches(spelling, BY_SPELLING, 1)), "")
        advice = f"Did you mean {meant!r}?" if meant else f"Choose from: {', '.join(CELL_DTYPES)}."
        raise ValueError(f"unknown dtype {text!r}. {advice}")
    return BY_SPELLING[spelling]
