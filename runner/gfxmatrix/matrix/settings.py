"""The matrix file's tables, as they are written. docs/matrix.md describes each key."""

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
    archs: Words
    dtypes: Words | None = None
    axes: dict[str, Words] = {}


class RunSettings(Table, frozen=True, kw_only=True):
    timeout: Seconds | None = None
    collect_timeout: Seconds = 300
    exit_timeout: Seconds | None = None
    build_timeout: Seconds = 3600
    cell_timeout: Seconds | None = None
    workers: Count | Literal["auto"] | None = None
    retries: Annotated[int, Meta(ge=0, le=100)] = 0
    without_gpu: Fallback | tuple[Fallback, ...] = Fallback.FAIL
    preload: Words = ()
    requirements: Words = ()
    tier: str | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**63 - 1)] | None = None
    sanitize: bool = False
    device_check: Words = ()
    env: Variables = {}


class DependencySettings(Table, frozen=True, kw_only=True):
    source: str
    options: Words = ()
    commands: tuple[Words, ...] = ()

    def folder(self, root: Path) -> Path:
        return (root / Path(self.source).expanduser()).resolve()


class BuildSettings(Table, frozen=True, kw_only=True):
    sources: Words = ()
    include: Words = ()
    flags: Words = ()
    hip_flags: Words = ()
    cuda_flags: Words = ()
    emulator_flags: Words = ()
    commands: tuple[Words, ...] = ()
    install: str | None = None
    dependencies: dict[str, DependencySettings] = {}


class ToolchainSettings(Table, frozen=True, kw_only=True):
    root: str | None = None
    packages: Words = ()
    python: str | None = None
    requirements: Words = ()
    index_url: str | None = None
    launcher: Words = ()
    env: Variables = {}


class ArchSettings(Table, frozen=True, kw_only=True):
    env: Variables = {}


class DTypeSettings(Table, frozen=True, kw_only=True):
    like: str | None = None
    rtol: Allowance | None = None
    atol: Allowance | None = None
    names: Words = ()
    env: Variables = {}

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
    split_by_dtype: bool = False
    one_cell_at_a_time: bool = False
    share: Sharing = Sharing.IMPORTS
    gpus: Count = 1
    kept_gpu_memory: Annotated[float, Meta(gt=0, le=1)] = 0.25
    env: Variables = {}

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
    cells: Words = ()
    match: dict[str, Any] = {}
    suites: Words = ()
    tests: Words = ()
    markers: str = ""
    includes: Words = ()
    timeout: Seconds | None = None
    sanitize: bool | None = None


class FindingSettings(Table, frozen=True, kw_only=True):
    kind: FindingKind | None = None
    kernel: str = ""
    file: str = ""
    line: Annotated[int, Meta(ge=1)] | None = None


class RuleSettings(Table, frozen=True, kw_only=True):
    match: dict[str, Any] | None = None
    finding: FindingSettings | None = None
    unless: dict[str, Any] | None = None
    action: Action = "env"
    reason: str
    link: str | None = None
    expires: datetime.date | None = None
    env: Variables = {}


class FileSettings(Table, frozen=True, kw_only=True):
    matrix: AxesSettings
    run: RunSettings = RunSettings()
    build: BuildSettings = BuildSettings()
    toolchains: dict[str, ToolchainSettings] = {}
    archs: dict[str, ArchSettings] = {}
    dtypes: dict[str, DTypeSettings] = {}
    suites: dict[str, SuiteSettings] = {}
    tiers: dict[str, TierSettings] = {}
    rules: tuple[RuleSettings, ...] = ()
    regressions: RegressionSettings = RegressionSettings()
    ci: CiSettings = CiSettings()
    slurm: SlurmSettings = SlurmSettings()
