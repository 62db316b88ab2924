"""How this machine differs from a recorded one, with the command that closes each difference.

The commands are only shown. Whatever they take from the result is checked for its form and quoted.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.contract.places import Place
from gfxmatrix.devices.containers import GPU_ACCESS
from gfxmatrix.devices.masks import CUDA, ROCR
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.results.model import CellResult, FoundToolchain
from gfxmatrix.results.provenance import Provenance, provenance_of
from gfxmatrix.wording import listed

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9.-]*==\d[\w.+!-]*")
_IMAGE = re.compile(r"\w[\w./:@-]*")
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_NOT_IMPORTED = ("pip", "setuptools", "wheel", "gfxmatrix")
_OF_THE_HOST = "it belongs to the host: a container does not change it"
_GIB = 2**30


@dataclass(frozen=True)
class Difference:
    what: str
    recorded: str
    here: str
    command: str = ""
    advice: str = ""
    """For what no command can change."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    recorded: CellResult
    here: CellResult
    """What a run here would record, but for its tests."""
    top: Path
    """Of the repository."""
    python: str
    patch: Path
    """Where the recorded uncommitted changes are saved."""

    def differences(self) -> list[Difference]:
        was, now = provenance_of(self.recorded), provenance_of(self.here)
        found = [*self._toolchain(was), *self._device(was), *self._flags()]
        # A cell that never started recorded nothing else.
        if self.recorded.provenance:
            found = [*self._commit(was, now), *self._changes(was, now), *found, *self._machine(was, now)]
            found += [*self._packages(was, now), *_variables(was, now)]
        return [each for each in found if each.recorded != each.here]

    def _commit(self, was: Provenance, now: Provenance) -> Iterator[Difference]:
        if was.commit == now.commit:
            return
        recorded, here, command = (was.commit or "none")[:12], (now.commit or "none")[:12], ""
        if len(was.parents) > 1:
            recorded += f", a merge of {' and '.join(parent[:12] for parent in was.parents)}"
            here += ", one side of that merge" if now.commit in was.parents else ""
        if was.commit and _COMMIT.fullmatch(was.commit):
            command = (
                f"git cat-file -e {was.commit} || git fetch origin {was.commit}; git checkout {was.commit}"
            )
        advice = f"from {was.remote}" if was.remote and not now.commit else ""
        yield Difference("commit", recorded, here, command, advice)

    def _changes(self, was: Provenance, now: Provenance) -> Iterator[Difference]:
        if was.changes != now.changes:
            apply = [
                "git",
                *(["-C", str(self.top)] if self.top != Path.cwd() else []),
                "apply",
                str(self.patch),
            ]
            steps = [*(["git stash"] if now.dirty else []), *([shlex.join(apply)] if was.diff else [])]
            yield Difference(
                "uncommitted",
                _files(was.changes),
                _files(now.changes) + (", changed otherwise" if set(was.changes) == set(now.changes) else ""),
                " && ".join(steps),
                f"the change to {listed(was.withheld)} was not recorded" if was.withheld else "",
            )
        only_there = {name: "" for name in was.untracked if name not in now.untracked}
        only_here = {name: "" for name in now.untracked if name not in was.untracked}
        advice = f"only their names were recorded: copy them from {was.host}" if only_there else ""
        command = shlex.join(["git", "stash", "push", "--include-untracked", "--", *only_here])
        yield Difference(
            "untracked", _files(only_there), _files(only_here), command if only_here else "", advice
        )

    def _toolchain(self, was: Provenance) -> Iterator[Difference]:
        recorded, here = self.recorded.toolchain.found, self.here.toolchain.found
        wanted = self.here.toolchain.requested
        command = advice = ""
        if was.image:
            command = self._container(was.image)
        elif recorded and recorded.rocm and recorded.vendor != "AMD" and not here:
            command = self.here.remedy or shlex.join(["gfxmatrix", "toolchain", "install", wanted])
        elif recorded:
            advice = f'install it, and name its folder in [toolchains."{wanted}"] root'
        yield Difference("toolchain", _toolchain(recorded), _toolchain(here), command, advice)

    def _device(self, was: Provenance) -> Iterator[Difference]:
        recorded, here = self.recorded, self.here
        if recorded.ran_on == Place.DEVICE != here.ran_on:
            advice = (
                f"this needs a machine with a {recorded.arch} GPU, such as {was.host or 'the recorded one'}"
            )
            advice += "; the command lets the simulator try it here" if here.remedy else ""
            yield Difference("runs on", _place(recorded), _place(here), here.remedy, advice)
        elif recorded.ran_on.is_substitute and here.ran_on == Place.DEVICE:
            mask = CUDA if here.toolchain.requested.startswith("cuda") else ROCR
            yield Difference("runs on", _place(recorded), _place(here), f"export {mask}=")
        elif recorded.ran_on != Place.NONE:
            yield Difference("runs on", _place(recorded), _place(here))
        if recorded.gpus and here.gpus:
            yield Difference("driver", recorded.gpus[0].driver, here.gpus[0].driver, advice=_OF_THE_HOST)

    def _flags(self) -> Iterator[Difference]:
        flags = {build.title: _portable(build.flags) for build in self.here.builds}
        for build in self.recorded.builds:
            was, now = _portable(build.flags), flags.get(build.title)
            if now is not None and was != now:
                only = [" ".join(f for f in a if f not in b) or "-" for a, b in ((was, now), (now, was))]
                yield Difference(
                    "build flags", only[0], only[1], advice="they come from [build] in the matrix file"
                )

    def _machine(self, was: Provenance, now: Provenance) -> Iterator[Difference]:
        container = self._container(was.image) if was.image != now.image else ""
        yield Difference("image", was.image or "none", now.image or "none", container)
        advice = "" if container else "use a container or a machine with that system"
        yield Difference("OS", f"{was.os}, {was.machine}", f"{now.os}, {now.machine}", advice=advice)
        yield Difference("kernel", was.kernel, now.kernel, advice=_OF_THE_HOST)
        command = f"taskset -cp 0-{was.cpus - 1} $$" if 0 < was.cpus < now.cpus else ""
        yield Difference("CPUs", str(was.cpus), str(now.cpus), command)
        yield Difference(
            "memory", f"{was.memory / _GIB:.0f} GiB", f"{now.memory / _GIB:.0f} GiB", advice=_OF_THE_HOST
        )
        yield Difference("gfxmatrix", was.runner, now.runner, advice="install the recorded release")
        command = ""
        if (series := re.match(r"3\.\d+\.", was.python)) and not now.python.startswith(series[0]):
            command = f"python{series[0][:-1]} -m venv .gfxmatrix/python && . .gfxmatrix/python/bin/activate"
        yield Difference(
            "Python", was.python, now.python, command, command and "then install the project again"
        )

    def _packages(self, was: Provenance, now: Provenance) -> Iterator[Difference]:
        pip = [self.python, "-m", "pip"]
        names = [n for n in was.packages if was.packages[n] != now.packages.get(n) and n not in _NOT_IMPORTED]
        names.sort(key=lambda name: name not in now.packages)
        if names:
            pins = [pin for name in names if _PACKAGE.fullmatch(pin := f"{name}=={was.packages[name]}")]
            yield Difference(
                "packages",
                listed([f"{name} {was.packages[name]}" for name in names], 8),
                listed([f"{name} {now.packages.get(name, 'missing')}" for name in names], 8),
                shlex.join([*pip, "install", *pins]) if pins else "",
                "a version with a + comes from its maker's index: add --extra-index-url"
                * ("+" in "".join(pins)),
            )
        # Other packages matter only when imported, but pytest loads its plugins unasked.
        if plugins := [n for n in now.packages if n.startswith("pytest-") and n not in was.packages]:
            yield Difference(
                "pytest plugins", "-", listed(plugins), shlex.join([*pip, "uninstall", *plugins])
            )

    def _container(self, image: str) -> str:
        if not _IMAGE.fullmatch(image):
            return ""
        vendor = parse_toolchain(self.here.toolchain.requested).kind
        access = GPU_ACCESS.get(vendor) if self.recorded.ran_on is Place.DEVICE else None
        words = ["docker run --rm -it", access, '-v "$PWD:$PWD" -w "$PWD"', image, "bash"]
        return " ".join(filter(None, words))


def _variables(was: Provenance, now: Provenance) -> Iterator[Difference]:
    for name in sorted({*was.variables, *now.variables}):
        if name.endswith("_VISIBLE_DEVICES"):  # A mask means something only on its own machine.
            continue
        value = was.variables.get(name)
        command = f"unset {name}" if value is None else f"export {name}={shlex.quote(value)}"
        is_safe = _VARIABLE.fullmatch(name) and command.isprintable()
        advice = "not applied, since it could load code: read it first" if value and is_safe else ""
        yield Difference(
            f"${name}", _value(value), _value(now.variables.get(name)), command if is_safe else "", advice
        )
    for name in sorted({*was.matrix_variables, *now.matrix_variables}):
        values = (_value(each.matrix_variables.get(name)) for each in (was, now))
        yield Difference(f"${name}", next(values), next(values), advice="the matrix file sets it")


def _value(value: str | None) -> str:
    return "unset" if value is None else shlex.quote(value)


def _files(names: Mapping[str, str]) -> str:
    return listed(list(names)) or "-"


def _portable(flags: tuple[str, ...]) -> list[str]:
    """Paths differ between any two checkouts."""
    return [flag for flag in flags if "/" not in flag]


def _toolchain(found: FoundToolchain | None) -> str:
    if not found:
        return "not installed"
    versions = {"ROCm ": found.rocm, "HIP ": found.hip, "CUDA ": found.cuda, "": found.compiler}
    return f"{found.vendor} {', '.join(label + value for label, value in versions.items() if value)}"


def _place(result: CellResult) -> str:
    if result.gpus:
        gpu = result.gpus[0]
        return f"{gpu.name} ({gpu.arch}{f', {gpu.memory / _GIB:.0f} GiB' if gpu.memory else ''})"
    return result.note if result.ran_on is Place.NONE else result.ran_on.noun
