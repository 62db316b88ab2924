"""Add Debian packages, such as a library's tests, to a toolchain in the cache."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from gfxmatrix.errors import UnavailableError, UsageError
from gfxmatrix.toolchains import debian, store
from gfxmatrix.toolchains.relocation import relocate_addition

_PACKAGE_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]")


def check_names(packages: Sequence[str]) -> None:
    """apt would take other words for options, patterns or removals."""
    for name in packages:
        if not _PACKAGE_NAME.fullmatch(name):
            raise UsageError(f"{name!r} is not the name of a Debian package, such as 'libhipcub-tests'.")


def add_packages(
    root: Path,
    receipt: store.Receipt,
    packages: Sequence[str],
    apt: debian.PrivateApt,
    progress: Callable[[str], None],
) -> None:
    """The caller holds the toolchain's lock. What it has already stays as it is, for those who use it."""
    needed = apt.needed(packages)
    if unknown := set(packages) - {each.package for each in needed}:
        raise UnavailableError(f"{apt.title} has no package called {min(unknown)}.")
    new = [each for each in needed if each.package not in receipt.package_names]
    progress(f"downloading {', '.join(packages)} and what that needs: {debian.describe(new)}")
    archives = apt.download(progress, new)
    progress("unpacking")
    debian.unpack(archives, tree := apt.folder / "tree")
    relocate_addition(tree, root, debian.run)

    moved: list[Path] = []
    try:
        for file in [path for path in tree.rglob("*") if path.is_symlink() or not path.is_dir()]:
            place = root / file.relative_to(tree)
            if not (place.exists() or place.is_symlink()):
                place.parent.mkdir(parents=True, exist_ok=True)
                moved.append(file.rename(place))
        stems = (*receipt.packages, *(each.stem for each in archives))
        store.commit(root, msgspec.structs.replace(receipt, packages=stems))
    except BaseException:
        for place in moved:
            place.unlink()
        raise
