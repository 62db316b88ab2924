"""Keeps a wave's lanes in step where they talk through volatile memory.

Older kernels finish a reduction with `sums[i] += sums[i + 32]` and no barrier, which is right on AMD's
GPUs: all lanes read, then all write. Fibers would each run to the end, so such an assignment waits twice.
"""

import re
from collections.abc import Iterator

from gfxmatrix.emulator.tokens import Function, Tokens

_ASSIGNS = re.compile(r"(?:\[|\.\w+)*(?:[-+*/%&|^]|<<|>>)?=")
_BEFORE_STATEMENT = (";", "{", "}", ")", "else", "do")


def keep_in_step(tokens: Tokens, functions: list[Function]) -> set[int]:
    """Returns the positions of the assignments, which are now wave operations."""
    assignments = {found for function in functions for found in _volatile_assignments(tokens, function)}
    for equals in assignments:
        tokens.append(equals, "::gfxemu::after_all_have_read(")
        tokens.prepend(tokens.find(equals, ";"), "), ::gfxemu::rejoin_lanes()")
    return assignments


def _volatile_assignments(tokens: Tokens, function: Function) -> Iterator[int]:
    names = {
        _declared_name(tokens, index)
        for index in range(function.start, function.closing)
        if tokens[index] == "volatile"
    }
    for index in range(function.opening, function.closing):
        if tokens[index] in names and tokens[index - 1] in _BEFORE_STATEMENT:
            equals = tokens.find(index, "=")
            target = "".join(tokens[each] for each in tokens.siblings(index + 1, equals + 1))
            if target.startswith("[") and _ASSIGNS.fullmatch(target) and _is_one_value(tokens, equals):
                yield equals


def _declared_name(tokens: Tokens, qualifier: int) -> str:
    *_, last = tokens.siblings(qualifier, tokens.find(qualifier, "[", "=", ",", ";"))
    return tokens[last]


def _is_one_value(tokens: Tokens, equals: int) -> bool:
    return tokens[equals + 1] not in ("=", "{") and tokens[tokens.find(equals, ",", ";")] == ";"
