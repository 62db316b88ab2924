"""The dtypes that a C++ test names, by its type parameter or by its name. The first is the one it is for."""

import re
from functools import cache

from gfxmatrix.matrix.dtypes import DType, Kind
from gfxmatrix.plugin.cell import known_dtypes, spelt_dtypes

# An integer is often an index, and a bool an option.
_RANKS = {Kind.INTEGER: 1, Kind.BOOL: 2}
# A block size or an enumerator that is carried as a type.
_CONSTANT = re.compile(r"integral_constant<[^<>]*>|integer_sequence<[^<>]*>")
# ROCm's libraries name a value type `f32_r` or `f64_c`, and an index type plain `i32`.
# Some join several: `f16_rf32_r`.
_ROCM_TYPE = re.compile(
    r"(?:(?<![a-z0-9])|(?<=_[rc]))((?:[bx]?f|i|u)\d+(?:_fnuz)?_[rc])(?=$|[^a-z]|(?:[bx]?f|i|u)\d)"
)
# Short or ordinary words, such as `c64` and `double`, count only as a whole parameter.
_PLAIN_TYPE = re.compile(
    r"(?<![a-z0-9])((?:fp|float)[468]_e\dm\d(?:_?fnuz|[a-z]*)|(?:fp|bf|tf|b?float|complex)\d+|u?int8)(?![a-z0-9])"
)


@cache
def dtypes_in_type(type_param: str | None) -> tuple[str, ...]:
    """Floating types in the order in which they are named, then integers."""
    text = _CONSTANT.sub("", type_param or "")
    found = [(dtype, at) for dtype in known_dtypes().values() if (at := _whole_argument(dtype).search(text))]
    found.sort(key=lambda each: (_RANKS.get(each[0].kind, 0), each[1].start("type")))
    return tuple(dtype.name for dtype, _ in found)


@cache
def _whole_argument(dtype: DType) -> re.Pattern[str]:
    """`int` is in neither `unsigned int` nor `int_traits`."""
    return re.compile(rf"(?:^|[<,(] ?|::)(?P<type>{dtype.cpp_names})(?: const)?(?= ?[>,)]|$)", re.IGNORECASE)


def dtypes_in_name(case: str) -> tuple[str, ...]:
    """For a value-parameterised case. Of several types the first is the input's."""
    if "/" not in case:
        return ()
    name = case.lower()
    return spelt_dtypes([*_ROCM_TYPE.findall(name), *_PLAIN_TYPE.findall(name), name.rpartition("/")[2]])


def dtypes_in_template_case(name: str) -> tuple[str, ...]:
    """Catch2's `Unit_fill - unsigned int`. The type is spelt as in the source."""
    spelt = name.rpartition(" - ")[2] if " - " in name else ""
    return dtypes_in_type(re.sub(r"\bunsigned(?! \w)", "unsigned int", spelt))
