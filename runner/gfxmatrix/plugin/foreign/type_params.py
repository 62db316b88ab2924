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
    "longdouble": r"long double",
}
_INTEGER = {
    "int8": r"signed char",
    "int16": r"short",
    "int32": r"int",
    "int64": r"long(?: long)?",
    "uint8": r"unsigned char",
    "uint16": r"unsigned short",
    "uint32": r"unsigned int",
    "uint64": r"unsigned long(?: long)?",
}
# A block size or an enumerator that is carried as a type.
_CONSTANT = re.compile(r"integral_constant<[^<>]*>|integer_sequence<[^<>]*>")


def dtype_of(type_param: str | None) -> str | None:
    """The first floating type named, else the first integer, since an integer is so often an index."""
    text = _CONSTANT.sub("", type_param or "")
    for spellings in (_FLOATING, _INTEGER):
        choices = "|".join(f"(?P<{name}>{pattern})" for name, pattern in spellings.items())
        # A whole argument: `int` is in neither `unsigned int` nor `int_traits`.
        whole = rf"(?:^|[<,(] ?|::)(?:{choices})(?: const)?(?= ?[>,)]|$)"
        if found := re.search(whole, text, re.IGNORECASE):
            return found.lastgroup
    return None
