"""Make a build work in another folder than the one it was made in, with its own libraries and no others."""

import os
import re
import shutil
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from gfxmatrix.build.binaries import binaries_in, files_in
from gfxmatrix.errors import UsageError
from gfxmatrix.processes.commands import run_command
from gfxmatrix.toolchains.elf import Binary


def libraries_left_behind(directory: Path, root: Path) -> Iterator[tuple[Path, Path]]:
    """Each binary of the build with a library that it loads from elsewhere in the project."""
    for binary in binaries_in(directory):
        folders = [root / each.replace("$ORIGIN", str(binary.path.parent)) for each in binary.search_path]
        for name in binary.needed:
            places = (
                Path(os.path.normpath(folder / name)) for folder in ([root] if "/" in name else folders)
            )
            found = next((place for place in places if place.exists()), directory)
            if found.is_relative_to(root) and not found.is_relative_to(directory):
                yield binary.path, found


def paths_compiled_in(directory: Path) -> list[str]:
    """What the build's binaries name by its full path, as for dlopen. No tool can rewrite those."""
    pattern = re.compile(re.escape(os.fsencode(directory)) + rb"/?([^\0]*)")
    constants = (binary.section(name) for binary in binaries_in(directory) for name in (".rodata", ".data"))
    named = {os.fsdecode(path) for each in constants for path in pattern.findall(each)}
    binaries = (binary.path.relative_to(directory) for binary in binaries_in(directory))
    targets = {os.path.realpath(directory / name) for name in named}
    return [
        str(path)
        for path in binaries
        if any(Path(os.path.realpath(directory / path)).is_relative_to(target) for target in targets)
    ]


def repoint(folder: Path, moves: Mapping[str, str]) -> None:
    """Rewrite the full paths in search paths, links and scripts. `moves` has the longer paths first."""
    pattern = re.compile(f"(?:{'|'.join(map(re.escape, moves))})(?![\\w.-])")

    def moved(text: str) -> str:
        return pattern.sub(lambda found: moves[found[0]], text)

    for binary in binaries_in(folder):
        _repoint_binary(binary, moved)
    for path in files_in(folder):
        if path.is_symlink():
            target = moved(str(path.readlink()))
            path.unlink()
            path.symlink_to(target)
        elif path.suffix == ".cmake" or _is_script(path):
            path.write_bytes(os.fsencode(moved(os.fsdecode(path.read_bytes()))))


def _is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _repoint_binary(binary: Binary, moved: Callable[[str], str]) -> None:
    edits = [["--replace-needed", name, moved(name)] for name in binary.needed if moved(name) != name]
    folders = ":".join(binary.search_path)
    if moved(folders) != folders or "ORIGIN" in folders:
        # RPATH, unlike RUNPATH, beats an LD_LIBRARY_PATH that leads to an installed copy.
        edits.append(["--force-rpath", "--set-rpath", moved(folders)])
    patchelf = shutil.which("patchelf", path=sysconfig.get_path("scripts")) or "patchelf"
    for edit in edits:
        if not (finished := run_command([patchelf, *edit, binary.path], timeout=600)).ok:
            raise UsageError(f"{binary.path.name} could not be made to work here: {finished.output.strip()}")
