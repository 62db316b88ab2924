"""The dtype that a GoogleTest type parameter stands for."""

import re

from gfxmatrix.matrix.dtypes import DTYPES

# The types that no cell can have are named too, so that their tests are counted as uncovered.
_FLOATING = {"longdouble": "long double"} | {
    name: dtype.cpp_names for name, dtype in DTYPES.items() if not dtype.is_integer
}
_INTEGER = {
    "int16": "short",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long(?: long)?",
} | {name: dtype.cpp_names for name, dtype in DTYPES.items() if dtype.is_integer}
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
