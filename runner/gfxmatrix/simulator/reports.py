"""What simulated processes leave in a folder for their supervisor. It can be read after SIGKILL.

The pytest plugin imports this, so it needs only the standard library of Python 3.10.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gfxmatrix.contract import wire
from gfxmatrix.contract.findings import Finding

REPORTS_VARIABLE = "GFXMATRIX_SIMULATOR_REPORTS"
FINDINGS_FILE = "findings.jsonl"


@dataclass(frozen=True)
class Problem:
    kind: Literal["fault", "no_code", "damaged", "unsupported", "broken"]
    message: str

    @property
    def is_infrastructure(self) -> bool:
        """The simulator could not go on, so the run says nothing about the program."""
        return self.kind in ("unsupported", "broken")


@dataclass(frozen=True)
class LongKernel:
    launch: str  # "scale<float>, grid (4, 1, 1), block (256, 1, 1)"
    seconds: float  # How long it had been running when its waves were last looked at.
    waves: list[str]  # Each says how many waves are at one place, what they do, and the source line.

    def describe(self) -> str:
        return "\n  ".join((f"{self.launch}, after {self.seconds:.1f} s:", *self.waves))


def problems_in(folder: Path) -> list[Problem]:
    """In the order in which they happened. The list only grows."""
    return [Problem(**json.loads(line)) for line in _whole_lines(folder / "problems.jsonl")]


def findings_in(folder: Path) -> list[Finding]:
    """The sanitizer's, in order: each again for every launch that meets it, and leaks when a process ends."""
    return [wire.read(Finding, json.loads(line)) for line in _whole_lines(folder / FINDINGS_FILE)]


def long_kernels_in(folder: Path) -> list[LongKernel]:
    """The kernels that are running, or were when their process was killed, and had been for a while."""
    texts = filter(None, map(_text, sorted(folder.glob("waves-*.json"))))
    return [LongKernel(**kernel) for text in texts for kernel in json.loads(text)]


def forget_long_kernels(folder: Path) -> None:
    """For those of processes that were killed. One that still runs is written again."""
    for path in folder.glob("waves-*.json"):
        path.unlink(missing_ok=True)


def _whole_lines(path: Path) -> list[str]:
    return _text(path).split("\n")[:-1]


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return ""
