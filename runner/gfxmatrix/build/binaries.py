"""The programs and shared libraries that a build left in its folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gfxmatrix.toolchains.elf import Binary


def files_in(folder: Path) -> Iterator[Path]:
    """Without CMake's own, among which are the programs with which it tried the compiler."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != "CMakeFiles")
        yield from (Path(parent, name) for name in sorted(names))


def binaries_in(folder: Path) -> Iterator[Binary]:
    for path in files_in(folder):
        if not path.is_symlink() and path.is_file() and (".so" in path.suffixes or os.access(path, os.X_OK)):
            with suppress(ValueError):
                yield Binary(path)
