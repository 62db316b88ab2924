"""The [ci] and [slurm] tables. A key's docstring is its text in the manual and the schema."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from gfxmatrix.errors import ConfigError, suggest
from gfxmatrix.matrix.conditions import CELL_KEYS, Condition

_Words = tuple[str, ...]
_Count = Annotated[int, Meta(ge=1, le=1024)]
_Minutes = Annotated[int, Meta(ge=1, le=100_000)]
_PLACEHOLDER = re.compile(r"(?<![${])\{(\w*)\}")
# A CI service would evaluate these, or end a quoted label there.
_NOT_TEXT = re.compile(r'\$\{\{|["\\\x00-\x1f]|^\s*$')
_BUILT_IN_PLACEHOLDERS = ("toolchain", "version", "arch", "dtype")
_RUNNERS_OWN_OPTIONS = ("--array", "--job-name", "--output", "--chdir", "--wrap", "--wait", "--clusters")


class Placement(Struct, frozen=True, kw_only=True):
    """Settings for the cells that `match`. Each key comes from the first matching entry that sets it."""

    match: dict[str, Any] = {}
    """Cells, by a rule's keys; if unset, all."""


class RunnerSettings(Placement, frozen=True, kw_only=True):
    labels: _Words | None = None
    """The machine's labels or tags; if unset, the arch, and on GitHub also self-hosted."""
    image: str | None = None
    """The container of the build and test jobs."""
    container_options: str | None = None
    """Docker's options. GitLab takes them from its runner's configuration."""
    build_labels: _Words | None = None
    """A machine with the very same toolchain; if unset, [ci] labels."""
    simulate: bool | None = None
    """Ask for no GPU. Needs "simulate" first in `without_gpu`."""
    emulate: bool | None = None
    """Likewise, with "emulate". Beside `simulate`, it takes the archs that are not simulated."""
    build: bool | None = None
    """Likewise, and only compile. On if `without_gpu` begins with "build" and no entry has `labels`."""
    shards: _Count | None = None
    """Split the cell into this many jobs."""


class CiSettings(Struct, frozen=True, kw_only=True):
    branches: _Words = ("main",)
    """On GitHub, pushes to these start the workflow."""
    labels: _Words = ()
    """The machine for jobs with no GPU; if unset, ubuntu-latest on GitHub, or any."""
    image: str = ""
    """Their container."""
    setup: _Words | None = None
    """Shell lines that start every job and put gfxmatrix on PATH. If unset, it is installed from where yours
    came."""
    submodules: bool = True
    """Check out git's submodules."""
    timeout_minutes: _Minutes = 360
    """For each build and test job."""
    durations: str = ""
    """A committed file from `ci durations`."""
    record_env: _Words = ()
    """Globs of more variables to record in results."""
    runners: tuple[RunnerSettings, ...] = ()
    """Each cell's machine. A key comes from the first matching entry that sets it."""


class QueueSettings(Placement, frozen=True, kw_only=True):
    partition: str | None = None
    """sbatch's --partition."""
    gres: str | None = None
    """sbatch's --gres."""
    constraint: str | None = None
    """sbatch's --constraint."""
    account: str | None = None
    """sbatch's --account."""
    cpus: _Count | None = None
    """sbatch's --cpus-per-task."""
    memory: str | None = None
    """sbatch's --mem."""
    minutes: _Minutes | None = None
    """sbatch's --time."""
    options: _Words | None = None
    """Others, each as --name=value."""


class SlurmSettings(QueueSettings, frozen=True, kw_only=True):
    max_running: _Count | None = None
    """The most tasks of one array that run at once."""
    queues: tuple[QueueSettings, ...] = ()
    """Each cell's queue. A key comes from the first matching entry that sets it, or else from [slurm]."""


_Entry = TypeVar("_Entry", bound=Placement)


class Placements:
    """A list of entries, checked, that gives each cell its settings."""

    def __init__(self, entries: Mapping[str, Placement], axes: Mapping[str, Collection[str]]) -> None:
        self._entries = [(_condition(key, entry, axes), entry) for key, entry in entries.items()]

    def settings(self, blank: _Entry, facts: Mapping[str, str]) -> _Entry:
        values = {**facts, "arch": facts["arch"].partition(":")[0]}
        values.setdefault("dtype", "")
        values["version"] = facts.get("rocm") or facts.get("cuda") or ""
        chosen: dict[str, object] = {}
        for condition, entry in self._entries:
            if condition.holds(facts):
                for key in blank.__struct_fields__:
                    if key != "match" and (value := getattr(entry, key)) is not None:
                        chosen.setdefault(key, _filled(value, values))
        return replace(blank, **chosen)


def runner_placements(ci: CiSettings, axes: Mapping[str, Collection[str]]) -> Placements:
    return Placements(_numbered("ci.runners", ci.runners), axes)


def queue_placements(slurm: SlurmSettings, axes: Mapping[str, Collection[str]]) -> Placements:
    if slurm.match:
        raise ConfigError("slurm.match", "belongs in a [[slurm.queues]] entry. Move it there.")
    return Placements({**_numbered("slurm.queues", slurm.queues), "slurm": slurm}, axes)


def check_ci_settings(ci: CiSettings, slurm: SlurmSettings, axes: Mapping[str, Collection[str]]) -> None:
    runner_placements(ci, axes)
    queue_placements(slurm, axes)
    for key, entry in {"ci": ci, **_numbered("ci.runners", ci.runners)}.items():
        for field in ("branches", "labels", "build_labels", "image"):
            value = getattr(entry, field, None) or ()
            for text in [value] if isinstance(value, str) else value:
                if _NOT_TEXT.search(text):
                    raise ConfigError(
                        f"{key}.{field}", f"{text!r} is not a plain name. Remove quotes and expressions."
                    )
    for key, queue in {"slurm": slurm, **_numbered("slurm.queues", slurm.queues)}.items():
        for option in queue.options or ():
            if not option.startswith("--") or option.partition("=")[0] in _RUNNERS_OWN_OPTIONS:
                raise ConfigError(
                    f"{key}.options",
                    f"{option!r} cannot be passed to sbatch. Write each as --name=value, "
                    f"and leave out {', '.join(_RUNNERS_OWN_OPTIONS)}.",
                )


def _numbered(key: str, entries: Sequence[_Entry]) -> dict[str, _Entry]:
    return {f"{key}[{index}]": entry for index, entry in enumerate(entries)}


def _condition(key: str, entry: Placement, axes: Mapping[str, Collection[str]]) -> Condition:
    for name in entry.match:
        if name not in (known := [*CELL_KEYS, *axes]):
            raise ConfigError(f"{key}.match.{name}", f"is not a key of a cell. {suggest(name, known)}")
    for field, value in asdict(entry).items():
        texts = (each for each in (value if isinstance(value, tuple) else [value]) if isinstance(each, str))
        for name in (name for text in texts for name in _PLACEHOLDER.findall(text)):
            if name not in (known := [*_BUILT_IN_PLACEHOLDERS, *axes]):
                raise ConfigError(f"{key}.{field}", f"unknown placeholder {{{name}}}. {suggest(name, known)}")
    return Condition.parse(entry.match, axes, f"{key}.match")


def _filled(value: object, values: Mapping[str, str]) -> object:
    if isinstance(value, tuple):
        return tuple(_filled(each, values) for each in value)
    return _PLACEHOLDER.sub(lambda found: values[found[1]], value) if isinstance(value, str) else value
