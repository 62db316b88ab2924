"""Add Debian packages, such as a library's tests, to a toolchain in the cache."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from gfxmatrix.errors import UnavailableError, UsageError
from gfxmatrix.matrix.toolchains import check_package_name
from gfxmatrix.toolchains import debian, store
from gfxmatrix.toolchains.relocation import relocate_addition


def check_names(packages: Sequence[str]) -> None:
    try:
        for name in packages:
            check_package_name(name)
    except ValueError as error:
        raise UsageError(str(error)) from None


def lacking(root: Path, packages: Sequence[str]) -> list[str]:
    """Only the cache is known by its packages. Another installation is taken as it is."""
    receipt = store.receipt_of(root)
    return [name for name in dict.fromkeys(packages) if receipt and name not in receipt.package_names]


def add_packages(
    root: Path,
    receipt: store.Receipt,
    packages: Sequence[str],
    apt: debian.PrivateApt,
    progress: Callable[[str], None],
) -> None:
    """The caller holds the toolchain's lock. What it has already stays as it is, for those who use it."""
    if unknown := set(packages) - apt.package_names():
        raise UnavailableError(
            f"{apt.title} has no package called {min(unknown)}. "
            "--suite takes it from another suite with the same ROCm, such as sid."
        )
    new = [each for each in apt.needed(packages) if each.package not in receipt.package_names]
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
