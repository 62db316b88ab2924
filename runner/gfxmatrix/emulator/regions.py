"""Marks where lanes that took different branches meet again.

A GPU runs a wave's branches one after the other and then rejoins its lanes, which decides who takes part in
a shuffle or a vote. Fibers know nothing of that, so each statement that holds a wave operation, directly or
through calls, is wrapped in a gfxemu::Region. Calls are followed by name. Other code is left at full speed.
"""

import re
from collections.abc import Sequence

from gfxmatrix.emulator.tokens import Function, Tokens

_WAVE_OPERATION = re.compile(
    r"__(shfl(_up|_down|_xor)?|ballot|any|all)(_sync)?|__activemask|__syncwarp"
    r"|__match_(any|all)(_sync)?|__reduce_(add|min|max|and|or|xor)_sync"
    r"|__builtin_amdgcn_(ds_bpermute|readlane|readfirstlane)|(poll|shuffle|rejoin)_lanes"
)
_CONTROL = ("if", "for", "while", "switch")


def mark_regions(tokens: Tokens, functions: Sequence[Function], in_step: set[int]) -> None:
    """`in_step` are the positions of the wave operations that no name gives away."""
    marker = _Marker(tokens, _wave_names(tokens, functions, in_step), in_step)
    done = -1
    for function in sorted(functions, key=lambda function: function.opening):
        if function.opening > done and marker.has_wave_operation(function.opening, function.closing):
            marker.mark_function(function)
            done = function.closing


def _wave_names(tokens: Tokens, functions: Sequence[Function], in_step: set[int]) -> set[str]:
    bodies = [(each.name, set(tokens.between(each.opening, each.closing))) for each in functions]
    names = {word for _, words in bodies for word in words if _WAVE_OPERATION.fullmatch(word)}
    names |= {each.name for each in functions for index in in_step if each.opening < index < each.closing}
    while callers := {name for name, words in bodies if name not in names and words & names}:
        names |= callers
    return names


class _Marker:
    def __init__(self, tokens: Tokens, names: set[str], in_step: set[int]) -> None:
        self.tokens = tokens
        self.names = names
        self.in_step = in_step

    def has_wave_operation(self, first: int, last: int) -> bool:
        by_name = not self.names.isdisjoint(self.tokens.between(first, last))
        return by_name or any(first <= index <= last for index in self.in_step)

    def mark_function(self, function: Function) -> None:
        tokens = self.tokens
        final_returns = sum(
            tokens[index] == "return" and tokens[index - 1] in ("{", "}", ";")
            for index in tokens.siblings(function.opening + 1)
        )
        words = tokens.between(function.opening, function.closing)
        if "goto" in words:  # it could not jump into a region
            return
        if words.count("return") > final_returns:
            self._mark_block(function.opening)
        for index in range(function.opening, function.closing):
            if self._starts_region(index) and self.has_wave_operation(
                index, end := self._statement_end(index)
            ):
                # This form wraps any statement, and leaves `break` and a following `else` their meaning.
                tokens.prepend(index, f"if ({_region(index)}; false) {{}} else")
                body = index + 1 if tokens[index] == "do" else tokens.end_of(index + 1) + 1
                is_loop = tokens[index] in ("for", "while", "do")
                if is_loop and tokens[body] == "{" and "continue" in tokens.between(body, end):
                    self._mark_block(body)

    def _mark_block(self, opening: int) -> None:
        self.tokens.append(opening, f"{_region(opening)};")

    def _starts_region(self, index: int) -> bool:
        word = self.tokens[index]
        if word == "while" and self.tokens[self.tokens.end_of(index + 1) + 1] == ";":
            return False  # the end of a do loop
        if word == "if" and self.tokens[index + 1] == "constexpr":
            return False
        return word in _CONTROL or word == "do" or self.tokens[index - 1] == "else"

    def _statement_end(self, index: int) -> int:
        tokens = self.tokens
        if tokens[index] == "{":
            return tokens.end_of(index)
        if tokens[index] == "do":
            return tokens.find(self._statement_end(index + 1) + 1, ";")
        if tokens[index] not in _CONTROL:
            return tokens.find(index, ";")
        end = self._statement_end(tokens.end_of(tokens.find(index, "(")) + 1)
        return self._statement_end(end + 2) if tokens[index] == "if" and tokens[end + 1] == "else" else end


def _region(index: int) -> str:
    return f"::gfxemu::Region gfxemu_region_{index}{{{index}}}"
