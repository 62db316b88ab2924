"""Preprocessed C++ as tokens that can be edited in place, without moving any line."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      ^[ \t]*\#.*                                                # a line marker or pragma
    | (?:u8|[uUL])?R"(?P<fence>[^(\s]*)\((?s:.*?)\)(?P=fence)"   # a raw string
    | "(?:\\.|[^"\\\n])*"
    | \d(?:[\w.]|'\w)*                                           # a number, as in 1'000
    | '(?:\\.|[^'\\\n])*'
    | \w+ | <<< | \S
    """,
    re.MULTILINE | re.VERBOSE,
)
_OPENERS = frozenset("([{")
_CLOSERS = frozenset(")]}")


class Function(NamedTuple):
    """A definition: where its declaration starts, and its body's braces."""

    name: str
    start: int
    opening: int
    closing: int


class Tokens:
    """Reading past the end gives "", and an unclosed bracket closes there: the compiler reports those."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._matches = [match for match in _TOKEN.finditer(text) if not match[0].lstrip().startswith("#")]
        self._words = [match[0] for match in self._matches]
        self._edits: dict[int, str] = {}
        self._closers: dict[int, int] = {}
        opened = []
        for index, word in enumerate(self._words):
            if word in _OPENERS:
                opened.append(index)
            elif word in _CLOSERS and opened:
                self._closers[opened.pop()] = index

    def __len__(self) -> int:
        return len(self._words)

    def __getitem__(self, index: int) -> str:
        return self._words[index] if 0 <= index < len(self) else ""

    def between(self, first: int, last: int) -> list[str]:
        return self._words[first : last + 1]

    def positions(self, word: str) -> list[int]:
        return [index for index, found in enumerate(self._words) if found == word]

    def end_of(self, index: int) -> int:
        """The bracket that closes this one; any other token is its own end."""
        return self._closers.get(index, len(self)) if self[index] in _OPENERS else index

    def siblings(self, index: int, end: int = sys.maxsize) -> Iterator[int]:
        """This token and those after it within the same brackets, stepping over nested ones."""
        while index < end and self[index] and self[index] not in _CLOSERS:
            yield index
            index = self.end_of(index) + 1

    def find(self, index: int, *words: str) -> int:
        return next((found for found in self.siblings(index) if self[found] in words), len(self))

    def replace(self, index: int, text: str) -> None:
        self._edits[index] = text

    def prepend(self, index: int, text: str) -> None:
        self._edits[index] = f"{text} {self._edited(index)}"

    def append(self, index: int, text: str) -> None:
        self._edits[index] = f"{self._edited(index)} {text}"

    def erase(self, first: int, end: int) -> None:
        self._edits |= dict.fromkeys(range(first, end), "")

    def text(self, first: int, end: int) -> str:
        """These tokens as edited, on one line."""
        return "".join(self._edited(index) + self._gap_after(index) for index in range(first, end))

    def _edited(self, index: int) -> str:
        return self._edits.get(index, self[index])

    def _gap_after(self, index: int) -> str:
        touches = index + 1 < len(self) and self._matches[index].end() == self._matches[index + 1].start()
        return "" if touches else " "

    def render(self) -> str:
        pieces, done = [], 0
        for index in sorted(self._edits):
            if index < len(self):
                pieces += [self._text[done : self._matches[index].start()], self._edits[index]]
                done = self._matches[index].end()
        return "".join([*pieces, self._text[done:]])
