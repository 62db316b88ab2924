"""The toolchain that a cell asks for. What is installed is another matter: see `gfxmatrix.toolchains`."""

import re
from dataclasses import dataclass
from typing import Literal

from gfxmatrix.errors import suggest
from gfxmatrix.matrix.versions import Version

Kind = Literal["rocm", "cuda", "host"]

_SPELLING = re.compile(r"([a-z]*)[-_ ]?(\d{1,9}(?:\.\d{1,9})*)?")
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
    word, number = spelling.groups() if spelling else (text, None)
    if word == "host" and not number:
        return Toolchain("host", "host", None)
    if word in _TITLES and number:
        if "." not in number:
            dotted = f"{number[:-1]}.{number[-1]}" if len(number) > 1 else f"{number}.0"
            raise ValueError(f"{text!r} needs a major and a minor version. Did you mean '{word}{dotted}'?")
        return Toolchain(word + number, "rocm" if word == "rocm" else "cuda", Version.parse(number))
    examples = [f"rocm{number or '6.4'}", f"cuda{number or '13.0'}", "host"]
    raise ValueError(f"unknown toolchain {text!r}. {suggest(text, examples)}")
