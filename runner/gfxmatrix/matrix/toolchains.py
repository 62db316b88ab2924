"""The toolchain that a cell asks for. What is installed is another matter: see `gfxmatrix.toolchains`."""

import re
from dataclasses import dataclass

from gfxmatrix.contract.vendors import GPU_VENDORS, Vendor
from gfxmatrix.errors import suggest
from gfxmatrix.matrix.versions import Version

_SPELLING = re.compile(r"([a-z]*)[-_ /]?(\d{1,9}(?:\.\d{1,9}){0,3})?(.*)", re.ASCII | re.DOTALL)
_NIGHTLY = re.compile(r"[-.]?(?:a|b|rc|dev)\d+(?:\+[\w.]+)?|[-~]\d{8}(?:-\d+)?", re.ASCII)


@dataclass(frozen=True)
class Toolchain:
    name: str
    kind: Vendor
    version: Version | None

    @property
    def slug(self) -> str:
        return self.name.replace(".", "")

    @property
    def title(self) -> str:
        return f"{self.kind.platform} {self.version}" if self.version else "host"


def parse_toolchain(text: str) -> Toolchain:
    spelling = _SPELLING.fullmatch(text.strip().lower())
    word, number, rest = spelling.groups() if spelling else ("", None, text)
    if word == "host" and not (number or rest):
        return Toolchain("host", Vendor.HOST, None)
    if number and _NIGHTLY.fullmatch(rest):  # Tomorrow's has another date, and is the same cell.
        number, rest = ".".join(number.split(".")[:2]), ""
    if word in GPU_VENDORS and number and "." in number and not rest:
        return Toolchain(word + number, Vendor.parse(word), Version.parse(number))
    problem = (
        "needs a major and a minor version" if word in GPU_VENDORS and not rest else "is not a toolchain"
    )
    raise ValueError(f"{text!r} {problem}. {_advice(text.strip().lower())}")


def _advice(typed: str) -> str:
    typed = typed.rpartition("+")[2] if re.search(r"\+(?:rocm|cu)", typed) else typed  # torch's version
    if not (number := re.search(r"[0-9]{1,9}(?:[._][0-9]{1,9}){0,2}", typed)):
        return suggest("host" if typed == "cpu" else typed, ["rocm6.4", "cuda13.0", "host"])
    version = number[0].replace("_", ".")
    if _NIGHTLY.fullmatch(typed[number.end() :]):
        version = ".".join(version.split(".")[:2])
    if "." not in version:
        digits = 2 if version.startswith("1") else 1  # cuda13 is 13.0, and rocm64 is 6.4
        version = f"{version[:digits]}.{version[digits:] or 0}"
    return f"Did you mean '{'cuda' if re.search('cu|cd|nv', typed) else 'rocm'}{version}'?"


def check_package_name(name: str) -> None:
    """apt would take other words for options, patterns or removals."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]", name):
        raise ValueError(f"{name!r} is not the name of a Debian package, such as 'libhipcub-tests'.")
