"""Compile [build] sources into one shared library, through ninja."""

import hashlib
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from gfxmatrix.build.freshness import Snapshot, keep_recent
from gfxmatrix.build.steps import StepFailed, Steps
from gfxmatrix.build.targets import Recipe, digest
from gfxmatrix.emulator import commands as emulation
from gfxmatrix.processes.commands import run_command

SNAPSHOT = "inputs.json"
_RULES = """\
rule compile
  command = $run
  description = compile $in
  depfile = $depfile_path
  deps = gcc
rule link
  command = $run
  description = link
"""


def build_library(recipe: Recipe, steps: Steps) -> Path:
    directory = steps.directory
    plan = _plan(recipe, steps)
    before = Snapshot.load(directory / SNAPSHOT)
    stale = before.stale_objects(steps.root)
    if not stale and before.plan == digest(plan) and (directory / before.library).is_file():
        (directory / before.library).touch()
        return directory / before.library

    for output in stale:
        (steps.root / output).unlink(missing_ok=True)
    (plan_file := directory / "build.ninja").write_text(plan)
    ninja = [shutil.which("ninja", path=steps.env["PATH"]) or "ninja", "-f", str(plan_file)]
    try:
        steps.run([*ninja, f"-j{steps.jobs}"])
    except StepFailed:
        _snapshot(ninja, recipe, steps).save(directory / SNAPSHOT)
        raise
    after = _snapshot(ninja, recipe, steps)
    library = _publish(directory / "objects/kernels.so")
    after.plan, after.library = digest(plan), str(library.relative_to(directory))
    after.save(directory / SNAPSHOT)
    return library


def object_file(directory: Path, source: str) -> Path:
    return (
        directory
        / "objects"
        / f"{Path(source).stem}-{digest(Path(source).parent)[:6]}{Path(source).suffix}.o"
    )


def _plan(recipe: Recipe, steps: Steps) -> str:
    """Paths are relative to the project, for short messages and for ccache hits from another checkout."""
    directory = steps.directory.relative_to(steps.root)
    objects = {source: str(object_file(directory, source)) for source in recipe.sources}
    library = str(directory / "objects/kernels.so")
    lines = [f"builddir = {_path(str(directory))}", _RULES]
    for source, output in objects.items():
        lines += [
            f"build {_path(output)}: compile {_path(source)}",
            f"  run = {_value(' && '.join(_compile(recipe, steps, source, output)))}",
            f"  depfile_path = {_value(output)}.d",
        ]
    link = [*steps.target.launcher, recipe.compiler, *objects.values(), "-o", library]
    if recipe.back_end == "emulator":
        link = emulation.link_command(recipe.compiler, list(objects.values()), library)
    link += recipe.link_flags
    lines += [f"build {_path(library)}: link {' '.join(map(_path, objects.values()))}"]
    return "\n".join([*lines, f"  run = {_value(shlex.join(link))}", ""])


def _compile(recipe: Recipe, steps: Steps, source: str, output: str) -> Iterator[str]:
    if recipe.back_end == "emulator":
        files = (source, output, f"{output}.d")
        yield shlex.join(emulation.compile_command(recipe.compiler, recipe.wavefront, recipe.flags, *files))
        return
    compiler = [*steps.target.launcher, recipe.compiler, *recipe.flags]
    command = [*compiler, "-MD", "-MF", f"{output}.d", "-c", source, "-o", output]
    if recipe.back_end == "nvcc":
        # No ccache, which would hash only the device's side of the source.
        log = shlex.quote(f"{output}.log")
        yield f"{shlex.join([*command, '--resource-usage'])} > {log} 2>&1 || {{ cat {log}; exit 1; }}"
        yield f"sed -e '/^ptxas info/d' -e '/bytes stack frame/d' {log}"
        return
    script = steps.device_headers.relative_to(steps.root)
    yield shlex.join(["sh", str(script), *filter(None, [steps.ccache]), *command])


def _value(text: str) -> str:
    return text.replace("$", "$$")


def _path(text: str) -> str:
    return _value(text).replace(" ", "$ ").replace(":", "$:")


def _snapshot(ninja: list[str], recipe: Recipe, steps: Steps) -> Snapshot:
    inputs: dict[str, list[str]] = {}
    paths: list[str] = []
    for line in run_command([*ninja, "-t", "deps"], timeout=60, cwd=steps.root).output.splitlines():
        if line.startswith("    "):
            paths.append(line.removeprefix("    "))
        elif ": #deps" in line:
            paths = inputs[line.rpartition(": #deps")[0]] = []
    started = (steps.directory / "build.ninja").stat().st_ctime_ns
    return Snapshot.take(steps.root, inputs, recipe.include, started)


def _publish(linked: Path) -> Path:
    """Under a name of its contents, so that a library which a run has loaded never changes."""
    folder = linked.parents[1] / "lib"
    folder.mkdir(exist_ok=True)
    library = folder / f"libkernels-{hashlib.sha256(linked.read_bytes()).hexdigest()[:12]}.so"
    if not library.exists():
        Path(shutil.copy(linked, folder / "incoming")).rename(library)
    keep_recent(library)
    return library
