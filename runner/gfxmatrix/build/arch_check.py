"""Check that a project's commands made code for the cell's arch, which a CMake file can silently override."""

import re
import tempfile
from pathlib import Path

from gfxmatrix.build.binaries import binaries_in
from gfxmatrix.build.diagnostics import Diagnostic
from gfxmatrix.build.steps import StepFailed, Steps
from gfxmatrix.matrix.archs import Arch, parse_arch
from gfxmatrix.processes.commands import run_command
from gfxmatrix.toolchains.elf import Binary

_SECTION = ".hip_fatbin"
_INDEX_BYTES = 4096  # A bundle's list of targets ends before its first code object, which starts on a page.
_TARGET = re.compile(
    r"-amd-amdhsa-(?:unknown)?-(amdgcnspirv|gfx\w+(?:(?:-\d)?-generic)?(?::\w+[+-])*)", re.ASCII
)
_COMPRESSED = b"CCOB"
_SIZE_FIELDS = {2: slice(8, 12), 3: slice(8, 16)}  # By the version of a compressed bundle's header.


def check_arch(steps: Steps) -> None:
    """Every program with GPU code must hold the arch. A library need not, if another one does."""
    arch = parse_arch(steps.target.arch)
    held = {binary: found for binary in binaries_in(steps.directory) if (found := _targets_in(binary, steps))}
    wrong = [binary for binary, found in held.items() if not any(_runs_on(each, arch) for each in found)]
    blamed = wrong if len(wrong) == len(held) else [binary for binary in wrong if binary.loader]
    if blamed:
        first = blamed[0]
        raise StepFailed(
            Diagnostic(
                message=f"{first.path.relative_to(steps.directory)} was not built for {arch.name}: "
                f"it holds code for {', '.join(held[first])} only. "
                "Pass {arch} in its commands, and see that the project does not override it."
            )
        )


def _targets_in(binary: Binary, steps: Steps) -> list[str]:
    """Of its first source file."""
    head = binary.section(_SECTION, _INDEX_BYTES)
    listing = (
        _unpacked_listing(binary, head, steps) if head.startswith(_COMPRESSED) else head.decode("latin-1")
    )
    return list(dict.fromkeys(_TARGET.findall(listing)))


def _unpacked_listing(binary: Binary, head: bytes, steps: Steps) -> str:
    size = int.from_bytes(head[_SIZE_FIELDS.get(head[4], slice(0))], "little")
    with tempfile.TemporaryDirectory(dir=steps.directory) as scratch:
        (bundle := Path(scratch, "bundle")).write_bytes(binary.section(_SECTION, size))
        bundler = [*steps.target.launcher, str(steps.target.bundler)]
        listed = run_command([*bundler, "--list", "--type=o", f"--input={bundle}"], timeout=steps.timeout)
    if not listed.ok:
        raise StepFailed(
            Diagnostic(message=f"{binary.path.name}'s GPU code cannot be read", source=listed.output)
        )
    return listed.output


def _runs_on(target: str, arch: Arch) -> bool:
    processor, *features = target.split(":")
    if processor.endswith("-generic") and not arch.limits:
        return True  # Which of them serves this processor is not known.
    serving = (arch.processor, arch.limits and arch.limits.generic_target, "amdgcnspirv")
    settings = {feature[:-1]: feature for feature in arch.features}
    return processor in serving and all(settings.get(each[:-1], each) == each for each in features)
