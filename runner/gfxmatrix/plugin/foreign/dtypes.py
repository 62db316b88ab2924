"""The dtype that a C++ test stands for, by its type parameter or by its name."""

import re
from functools import cache

from gfxmatrix.matrix.dtypes import BY_SPELLING, DTYPES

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
_SIZED = {"8": "signed char", "16": "short", "32": "int", "64": "long"}
_SIZED |= {f"u{bits}": f"unsigned {name.removeprefix('signed ')}" for bits, name in _SIZED.items()}
# A block size or an enumerator that is carried as a type.
_CONSTANT = re.compile(r"integral_constant<[^<>]*>|integer_sequence<[^<>]*>")
# ROCm's libraries name a value type `f32_r` or `f64_c`, and an index type plain `i32`.
_ROCM_TYPE = re.compile(r"(?<![a-z0-9])(bf|f|i|u)(8|16|32|64)_([rc])(?=$|[^a-z]|(?:bf|f|i|u)\d)")
# Short or ordinary words, such as `c64` and `double`, count only as a whole parameter.
_PLAIN_TYPE = re.compile(r"(?<![a-z0-9])((?:fp|bf|tf|b?float|complex)\d+|int8)(?![a-z0-9])")


@cache
def dtype_in_type(type_param: str | None) -> str | None:
    """The first floating type named, else the first integer, since an integer is so often an index."""
    text = _CONSTANT.sub("", type_param or "")
    for spellings in (_FLOATING, _INTEGER):
        choices = "|".join(f"(?P<{name}>{pattern})" for name, pattern in spellings.items())
        # A whole argument: `int` is in neither `unsigned int` nor `int_traits`.
        whole = rf"(?:^|[<,(] ?|::)(?:{choices})(?: const)?(?= ?[>,)]|$)"
        if found := re.search(whole, text, re.IGNORECASE):
            return found.lastgroup
    return None


def dtype_in_name(case: str) -> str | None:
    """For a value-parameterised case. Of several types the first is the input's, and decides."""
    if "/" not in case:
        return None
    name = case.lower()
    if found := _ROCM_TYPE.search(name):
        letters, bits, domain = found.groups()
        if domain == "c":
            return f"complex{2 * int(bits)}" if letters == "f" else found[0]
        return {"f": "fp", "bf": "bf", "i": "int", "u": "uint"}[letters] + bits
    words = [*_PLAIN_TYPE.findall(name), name.rpartition("/")[2]]
    return next((BY_SPELLING[word].name for word in words if word in BY_SPELLING), None)


def dtype_in_template_case(name: str) -> str | None:
    """Catch2's `Unit_fill - unsigned int`. The type is spelt as in the source."""
    spelt = name.rpartition(" - ")[2] if " - " in name else ""
    sized = re.sub(r"\b(u?)int(8|16|32|64)_t\b", lambda found: _SIZED[found[1] + found[2]], spelt)
    return dtype_in_type(re.sub(r"\bunsigned(?! \w)", "unsigned int", sized))
