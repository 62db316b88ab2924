"""result.json. Later releases only add fields, so every stored result stays readable."""

from collections import Counter
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from gfxmatrix.contract.findings import Finding, Tool
from gfxmatrix.contract.outcomes import Category, Outcome, Phase, ProblemKind, Status
from gfxmatrix.contract.places import Place
from gfxmatrix.results.owed import Owed

FORMAT = 1
MOST_SHARDS = 1024

_ShardNumber = Annotated[int, Meta(ge=1, le=MOST_SHARDS)]
_UnixTime = Annotated[float, Meta(ge=0, lt=2**37)]
_Seconds = Annotated[float, Meta(ge=0, lt=2**37)]


class Evidence(Struct, kw_only=True, omit_defaults=True):
    """What a process was doing when it hung or died."""

    stacks: str = ""
    last_kernel: str = ""
    gpu: str = ""
    waves: str = ""
    """Where the waves of the simulator's unfinished kernels were."""


class Attempt(Struct, kw_only=True, omit_defaults=True, gc=False):
    """An earlier try at a test."""

    outcome: Outcome
    duration: float
    message: str


class TestResult(Struct, kw_only=True, omit_defaults=True, gc=False):
    __test__ = False

    id: str
    suite: str
    ran_on: Place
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
    properties: tuple[tuple[str, str | float | int | bool | None], ...] = ()
    """Names and values, from `record_property`."""
    worker: int | None = None
    """The process that ran it, numbered from 0 within the cell. With `started`, it gives the order."""
    started: float | None = None
    """Seconds after the cell's start."""
    device: str = ""
    """The ids of its GPUs, joined by commas."""
    gpus: int = 1
    """How many its process was shown, simulated ones too."""
    evidence: Evidence | None = None
    findings: tuple[Finding, ...] = ()
    """The sanitizer's, one for each bug. Those that a rule accepts come last."""
    attempts: tuple[Attempt, ...] = ()
    repeats_left: int = 0
    """How many of the runs that `--repeat` and the sanitizer's tools call for were not made."""

    @classmethod
    def unrun(cls, suite: str, test_id: str, reason: str, phase: Phase | None = None) -> "TestResult":
        return cls(
            id=test_id,
            suite=suite,
            ran_on=Place.NONE,
            outcome=Outcome.NOT_RUN,
            phase=phase,
            duration=0,
            message=reason,
        )

    def __post_init__(self) -> None:
        if type(self.outcome) is not Outcome or type(self.ran_on) is not Place:
            self.outcome, self.ran_on = Outcome.parse(self.outcome), Place.parse(self.ran_on)
            self.phase = self.phase and Phase.parse(self.phase)

    @property
    def devices(self) -> list[str]:
        return self.device.split(",") if self.device else []

    @property
    def is_failure(self) -> bool:
        return self.outcome.is_failure or (self.outcome == Outcome.XPASSED and self.strict)

    @property
    def fails_run(self) -> bool:
        return self.is_failure and not self.unstable

    @property
    def fails_by_finding(self) -> bool:
        return any(not each.accepted_by for each in self.findings)

    @property
    def has_passed(self) -> bool:
        return self.outcome in (Outcome.PASSED, Outcome.FLAKY)

    @property
    def was_tried(self) -> bool:
        """A test that excuses itself with `pytest.xfail()` has shown no more than one that skips itself."""
        return self.outcome.ran and (self.outcome is not Outcome.XFAILED or bool(self.rule))

    @property
    def owes_repeats(self) -> bool:
        return self.repeats_left > 0 and not self.is_failure

    def as_attempt(self) -> Attempt:
        return Attempt(outcome=self.outcome, duration=self.duration, message=self.message)


class Problem(Struct, kw_only=True, omit_defaults=True):
    kind: ProblemKind
    where: str
    message: str
    suite: str = ""
    key: str = ""
    """Equal for one cause in many cells."""
    output: str = ""
    evidence: Evidence | None = None
    finding: Finding | None = None

    def __post_init__(self) -> None:
        self.kind = ProblemKind.parse(self.kind)

    @property
    def is_warning(self) -> bool:
        return self.kind.category is Category.WARNING

    @property
    def fails_run(self) -> bool:
        return self.kind.category.fails_run

    @property
    def identity(self) -> tuple[str, str, str, str]:
        return self.kind, self.suite, self.where, self.message

    @property
    def is_about_a_file(self) -> bool:
        return self.kind in (ProblemKind.COLLECTION_HANG, ProblemKind.COLLECTION_CRASH)

    @property
    def is_about_the_run(self) -> bool:
        """It tells why tests did not run, and blames none that did."""
        categories = (Category.INFRASTRUCTURE, Category.NOT_RUN, Category.NOTICE)
        return self.kind.category in categories or self.kind is ProblemKind.CELL_TIMEOUT


class FoundToolchain(Struct, kw_only=True):
    vendor: str
    rocm: str | None = None
    hip: str | None = None
    cuda: str | None = None
    compiler: str | None = None
    origin: str = ""
    runtime: str = ""
    """Set where Python tests run their kernels on another HIP runtime than the toolchain's own."""


class ToolchainRecord(Struct, kw_only=True):
    requested: str
    found: FoundToolchain | None = None


class KernelUsage(Struct, kw_only=True, gc=False):
    name: str
    vgprs: int | None = None
    sgprs: int | None = None
    lds: int | None = None
    scratch: int | None = None


class DependencyRecord(Struct, frozen=True, kw_only=True):
    name: str
    source: str
    commit: str | None
    digest: str


class BuildRecord(Struct, kw_only=True):
    title: str
    ok: bool
    duration: float
    flags: tuple[str, ...] = ()
    kernels: tuple[KernelUsage, ...] = ()
    dependencies: tuple[DependencyRecord, ...] = ()


class GpuRecord(Struct, kw_only=True):
    id: str
    arch: str
    name: str = ""
    memory: int | None = None
    driver: str = ""


class GpuHold(Struct, kw_only=True):
    """One lease of one GPU."""

    gpu: str
    """Its id."""
    started: _UnixTime
    held: _Seconds
    testing: _Seconds
    """In which at least one test was running on it, with its setup and teardown."""


class CellResult(Struct, kw_only=True):
    format: int = FORMAT
    cell: str
    status: Status
    ran_on: Place
    toolchain: ToolchainRecord
    arch: str = ""
    dtype: str = ""
    wavefront: int = 0
    axes: dict[str, str] = {}
    note: str = ""
    """Where it ran, in words ("emulated, wave64; ROCm 6.5 not installed"), or why it was skipped."""
    remedy: str = ""
    """A command after which it would run in a place that the matrix prefers."""
    sanitized: tuple[Tool, ...] = ()
    """What checked its kernels. Empty where nothing did, whatever was asked."""
    tier: str | None = None
    shard: tuple[_ShardNumber, _ShardNumber] | None = None
    split: str = ""
    """A digest of the durations that its shard was balanced by."""
    seed: int = 0
    drawn_seed: Annotated[int, Meta(ge=0, lt=2**32)] | None = None
    """Set if no seed was given, so that the suite's tests were not reseeded. pytest-randomly got this."""
    pytest_args: tuple[str, ...] = ()
    run_id: str = ""
    started: _UnixTime = 0
    duration: float = 0
    workers: int = 0
    torch: str | None = None
    gpus: tuple[GpuRecord, ...] = ()
    holds: tuple[GpuHold, ...] = ()
    builds: tuple[BuildRecord, ...] = ()
    provenance: dict[str, Any] = {}
    """The commit, machine and environment; `results.provenance` gives its shape."""
    owed: Owed | None = None
    """None in the results of release 0.1.0."""
    tests: list[TestResult] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.status, self.ran_on = Status.parse(self.status), Place.parse(self.ran_on)

    @property
    def given_seed(self) -> int | None:
        return self.seed if self.drawn_seed is None else None

    @property
    def ignores_rules(self) -> bool:
        return bool(self.owed and self.owed.ignores_rules)

    @property
    def was_to_sanitize(self) -> bool:
        return bool(self.owed and self.owed.sanitize)

    @property
    def series(self) -> str:
        """The name of the results that it may be compared with: no plain pass speaks against a finding."""
        return f"{self.cell}.sanitized" if self.was_to_sanitize else self.cell

    @property
    def folder_name(self) -> str:
        return f"{self.cell}.shard-{self.shard[0]}-of-{self.shard[1]}" if self.shard else self.cell

    @property
    def tests_by_key(self) -> dict[tuple[str, str], TestResult]:
        """By suite and id."""
        return {(test.suite, test.id): test for test in self.tests}

    @property
    def counts(self) -> Counter[Outcome]:
        return Counter(test.outcome for test in self.tests)

    @property
    def is_cut_short(self) -> bool:
        """By a signal, or by another cell's failure."""
        return self.status is Status.INTERRUPTED or any(
            each.kind is ProblemKind.INTERRUPTED for each in self.problems
        )

    @property
    def has_warnings(self) -> bool:
        return any(test.outcome == Outcome.FLAKY for test in self.tests) or any(
            p.is_warning for p in self.problems
        )
