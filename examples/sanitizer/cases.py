"""The cases, as the source in bugs/ declares them."""

import re
from dataclasses import dataclass
from pathlib import Path

# For each word that ends a CASE line: the archs that the case is built for, and those on which it is a bug.
_ARCHS = {
    "everywhere": ("", ""),
    "wave32": ("", "gfx1|sm_"),
    "wave64": ("", "gfx9"),
    "amd": ("gfx", "gfx"),
    "rdna": ("gfx", "gfx1"),
    "gfx11": ("gfx", "gfx11"),
    "gfx12": ("gfx", "gfx12"),
    "nvidia": ("sm_", "sm_"),
}


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    where: str
    places: frozenset[str]
    """Such as `waits.h:21`: those that its findings must name."""

    def exists_on(self, arch: str) -> bool:
        return bool(re.match(_ARCHS[self.where][0], arch))

    def is_a_bug_on(self, arch: str) -> bool:
        return bool(re.match(_ARCHS[self.where][1], arch))


def _cases_in(file: Path) -> list[Case]:
    text = file.read_text()
    marks = [(line.partition("// <- ")[2], number) for number, line in enumerate(text.splitlines(), 1)]
    return [
        Case(name, kind, where, frozenset(f"{file.name}:{number}" for mark, number in marks if mark == name))
        for name, kind, where in re.findall(r"(?m)^CASE\((\w+), (\w+), (\w+)\)", text)
    ]


CASES = [case for file in sorted(Path(__file__).parent.glob("bugs/*.h")) for case in _cases_in(file)]
