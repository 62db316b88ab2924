"""The report that may be shared. Nothing is struck out of it: it is made only of what is known to be safe."""

import platform
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version

from msgspec import Struct

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.errors import ExitCode
from gfxmatrix.results.model import FoundToolchain
from gfxmatrix.verification.checks import NAMES, Check, not_run
from gfxmatrix.verification.subjects import Subject

WORDS = {Outcome.PASSED: "passed", Outcome.FAILED: "FAILED", Outcome.NOT_RUN: "NOT RUN"}
# A local build may put its maker's name before "clang version", or after any version's numbers.
_VENDORS = ("AMD", "NVIDIA", "Debian", "Ubuntu", "LLVM")
_NUMBERS = re.compile(r"\d{1,4}(\.\d{1,6}){0,3}")
_PRODUCT = re.compile(r"(AMD|NVIDIA|Radeon|Instinct|Tesla|Quadro|GRID)( [\w().-]{1,12}){1,7}")


@dataclass
class GpuChecks:
    subject: Subject
    number: int
    """The GPU's place in `doctor`'s list."""
    toolchain: FoundToolchain | None = None
    made: dict[str, Check] = field(default_factory=dict)

    @property
    def checks(self) -> dict[str, Check]:
        return {name: self.made.get(name, not_run()) for name in NAMES}

    @property
    def title(self) -> str:
        gpu = self.subject.gpu
        facts = (
            gpu.name if _PRODUCT.fullmatch(gpu.name) else "",
            gpu.arch.name,
            f"{gpu.memory / 2**30:.0f} GiB" if gpu.memory else "",
            _versioned("driver", gpu.driver),
        )
        return f"GPU {self.number}: {', '.join(filter(None, facts))}"

    @property
    def tools(self) -> str:
        if not (found := self.toolchain):
            return "no toolchain"
        facts = (
            found.vendor if found.vendor in _VENDORS else "",
            _versioned("ROCm", found.rocm),
            _versioned("CUDA", found.cuda),
            _versioned("HIP", found.hip),
            _versioned("compiler", (found.compiler or "").partition(" ")[2]),
            "the HIP runtime of torch's wheel" if found.runtime else "",
        )
        return ", ".join(filter(None, facts))


class SharedCheck(Struct):
    name: str
    outcome: Outcome
    text: str


class SharedGpu(Struct):
    gpu: str
    toolchain: str
    checks: list[SharedCheck]


class Report(Struct):
    host: str
    gpus: list[SharedGpu]

    @classmethod
    def of(cls, verified: list[GpuChecks]) -> "Report":
        gpus = [
            SharedGpu(
                each.title, each.tools, [SharedCheck(n, c.outcome, c.text) for n, c in each.checks.items()]
            )
            for each in verified
        ]
        return cls(_host(), gpus)

    @property
    def counts(self) -> Counter[Outcome]:
        return Counter(check.outcome for gpu in self.gpus for check in gpu.checks)

    @property
    def tally(self) -> str:
        counts = self.counts
        return ", ".join(f"{counts[outcome]} {word.lower()}" for outcome, word in WORDS.items())

    @property
    def exit_code(self) -> ExitCode:
        if self.counts[Outcome.FAILED]:
            return ExitCode.FAILED
        return ExitCode.OK if self.gpus and not self.counts[Outcome.NOT_RUN] else ExitCode.UNAVAILABLE

    def markdown(self) -> str:
        lines = ["# gfxmatrix doctor --verify", "", f"{self.host}.", "", f"Checks: {self.tally}."]
        for gpu in self.gpus:
            lines += [
                "",
                f"## {gpu.gpu}",
                "",
                f"{gpu.toolchain}.",
                "",
                "| Check | Outcome | Seen |",
                "|---|---|---|",
            ]
            lines += (f"| {each.name} | {WORDS[each.outcome]} | {each.text} |" for each in gpu.checks)
        return "\n".join([*lines, ""])


def _versioned(name: str, text: str | None) -> str:
    numbers = _NUMBERS.match(text or "")
    return f"{name} {numbers[0]}" if numbers else ""


def _host() -> str:
    distribution = ""
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        distribution = _versioned(release["ID"], release.get("VERSION_ID"))
    facts = (
        _versioned("gfxmatrix", version("gfxmatrix")),
        _versioned("Python", platform.python_version()),
        _versioned("Linux", platform.release()),
        "WSL" if "microsoft" in platform.release().lower() else "",
        distribution,
        platform.machine(),
    )
    return ", ".join(filter(None, facts))
