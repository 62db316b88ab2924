"""Rewrites preprocessed HIP into C++ that calls native/include/gfxemu/launch.h.

Every line stays where it was, so the compiler's errors point into the user's files.
"""

import re

from gfxmatrix.emulator.lockstep import keep_in_step
from gfxmatrix.emulator.regions import mark_regions
from gfxmatrix.emulator.tokens import Function, Tokens

# What the emulator's language.h expands __global__, __device__, __shared__ and __launch_bounds__ to.
_GLOBAL, _DEVICE, _SHARED = "__gfxemu_global__", "__gfxemu_device__", "__gfxemu_shared__"
_BOUNDS = "__gfxemu_bounds__"
_ATTRIBUTES = ("__attribute__", "alignas", "decltype", "noexcept", _BOUNDS)
_UNROLL = re.compile(r"^[ \t]*#pragma (?:(?:no)?unroll|clang loop)\b.*", re.MULTILINE)


def rewrite(preprocessed: str) -> str:
    # Everything before the first marker or launch is system headers, which are slow to tokenise.
    first = re.search(r"__gfxemu_\w+__|<<<[^<]", preprocessed)
    if not first:
        return preprocessed
    start = preprocessed.rfind("\n", 0, first.start()) + 1
    tokens = Tokens(_UNROLL.sub("", preprocessed[start:]))

    kernels = _take_functions(tokens, _GLOBAL)
    functions = kernels + _take_functions(tokens, _DEVICE)
    mark_regions(tokens, functions, keep_in_step(tokens, functions))
    bounds = {
        tokens.find(index, "{", ";"): _take_bounds(tokens, index) for index in tokens.positions(_BOUNDS)
    }
    for kernel in kernels:
        limit = f"::gfxemu::thread_limit({bounds.get(kernel.opening, '')})"
        tokens.prepend(kernel.opening, f"{{ ::gfxemu::stage({limit}, [=]() mutable -> void")
        tokens.append(kernel.closing, "); }")
    for index in tokens.positions(_SHARED):
        _rewrite_shared(tokens, index)
    for index in tokens.positions("<<<"):
        _rewrite_launch(tokens, index)
    return preprocessed[:start] + tokens.render()


def _take_functions(tokens: Tokens, marker: str) -> list[Function]:
    """Remove a marker everywhere, and return the function definitions that had it."""
    functions = []
    for index in tokens.positions(marker):
        tokens.replace(index, "")
        opening = tokens.find(index, "{", ";")
        names = [
            tokens[found - 1]
            for found in _outside_templates(tokens, index, opening)
            if tokens[found] == "(" and tokens[found - 1] not in _ATTRIBUTES
        ]
        has_parameters = tokens.find(index, "(") < opening
        if has_parameters and tokens[opening] == "{":
            # A specialisation, an operator or a lambda has no plain name to follow calls by.
            name = names[0] if names and names[0].isidentifier() else ""
            functions.append(Function(name, index, opening, tokens.end_of(opening)))
    return functions


def _take_bounds(tokens: Tokens, marker: int) -> str:
    closing = tokens.end_of(marker + 1)
    arguments = tokens.text(marker + 2, closing)
    tokens.erase(marker, closing + 1)
    return arguments


def _outside_templates(tokens: Tokens, first: int, end: int) -> list[int]:
    """A declaration's tokens that are not inside any brackets, angle brackets included."""
    found, depth = [], 0
    for index in tokens.siblings(first, end):
        depth += {"<": 1, ">": -1}.get(tokens[index], 0)
        if depth == 0:
            found.append(index)
    return found


def _rewrite_shared(tokens: Tokens, marker: int) -> None:
    start, end = marker, tokens.find(marker, ";")
    while tokens[start - 1].isidentifier():
        start -= 1
    storage = [index for index in range(start, end) if tokens[index] in ("extern", "static")]
    for index in storage:
        tokens.replace(index, "")
    tokens.replace(marker, "")
    # C++ wants alignas before any specifier.
    tokens.append(tokens.end_of(marker + 2) if tokens[marker + 1] == "alignas" else marker, "static")

    # A declarator's name is the last identifier before its comma.
    names: list[int] = []
    name = None
    for index in [*_outside_templates(tokens, marker + 1, end), end]:
        if tokens[index] in (",", ";") and name:
            names.append(name)
        elif tokens[index] == "{":
            name = None
        elif tokens[index].isidentifier() and tokens[index] not in _ATTRIBUTES:
            name = index

    if tokens.find(marker, "=", ";") < end:
        tokens.append(end, 'static_assert(false, "a __shared__ variable cannot have an initial value");')
    elif any(tokens[index] == "extern" for index in storage):
        for name in names:
            tokens.replace(name, f"(&{tokens[name]})")
            tokens.prepend(tokens.find(name, ",", ";"), "= ::gfxemu::DynamicShared{}")
    elif names:
        variables = ", ".join(tokens[name] for name in names)
        tokens.append(
            end,
            f"static ::uint64_t gfxemu_block_{marker}; [[maybe_unused]] const bool gfxemu_fresh_{marker} = "
            f"::gfxemu::poison_shared(gfxemu_block_{marker}, {variables});",
        )


def _rewrite_launch(tokens: Tokens, opening: int) -> None:
    if tokens[opening - 1] == "operator":  # operator<< <T>
        return
    ends = (index for index in tokens.siblings(opening) if tokens.between(index, index + 3) == [*">>>("])
    closing = next(ends, None)
    if closing is None:
        return
    configuration = tokens.text(opening + 1, closing)
    tokens.erase(opening, closing + 3)
    tokens.append(tokens.end_of(closing + 3), f", ::gfxemu::launch({configuration})")
