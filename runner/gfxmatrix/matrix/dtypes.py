"""The dtype axis, under all the names that people and libraries give its values."""

from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class DType:
    name: str
    long_name: str
    """numpy's and torch's name for the type in which values are stored."""
    aliases: tuple[str, ...] = ()

    @property
    def is_integer(self) -> bool:
        return self.name.startswith("int")

    @property
    def is_complex(self) -> bool:
        return self.name.startswith("complex")

    @property
    def is_float(self) -> bool:
        return not (self.is_integer or self.is_complex)

    @property
    def numpy(self) -> Any:
        home = import_module("ml_dtypes" if self.name == "bf16" else "numpy")
        return import_module("numpy").dtype(getattr(home, self.long_name))

    @property
    def torch(self) -> Any:
        return getattr(import_module("torch"), self.long_name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<dtype {self.name}>"


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("fp16", "float16", ("float16", "half", "f16")),
        DType("bf16", "bfloat16", ("bfloat16",)),
        DType("fp32", "float32", ("float32", "float", "single", "f32")),
        DType("fp64", "float64", ("float64", "double", "f64")),
        DType("tf32", "float32", ("xf32", "tfloat32", "tensorfloat32")),
        DType("complex64", "complex64", ("cfloat", "c64")),
        DType("complex128", "complex128", ("cdouble", "c128")),
        DType("int8", "int8", ("i8",)),
        DType("int32", "int32", ("i32",)),
        DType("int64", "int64", ("i64",)),
    )
}
BY_SPELLING = {name: dtype for dtype in DTYPES.values() for name in (dtype.name, *dtype.aliases)}
_WIDTH_UNSAID = {"int": "int32", "long": "int64"}


def parse_dtype(text: str) -> DType:
    spelling = text.strip().lower().removeprefix("torch.").removeprefix("numpy.").removeprefix("np.")
    if spelling not in BY_SPELLING:
        meant = _WIDTH_UNSAID.get(spelling) or next(iter(get_close_matches(spelling, BY_SPELLING, 1)), "")
        advice = f"Did you mean {meant!r}?" if meant else f"Choose from: {', '.join(DTYPES)}."
        raise ValueError(f"unknown dtype {text!r}. {advice}")
    return BY_SPELLING[spelling]
