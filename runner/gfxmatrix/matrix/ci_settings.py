"""The [ci] and [slurm] tables. docs/ci.md and docs/slurm.md describe each key."""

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


class RunnerSettings(Placement, frozen=True, kw_only=True):
    labels: _Words | None = None
    image: str | None = None
    container_options: str | None = None
    build_labels: _Words | None = None
    simulate: bool | None = None
    emulate: bool | None = None
    build: bool | None = None
    shards: _Count | None = None


class CiSettings(Struct, frozen=True, kw_only=True):
    branches: _Words = ("main",)
    labels: _Words = ()
    image: str = ""
    setup: _Words | None = None
    submodules: bool = True
    timeout_minutes: _Minutes = 360
    durations: str = ""
    record_env: _Words = ()
    runners: tuple[RunnerSettings, ...] = ()


class QueueSettings(Placement, frozen=True, kw_only=True):
    partition: str | None = None
    gres: str | None = None
    constraint: str | None = None
    account: str | None = None
    cpus: _Count | None = None
    memory: str | None = None
    minutes: _Minutes | None = None
    options: _Words | None = None


class SlurmSettings(QueueSettings, frozen=True, kw_only=True):
    max_running: _Count | None = None
    queues: tuple[QueueSettings, ...] = ()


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
