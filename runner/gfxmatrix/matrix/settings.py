"""The matrix file's tables, as they are written. The manual and the schema take each key's docstring."""

import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct, defstruct

from gfxmatrix.contract.findings import FindingKind
from gfxmatrix.contract.sharing import Sharing
from gfxmatrix.contract.suite_kinds import SuiteKind
from gfxmatrix.matrix.ci_settings import CiSettings, SlurmSettings
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.regressions import RegressionSettings
from gfxmatrix.matrix.rules import Action

Seconds = Annotated[float, Meta(gt=0, le=1e8)]
Allowance = Annotated[float, Meta(ge=0, le=1e300)]
Count = Annotated[int, Meta(ge=1, le=1024)]
Words = tuple[str, ...]
Variables = dict[str, str | int]

DEFAULT_TIMEOUT = 900.0


class Table(Struct, frozen=True, kw_only=True):
    pass


class AxesSettings(Table, frozen=True, kw_only=True):
    toolchains: Words
    """Such as "rocm6.4", "cuda13.0" or "host"."""
    archs: Words
    """Such as "gfx942", "sm_90" or "cpu"."""
    dtypes: Words | None = None
    """Such as "fp16" or "other". Without it, cells have no dtype."""
    axes: dict[str, Words] = {}
    """Axes of your own, such as os = ["rhel9"]. They are labels, and start nothing."""


class RunSettings(Table, frozen=True, kw_only=True):
    timeout: Seconds | None = None
    """Seconds for one test, with its setup and teardown; 900 if unset."""
    collect_timeout: Seconds = 300
    """Seconds to import one file or conftest."""
    exit_timeout: Seconds | None = None
    """Seconds for pytest to exit; if unset, `timeout` kept between 5 and 120."""
    build_timeout: Seconds = 3600
    """Seconds for one build."""
    cell_timeout: Seconds | None = None
    """Seconds for a cell's tests together."""
    workers: Count | Literal["auto"] | None = None
    """pytest processes in a cell; if unset, the suite's own -n, or one."""
    retries: Annotated[int, Meta(ge=0, le=100)] = 0
    """Further tries of a failed test. A later pass is `flaky`."""
    without_gpu: Fallback | tuple[Fallback, ...] = Fallback.FAIL
    """What a cell does that lacks its GPU or toolchain. A list is tried in order."""
    preload: Words = ()
    """Modules to import once for all workers."""
    requirements: Words = ()
    """What the tests need from pip."""
    tier: str | None = None
    """The tier to use when none is named."""
    seed: Annotated[int, Meta(ge=0, lt=2**63 - 1)] | None = None
    """Reseed before every test."""
    sanitize: bool = False
    """Check the kernels for races, bad accesses and leaks."""
    device_check: Words = ()
    """A command that checks a GPU under its masks. It exits 0 if it works, and 77 if it cannot tell."""
    env: Variables = {}
    """Variables."""


class DependencySettings(Table, frozen=True, kw_only=True):
    source: str
    """Its folder. NAME is what find_package calls it."""
    options: Words = ()
    """For CMake, which builds and installs it."""
    commands: tuple[Words, ...] = ()
    """In place of CMake's. They fill {install_dir}; {source_dir} is `source`."""

    def folder(self, root: Path) -> Path:
        return (root / Path(self.source).expanduser()).resolve()


class BuildSettings(Table, frozen=True, kw_only=True):
    sources: Words = ()
    """Globs of HIP or CUDA sources, for one shared library."""
    include: Words = ()
    """Include folders."""
    flags: Words = ()
    """For every compiler."""
    hip_flags: Words = ()
    """For ROCm's."""
    cuda_flags: Words = ()
    """For nvcc."""
    emulator_flags: Words = ()
    """For the emulator's."""
    commands: tuple[Words, ...] = ()
    """Your own build. They run in order in this file's folder, without a shell, on every build."""
    install: str | None = None
    """A glob for a wheel that they make. It is unpacked first on PYTHONPATH, without dependencies or
    scripts."""
    dependencies: dict[str, DependencySettings] = {}
    """Projects to build first."""


class ToolchainSettings(Table, frozen=True, kw_only=True):
    root: str | None = None
    """The ROCm or CUDA folder, in place of the search."""
    packages: Words = ()
    """Debian packages without which a cached toolchain counts as not installed."""
    python: str | None = None
    """An interpreter, never changed, with Python 3.10, pytest 7.3 and pluggy 1.2 or later. With
    `requirements`, a venv is made from it."""
    requirements: Words = ()
    """For pip: names, paths or options. They replace those of the same name in [run]."""
    index_url: str | None = None
    """The index for those requirements alone."""
    launcher: Words = ()
    """Words before every command of this toolchain, such as a container's."""
    env: Variables = {}
    """Variables for the search, the build and the tests."""


class ArchSettings(Table, frozen=True, kw_only=True):
    env: Variables = {}
    """Variables."""


class DTypeSettings(Table, frozen=True, kw_only=True):
    like: str | None = None
    """For a new dtype, the built-in one whose types and tolerance it takes. Without one it is exact."""
    rtol: Allowance | None = None
    """The relative tolerance."""
    atol: Allowance | None = None
    """The absolute tolerance."""
    names: Words = ()
    """More spellings in tests' parameters and C++ types."""
    env: Variables = {}
    """Variables."""

    @property
    def definition(self) -> dict[str, object]:
        """What it says of the dtype itself."""
        values = {"like": self.like, "rtol": self.rtol, "atol": self.atol, "names": self.names or None}
        return {key: value for key, value in values.items() if value is not None}


if TYPE_CHECKING:
    _KindKeys = Table
else:
    _KindKeys = defstruct(
        "_KindKeys",
        [(kind.value, kind.value_type | None, None) for kind in SuiteKind],
        bases=(Table,),
        kw_only=True,
    )


class SuiteSettings(_KindKeys, frozen=True, kw_only=True):
    args: Words = ()
    """More arguments."""
    split_by_dtype: bool = False
    """Give each cell its dtype's tests, and not the whole suite."""
    one_cell_at_a_time: bool = False
    """For a suite that takes a fixed port or path."""
    share: Sharing = Sharing.IMPORTS
    """What cells share of a pytest suite."""
    gpus: Count = 1
    """How many GPUs each process sees, from collection on."""
    kept_gpu_memory: Annotated[float, Meta(gt=0, le=1)] = 0.25
    """The share of a GPU that tests may leave allocated; 1 turns the check off."""
    env: Variables = {}
    """Variables."""

    @property
    def kinds(self) -> list[SuiteKind]:
        return [kind for kind in SuiteKind if getattr(self, kind) is not None]

    @property
    def kind(self) -> SuiteKind:
        (only,) = self.kinds
        return only

    @property
    def target(self) -> Words:
        """The value of its kind's key."""
        value: str | Words = getattr(self, self.kind)
        return (value,) if isinstance(value, str) else value


class TierSettings(Table, frozen=True, kw_only=True):
    description: str = ""
    """For `nox -l`."""
    cells: Words = ()
    """Cells, by name, group or glob."""
    match: dict[str, Any] = {}
    """Cells, by a rule's keys. With `cells`, both must hold."""
    suites: Words = ()
    """Suites, by name."""
    tests: Words = ()
    """Tests, written as in a rule."""
    markers: str = ""
    """An expression for pytest's -m."""
    includes: Words = ()
    """Tiers whose `gfx_tier` tests run too. Their cells are not added."""
    timeout: Seconds | None = None
    """Replaces [run]'s."""
    sanitize: bool | None = None
    """Replaces [run]'s."""


class FindingSettings(Table, frozen=True, kw_only=True):
    kind: FindingKind | None = None
    """Its kind."""
    kernel: str = ""
    """A glob, with or without namespace and template arguments."""
    file: str = ""
    """A glob for the end of a path."""
    line: Annotated[int, Meta(ge=1)] | None = None
    """A line of `file`, in any frame, inlined or not."""


class RuleSettings(Table, frozen=True, kw_only=True):
    match: dict[str, Any] | None = None
    """Where it applies. Only `accept` can do without."""
    finding: FindingSettings | None = None
    """What `accept` accepts. All that is given must fit one access."""
    unless: dict[str, Any] | None = None
    """Where it does not apply."""
    action: Action = "env"
    """What it does."""
    reason: str
    """Shown in reports."""
    link: str | None = None
    """Shown with the reason."""
    expires: datetime.date | None = None
    """When `audit` and `explain` begin to point it out. It still applies, so no run changes overnight."""
    env: Variables = {}
    """Variables."""


class FileSettings(Table, frozen=True, kw_only=True):
    matrix: AxesSettings
    """The axes."""
    run: RunSettings = RunSettings()
    """How cells run."""
    build: BuildSettings = BuildSettings()
    """What to compile."""
    toolchains: dict[str, ToolchainSettings] = {}
    """Where a toolchain is, and its Python."""
    archs: dict[str, ArchSettings] = {}
    """Settings of one arch."""
    dtypes: dict[str, DTypeSettings] = {}
    """A new dtype, or changes to a built-in one."""
    suites: dict[str, SuiteSettings] = {}
    """What each cell runs. A suite has exactly one of the first five keys."""
    tiers: dict[str, TierSettings] = {}
    """An empty tier has every cell, and every test not marked for another."""
    rules: tuple[RuleSettings, ...] = ()
    """Skips, expected failures, and cells that do not exist."""
    regressions: RegressionSettings = RegressionSettings()
    """How much worse than its base a pull request may be."""
    ci: CiSettings = CiSettings()
    """Generated pipelines."""
    slurm: SlurmSettings = SlurmSettings()
    """Job arrays."""
