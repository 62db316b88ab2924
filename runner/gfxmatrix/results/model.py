"""result.json. Later releases only add fields, so every stored result stays readable."""

from collections import Counter
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

FORMAT = 1
MOST_SHARDS = 1024

Status = Literal["passed", "failed", "built", "skipped", "interrupted"]
RanOn = Literal["device", "emulator", "cpu", "none"]
Phase = Literal["collect", "setup", "call", "teardown"]
Outcome = Literal[
    "passed", "failed", "error", "skipped", "xfailed", "xpassed", "flaky", "timeout", "crashed", "not_run"
]
ProblemKind = Literal[
    "build",
    "collection_hang",
    "collection_crash",
    "exit_hang",
    "exit_crash",
    "leak",
    "device_lost",
    "unavailable",
    "no_tests",
    "cell_timeout",
    "pytest",
    "storage",
    "interrupted",
    "uncovered",
]

_ShardNumber = Annotated[int, Meta(ge=1, le=MOST_SHARDS)]

BAD_OUTCOMES: frozenset[Outcome] = frozenset({"failed", "error", "timeout", "crashed", "not_run"})
WARNING_PROBLEMS: frozenset[ProblemKind] = frozenset({"leak"})
NOTICE_PROBLEMS: frozenset[ProblemKind] = frozenset({"uncovered", "interrupted"})
INFRASTRUCTURE_PROBLEMS: frozenset[ProblemKind] = frozenset({"device_lost", "unavailable", "storage"})


class Evidence(Struct, kw_only=True, omit_defaults=True):
    """What a process was doing when it hung or died."""

    stacks: str = ""
    last_kernel: str = ""
    gpu: str = ""


class Attempt(Struct, kw_only=True, omit_defaults=True, gc=False):
    """An earlier try at a test."""

    outcome: Outcome
    duration: float
    message: str


class TestResult(Struct, kw_only=True, omit_defaults=True, gc=False):
    __test__ = False

    id: str
    suite: str
    ran_on: RanOn
    outcome: Outcome
    phase: Phase | None
    duration: float
    message: str
    details: str = ""
    """The traceback."""
    output: str = ""
    file: str = ""
    """Where it failed, relative to the matrix file."""
    line: int = 0
    rule: str = ""
    """The rule or marker that skipped it, expected it to fail or marked it unstable."""
    strict: bool = False
    """An `xpassed` that fails the run."""
    unstable: bool = False
    margin: float | None = None
    """The largest error as a multiple of the tolerance."""
    worker: int | None = None
    """The process that ran it, numbered from 0 within the cell. With `started`, it gives the order."""
    started: float | None = None
    """Seconds after the cell's start."""
    device: str = ""
    evidence: Evidence | None = None
    attempts: tuple[Attempt, ...] = ()

    @property
    def is_failure(self) -> bool:
        return self.outcome in BAD_OUTCOMES or (self.outcome == "xpassed" and self.strict)

    @property
    def fails_run(self) -> bool:
        return self.is_failure and not self.unstable


class Problem(Struct, kw_only=True, omit_defaults=True):
    kind: ProblemKind
    where: str
    message: str
    suite: str = ""
    key: str = ""
    """Equal for one cause in many cells."""
    output: str = ""
    evidence: Evidence | None = None

    @property
    def is_warning(self) -> bool:
        return self.kind in WARNING_PROBLEMS

    @property
    def fails_run(self) -> bool:
        return not self.is_warning and self.kind not in NOTICE_PROBLEMS


class FoundToolchain(Struct, kw_only=True):
    vendor: str
    rocm: str | None = None
    hip: str | None = None
    cuda: str | None = None
    compiler: str | None = None
    origin: str = ""


class ToolchainRecord(Struct, kw_only=True):
    requested: str
    found: FoundToolchain | None = None


class KernelUsage(Struct, kw_only=True, gc=False):
    name: str
    vgprs: int | None = None
    sgprs: int | None = None
    lds: int | None = None
    scratch: int | None = None


class BuildRecord(Struct, kw_only=True):
    title: str
    ok: bool
    duration: float
    flags: tuple[str, ...] = ()
    kernels: tuple[KernelUsage, ...] = ()


class GpuRecord(Struct, kw_only=True):
    id: str
    arch: str
    name: str = ""
    memory: int | None = None
    driver: str = ""


class CellResult(Struct, kw_only=True):
    format: int = FORMAT
    cell: str
    status: Status
    ran_on: RanOn
    toolchain: ToolchainRecord
    arch: str = ""
    dtype: str = ""
    wavefront: int = 0
    axes: dict[str, str] = {}
    note: str = ""
    """Where it ran, in words ("emulated, wave64; ROCm 6.5 not installed"), or why it was skipped."""
    tier: str | None = None
    shard: tuple[_ShardNumber, _ShardNumber] | None = None
    split: str = ""
    """A digest of the durations that its shard was balanced by."""
    seed: int = 0
    pytest_args: tuple[str, ...] = ()
    run_id: str = ""
    started: Annotated[float, Meta(ge=0, lt=2**37)] = 0
    """Unix time."""
    duration: float = 0
    workers: int = 0
    torch: str | None = None
    gpus: tuple[GpuRecord, ...] = ()
    builds: tuple[BuildRecord, ...] = ()
    provenance: dict[str, Any] = {}
    """The commit, machine and environment; `results.provenance` gives its shape."""
    tests: list[TestResult] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def folder_name(self) -> str:
        return f"{self.cell}.shard-{self.shard[0]}-of-{self.shard[1]}" if self.shard else self.cell

    @property
    def counts(self) -> Counter[Outcome]:
        return Counter(test.outcome for test in self.tests)

    @property
    def has_warnings(self) -> bool:
        return any(test.outcome == "flaky" for test in self.tests) or any(p.is_warning for p in self.problems)
