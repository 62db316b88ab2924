"""The dtype axis, under all the names that people and libraries give its values."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum, auto
from importlib import import_module
from typing import Any, NamedTuple


class Kind(Enum):
    FLOAT = auto()
    COMPLEX = auto()
    INTEGER = auto()
    BOOL = auto()
    QUANTIZED = auto()
    BITS = auto()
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
    rocm_name: str = ""
    """As the tests and benchmarks of rocBLAS, hipBLASLt and rocSPARSE write it."""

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
    def is_mixed(self) -> bool:
        """Whether its cell holds tests of many dtypes, and so has none to give them."""
        return self.kind is Kind.MIXED

    @property
    def spellings(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.name, *self.aliases, self.rocm_name)))

    @property
    def numpy(self) -> Any:
        return import_module("numpy").dtype(self._type_in(self.numpy_home))

    @property
    def torch(self) -> Any:
        return self._type_in("torch")

    def _type_in(self, library: str) -> Any:
        module = import_module(library)
        if not hasattr(module, self.long_name):
            raise AttributeError(f"{library} {module.__version__} has no type for the dtype {self.name}")
        return getattr(module, self.long_name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<dtype {self.name}>"


# torch.testing's defaults. TF32 has fp16's 10 mantissa bits.
_HALF, _BRAIN = Tolerance(1e-3, 1e-5), Tolerance(1.6e-2, 1e-5)
_SINGLE, _DOUBLE = Tolerance(1.3e-6, 1e-5), Tolerance(1e-7, 1e-7)
EXACT = Tolerance(0, 0)

_CPP_HALF = r"(?:\w*_|hipblas(?:lt)?)?half(?:_t)?|_*float16(?:_t)?|__fp16"
_CPP_BRAIN = r"\w*bfloat16(?:_t)?|_*bf16(?:_t)?|bhalf_t"
_CPP_TENSOR = r"(?:\w*_)?[tx]float32(?:_t)?"
_CPP_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long(?: long)?", 128: "__int128"}


def _row(
    kind: Kind, spellings: str, tolerance: Tolerance, cpp: str, rocm: str = "", home: str = "numpy"
) -> DType:
    """`spellings`: its name, `=` and its storage type where that has another name, then its aliases."""
    names, *aliases = spellings.split()
    name, _, storage = names.partition("=")
    return DType(name, storage or name, tuple(aliases), kind, tolerance, cpp, home, rocm)


def _complex_of(cpp_names: str) -> str:
    """As `std::complex<float>`, `hipFloatComplex` and `rocblas_float_complex`."""
    return rf"\w*complex\w*<(?:\w+::)*(?:{cpp_names})>|\w*(?:{cpp_names})_?complex"


def _minifloat(name: str, smallest: int, aliases: str = "", cpp: str = "", rocm: str = "") -> DType:
    """One step of rounding is allowed. `smallest` is the power of two of its least positive value."""
    width, _, layout = name.removeprefix("float").partition("_")
    mantissa_bits = int(layout.partition("m")[2][0])
    tolerance = Tolerance(2.0 ** -max(mantissa_bits, 1), 2.0 ** (smallest - 1))
    spellings = f"{name} {aliases or f'fp{width}_{layout}'}"
    return _row(Kind.FLOAT, spellings, tolerance, f"{name}|{cpp}".rstrip("|"), rocm, "ml_dtypes")


def _vendors(layout: str) -> str:
    """HIP's `__hip_fp8_e4m3`, CUDA's `__nv_fp8_e4m3` and CUTLASS's `float_e4m3_t`."""
    return rf"(?:\w*_)?fp[468]_{layout}|float_u?{layout}_t"


def _integer(sign: str, bits: int) -> DType:
    name = f"{sign}int{bits}"
    if bits < 8:
        return _row(Kind.INTEGER, f"{name} bit" if name == "uint1" else name, EXACT, name, home="ml_dtypes")
    prefix = "unsigned " if sign else "signed " if bits == 8 else ""
    brief = f"{sign or 'i'}{bits}"
    spellings = f"{name} {brief} short" if name == "int16" else f"{name} {brief}"
    return _row(Kind.INTEGER, spellings, EXACT, f"{prefix}{_CPP_INTEGERS[bits]}|_*{name}_t", f"{brief}_r")


_COMMON = (
    _row(Kind.FLOAT, "fp16=float16 float16 half f16", _HALF, _CPP_HALF, "f16_r"),
    _row(Kind.FLOAT, "bf16=bfloat16 bfloat16", _BRAIN, _CPP_BRAIN, "bf16_r", "ml_dtypes"),
    _row(Kind.FLOAT, "fp32=float32 float32 float single f32", _SINGLE, "float", "f32_r"),
    _row(Kind.FLOAT, "fp64=float64 float64 double f64", _DOUBLE, "double", "f64_r"),
    _row(Kind.FLOAT, "tf32=float32 xf32 tfloat32 tensorfloat32", _HALF, _CPP_TENSOR, "xf32_r"),
    _row(Kind.COMPLEX, "complex64 cfloat c64", _SINGLE, _complex_of("float"), "f32_c"),
    _row(Kind.COMPLEX, "complex128 cdouble c128", _DOUBLE, _complex_of("double"), "f64_c"),
    *(_integer("", bits) for bits in (8, 32, 64)),
)
# A bare e4m3 is the OCP format everywhere but in ml_dtypes. rocBLAS has only had the FNUZ formats.
_MINIFLOATS = (
    _minifloat("float8_e4m3fn", -9, "fp8_e4m3fn fp8_e4m3 e4m3fn e4m3",
               _vendors("e4m3") + r"|hipblaslt_f8|f8_ocp_t|float8_t", "f8_r"),
    _minifloat("float8_e5m2", -16, "fp8_e5m2 e5m2",
               _vendors("e5m2") + r"|hipblaslt_bf8|bf8_ocp_t|bfloat8_t", "bf8_r"),
    _minifloat("float8_e4m3fnuz", -10, "fp8_e4m3fnuz fp8_e4m3_fnuz e4m3fnuz",
               _vendors("e4m3_fnuz") + r"|(?:\w*_)?f(?:loat)?8_fnuz(?:_t)?|rocblas_f8", "f8_fnuz_r"),
    _minifloat("float8_e5m2fnuz", -17, "fp8_e5m2fnuz fp8_e5m2_fnuz e5m2fnuz",
               _vendors("e5m2_fnuz") + r"|(?:\w*_)?bf(?:loat)?8_fnuz(?:_t)?|rocblas_bf8", "bf8_fnuz_r"),
    _minifloat("float8_e8m0fnu", -127, "fp8_e8m0 e8m0", _vendors("e8m0"), "e8_r"),
    _minifloat("float8_e4m3", -9, "e4m3_ieee"),
    _minifloat("float8_e4m3b11fnuz", -13),
    _minifloat("float8_e3m4", -6),
    _minifloat("float8_e5m3fnu", -17, rocm="e5m3_r"),
    _minifloat("float6_e2m3fn", -3, "fp6_e2m3 e2m3", _vendors("e2m3"), "f6_r"),
    _minifloat("float6_e3m2fn", -4, "fp6_e3m2 e3m2", _vendors("e3m2"), "bf6_r"),
    _minifloat("float4_e2m1fn", -1, "fp4_e2m1 e2m1", _vendors("e2m1"), "f4_r"),
    _minifloat("float4_e2m1fn_x2", -1, "fp4x2_e2m1", r"(?:\w*_)?fp4x2_e2m1"),
)  # fmt: skip
_RARE = (
    _row(Kind.FLOAT, "longdouble float128", _DOUBLE, "long double"),
    _row(Kind.COMPLEX, "clongdouble complex256", _DOUBLE, _complex_of("long double")),
    _row(Kind.COMPLEX, "complex32 chalf", _HALF, _complex_of(_CPP_HALF), "f16_c", "ml_dtypes"),
    _row(Kind.COMPLEX, "bcomplex32", _BRAIN, _complex_of(_CPP_BRAIN), "bf16_c", "ml_dtypes"),
    *(_integer("", bits) for bits in (16, 128, *range(1, 8))),
    *(_integer("u", bits) for bits in (*_CPP_INTEGERS, *range(1, 8))),
    _row(Kind.BOOL, "bool bool_", EXACT, "bool"),
    *(_row(Kind.QUANTIZED, f"q{each}", _SINGLE, f"q{each}") for each in ("int8", "uint8", "int32")),
    *(_row(Kind.QUANTIZED, f"quint{each}", _SINGLE, f"quint{each}") for each in ("4x2", "2x4")),
    *(_row(Kind.BITS, f"bits{each}", EXACT, f"bits{each}") for each in ("8", "16", "1x8", "2x4", "4x2")),
)
DTYPES = {dtype.name: dtype for dtype in (*_COMMON, *_MINIFLOATS, *_RARE)}
BY_SPELLING = {spelling: dtype for dtype in DTYPES.values() for spelling in dtype.spellings}

OTHER = DType("other", "other", (), Kind.MIXED, EXACT, "")
"""Its cell takes the tests whose dtype no cell has."""
NO_DTYPE = DType("", "", (), Kind.MIXED, EXACT, "")
"""Of each cell of a matrix without the axis."""

_LIBRARY = re.compile(r"^(?:torch|numpy|np|ml_dtypes|jnp)\.")
_WIDTH_UNSAID = {"int": "int32", "long": "int64", "uint": "uint32"}
_FORMAT_UNSAID = {
    "fp8": "gfx942 has float8_e4m3fnuz and float8_e5m2fnuz; gfx950, gfx12 and NVIDIA have float8_e4m3fn "
    "and float8_e5m2",
    "bf8": "gfx942 has float8_e5m2fnuz; gfx950, gfx12 and NVIDIA have float8_e5m2",
    "fp6": "there are float6_e2m3fn and float6_e3m2fn",
    "fp4": "there are float4_e2m1fn, and torch's packed float4_e2m1fn_x2",
}


def plain_spelling(text: str) -> str:
    """`torch.Float16` is `float16`."""
    return _LIBRARY.sub("", text.strip().lower())


def parse_dtype(text: str, own: Collection[DType] = ()) -> DType:
    """`own`: the dtypes that the project defines or changes."""
    spelling = plain_spelling(text)
    for dtype in (*own, OTHER):
        if spelling in dtype.spellings:
            return dtype
    if spelling not in BY_SPELLING:
        raise ValueError(f"unknown dtype {text!r}. {_advice(spelling, own)}")
    return BY_SPELLING[spelling]


def _advice(spelling: str, own: Collection[DType]) -> str:
    if formats := _FORMAT_UNSAID.get(
        re.sub(r"f(?:loat)?(?=\d)", "fp", spelling, count=1).replace("bfp", "bf")
    ):
        return f"Name the format: {formats}."
    known = [*BY_SPELLING, OTHER.name, *(dtype.name for dtype in own)]
    if meant := _WIDTH_UNSAID.get(spelling) or next(iter(get_close_matches(spelling, known, 1, 0.7)), ""):
        return f"Did you mean {meant!r}?"
    usual = ", ".join(dtype.name for dtype in (*own, *_COMMON))
    return (
        f"Choose from: {usual}, or any of torch and ml_dtypes. One of your own needs a [dtypes.NAME] table."
    )
