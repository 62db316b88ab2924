"""What simulated processes leave in a folder for their supervisor. It can be read after SIGKILL."""

from pathlib import Path
from typing import Literal

import msgspec

REPORTS_VARIABLE = "GFXMATRIX_SIMULATOR_REPORTS"


class Problem(msgspec.Struct, frozen=True):
    kind: Literal["fault", "no_code", "damaged", "unsupported", "broken"]
    message: str

    @property
    def is_infrastructure(self) -> bool:
        """The simulator could not go on, so the run says nothing about the program."""
        return self.kind in ("unsupported", "broken")


class LongKernel(msgspec.Struct, frozen=True):
    launch: str  # "scale<float>, grid (4, 1, 1), block (256, 1, 1)"
    seconds: float  # How long it had been running when its waves were last looked at.
    waves: tuple[str, ...]  # Each says how many waves are at one place, what they do, and the source line.

    def describe(self) -> str:
        return "\n  ".join((f"{self.launch}, after {self.seconds:.1f} s:", *self.waves))


def problems_in(folder: Path) -> list[Problem]:
    """In the order in which they happened. The list only grows."""
    path = folder / "problems.jsonl"
    whole_lines = _text(path).split("\n")[:-1]
    return [msgspec.json.decode(line, type=Problem) for line in whole_lines]


def long_kernels_in(folder: Path) -> list[LongKernel]:
    """The kernels that are running, or were when their process was killed, and had been for a while."""
    texts = filter(None, map(_text, sorted(folder.glob("waves-*.json"))))
    return [kernel for text in texts for kernel in msgspec.json.decode(text, type=list[LongKernel])]


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return ""
