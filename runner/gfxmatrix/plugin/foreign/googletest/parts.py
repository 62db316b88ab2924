"""What an assertion or GTEST_SKIP reported. The stream gives its text, but not which of the two it was."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from gfxmatrix.contract.outcomes import Outcome

_HEADING = re.compile(r": (Failure|Skipped)$")
_NUMBERS = re.compile(r"0x[0-9a-f]+|\d+")
_MOST_SHOWN = 10
_Signature = tuple[str, str]


class Part(NamedTuple):
    place: str  # file:line
    message: str

    @classmethod
    def from_event(cls, fields: dict[str, str]) -> "Part":
        file, line = unquote(fields["file"]) or "unknown file", fields["line"]
        return cls(file if line.startswith("-") else f"{file}:{line}", unquote(fields["message"]))

    @property
    def signature(self) -> _Signature:
        """One macro may fail or skip at one place, so the words count too."""
        return self.place.rpartition("/")[2], _NUMBERS.sub("", self.message.partition("\n")[0]).strip()


def as_failure(parts: Sequence[Part]) -> str:
    texts = [f"{part.place}: {part.message.strip()}".replace(": Failed\n", ": ", 1) for part in parts]
    return "\n".join([*texts[:_MOST_SHOWN], *(["and more"] if len(texts) > _MOST_SHOWN else [])])


def as_reason(parts: Sequence[Part]) -> str:
    """SCOPED_TRACE's lines say where a case was, and not why it skipped."""
    said = ((part.place, part.message.partition("Google Test trace:")[0].strip()) for part in parts)
    return "\n".join(reason or f"GTEST_SKIP at {place}, with no reason" for place, reason in said)


class Meanings:
    """Whether parts are failures or skips. Learnt from the printer's headings, or else by asking once."""

    def __init__(self) -> None:
        self._printed: dict[_Signature, Outcome] = {}
        self._asked: dict[frozenset[_Signature], Outcome] = {}
        self._heading: re.Match[str] | None = None

    def read(self, line: str) -> None:
        if heading := self._heading:
            signature = Part(heading.string[: heading.start()], line).signature
            if self._printed.get(signature) is not Outcome.FAILED:
                self._printed[signature] = Outcome.FAILED if heading[1] == "Failure" else Outcome.SKIPPED
        self._heading = _HEADING.search(line) if line.endswith(("Failure", "Skipped")) else None

    def known(self, parts: Sequence[Part]) -> Outcome | None:
        printed = {self._printed.get(part.signature) for part in parts}
        if Outcome.FAILED in printed or not parts:
            return Outcome.FAILED
        return Outcome.SKIPPED if printed == {Outcome.SKIPPED} else self._asked.get(_signatures(parts))

    def of(self, parts: Sequence[Part], skips_alone: Callable[[], bool]) -> Outcome:
        if not (outcome := self.known(parts)):
            outcome = self._asked[_signatures(parts)] = Outcome.SKIPPED if skips_alone() else Outcome.FAILED
        return outcome


def _signatures(parts: Sequence[Part]) -> frozenset[_Signature]:
    return frozenset(part.signature for part in parts)
