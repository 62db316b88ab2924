"""Every change of one token that can be made to the kernels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KERNELS = Path(__file__).parents[2] / "kernels"
NARROWING = "int64_t"

_BOTH_WAYS = {
    "<": "<=",
    ">": ">=",
    "==": "!=",
    "&&": "||",
    "+": "-",
    "<<": ">>",
    "&": "|",
    "min": "max",
    "0": "1",
    "true": "false",
}
_SWAPS = {NARROWING: "int32_t", "*": "+", "/": "*", "%": "/", "+=": "-=", "2": "3"}
_SWAPS |= _BOTH_WAYS | {new: old for old, new in _BOTH_WAYS.items()}
# The kernels put spaces around a binary operator, and none inside a template's brackets.
_TOKEN = re.compile(
    r"""//.* | "(?:\\.|[^"\\])*" | ^[ ]*\#(?:.*\\\n)*.* | static_assert\(.*
    | (?P<word>\b\w+\b) | (?<=[ ])(?P<operator>[-+*/%&|<>=!]+)(?=\s)""",
    re.MULTILINE | re.VERBOSE,
)
# The lines that list the dtypes. A trial keeps only its cell's, which makes the compile several times faster.
DTYPE_LINE = re.compile(r'^ *if \((?:!strcmp\(name, "|types_are\(Type::)(\w+).*$', re.MULTILINE)


@dataclass(frozen=True)
class Mutant:
    file: str
    """Under kernels/."""
    start: int
    old: str
    new: str

    @property
    def text(self) -> str:
        source = (KERNELS / self.file).read_text()
        return source[: self.start] + self.new + source[self.start + len(self.old) :]

    @property
    def place(self) -> str:
        before = self.text[: self.start].split("\n")
        return f"{self.file}:{len(before)}:{len(before[-1]) + 1}"

    @property
    def excerpt(self) -> str:
        line_start = self.text.rfind("\n", 0, self.start) + 1
        before, after = self.text[line_start : self.start], self.text[self.start + len(self.new) :]
        return f"{before[-30:].lstrip()}[{self.old} -> {self.new}]{after.splitlines()[0][:30]}"


def mutants_of(file: str) -> Iterator[Mutant]:
    source = DTYPE_LINE.sub(lambda line: " " * len(line[0]), (KERNELS / file).read_text())
    for token in _TOKEN.finditer(source):
        if (old := token["word"] or token["operator"]) in _SWAPS:
            yield Mutant(file, token.start(), old, _SWAPS[old])


def all_mutants() -> list[Mutant]:
    files = sorted(
        str(file.relative_to(KERNELS)) for pattern in ("*.h", "*.hip") for file in KERNELS.rglob(pattern)
    )
    return [mutant for file in files for mutant in mutants_of(file)]
