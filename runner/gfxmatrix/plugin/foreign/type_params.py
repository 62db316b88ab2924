"""The dtype that a GoogleTest type parameter stands for."""

import re

_FLOATING = {
    "complex64": r"\w*complex\w*<float>|\w+_float_complex|\w*FloatComplex",
    "complex128": r"\w*complex\w*<double>|\w+_double_complex|\w*DoubleComplex",
    "bf16": r"\w*bfloat16(?:_t)?|_*bf16(?:_t)?",
    "fp16": r"(?:\w*_)?half(?:_t)?|_*float16(?:_t)?|__fp16",
    "tf32": r"tfloat32_t|xfloat32_t",
    "fp32": r"float",
    "fp64": r"double",
}
_INTEGER = {"int8": r"signed char", "int64": r"long(?: long)?", "int32": r"int"}


def dtype_of(type_param: str | None) -> str | None:
    """The first floating type named, else the first integer, since an integer is so often an index.

    A type that no matrix can name (unsigned, short, a class) is no dtype, so that its tests still run.
    """
    for spellings in (_FLOATING, _INTEGER):
        choices = "|".join(f"(?P<{name}>{pattern})" for name, pattern in spellings.items())
        # A whole argument: neither `unsigned int` nor `long double` nor `float_traits`.
        whole = rf"(?:^|[<,(] ?|::)(?:{choices})(?: const)?(?= ?[>,)]|$)"
        if found := re.search(whole, type_param or "", re.IGNORECASE):
            return found.lastgroup
    return None
