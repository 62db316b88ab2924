"""The toolchain that a cell asks for. What is installed is another matter: see `gfxmatrix.toolchains`."""

import re
from dataclasses import dataclass
from typing import Literal

from gfxmatrix.errors import suggest
from gfxmatrix.matrix.versions import Version

Kind = Literal["rocm", "cuda", "host"]

_SPELLING = re.compile(r"([a-z]*)[-_ /]?(\d{1,9}(?:\.\d{1,9}){0,3})?(.*)", re.ASCII | re.DOTALL)
_TITLES = {"rocm": "ROCm", "cuda": "CUDA"}


@dataclass(frozen=True)
class Toolchain:
    name: str
    kind: Kind
    version: Version | None

    @property
    def slug(self) -> str:
        return self.name.replace(".", "")

    @property
    def title(self) -> str:
        return f"{_TITLES[self.kind]} {self.version}" if self.version else "host"


def parse_toolchain(text: str) -> Toolchain:
    spelling = _SPELLING.fullmatch(text.strip().lower())
    word, number, rest = spelling.groups() if spelling else ("", None, text)
    if word == "host" and not (number or rest):
        return Toolchain("host", "host", None)
    if word in _TITLES and number and not rest:
        if "." not in number:
            digits = 2 if number.startswith("1") else 1  # cuda13 is 13.0, and rocm64 is 6.4
            dotted = f"{number[:digits]}.{number[digits:] or 0}"
            raise ValueError(f"{text!r} needs a major and a minor version. Did you mean '{word}{dotted}'?")
        return Toolchain(word + number, "rocm" if word == "rocm" else "cuda", Version.parse(number))
    examples = [f"rocm{number or '6.4'}", f"cuda{number or '13.0'}", "host"]
    raise ValueError(f"unknown toolchain {text!r}. {suggest(word + (number or ''), examples)}")
