"""The base of every fixed set of words."""

from enum import Enum
from typing import Any, TypeVar

_Word = TypeVar("_Word", bound="Word")


class Word(str, Enum):
    """A member is its stored spelling. What follows the spelling in its row goes to `__init__`."""

    def __new__(cls, spelling: str, *row: Any) -> Any:
        member = str.__new__(cls, spelling)
        member._value_ = spelling
        return member

    @classmethod
    def parse(cls: type[_Word], spelling: str) -> _Word:
        """An unknown word is a ValueError."""
        return cls(spelling)

    def __str__(self) -> str:
        return str.__str__(self)

    def __repr__(self) -> str:
        return str.__repr__(self)
