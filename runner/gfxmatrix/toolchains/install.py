"""Install Debian's build of a HIP version into the user's cache, to compile with and to simulate."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.matrix.versions import Version
from gfxmatrix.processes.locks import lock_beside
from gfxmatrix.toolchains import additions, debian, store
from gfxmatrix.toolchains.discovery import Installed, inspect_root
from gfxmatrix.toolchains.relocation import relocate, wrap_hipcc

_TRIAL = "#include <hip/hip_runtime.h>\n__global__ void trial(float* x) { x[0] = sinf(x[1]); }\n"


def folder_name(toolchain: Toolchain) -> str:
    """One folder serves a whole series."""
    if toolchain.kind != Vendor.ROCM or toolchain.version is None:
        source = "NVIDIA's CUDA Toolkit" if toolchain.kind == Vendor.CUDA else "your system's g++ or clang++"
        raise UnavailableError(
            f"gfxmatrix installs only ROCm toolchains. For {toolchain.name}, install {source}."
        )
    return "rocm" + ".".join(map(str, toolchain.version.release[:2]))


def install_command(toolchain: Toolchain, matrix: Matrix | None = None) -> str:
    """Empty where no Debian suite is known to carry it."""
    is_carried = toolchain.kind is Vendor.ROCM and str(toolchain.version) in debian.SUITES
    packages = matrix.toolchain_settings(toolchain).packages if matrix else ()
    options = (f"--with {name}" for name in packages)
    return " ".join(("gfxmatrix toolchain install", toolchain.name, *options)) if is_carried else ""


def install_toolchain(
    toolchain: Toolchain,
    *,
    mirror: str | None = None,
    suites: tuple[str, ...] = (),
    keyring: Path = debian.KEYRING,
    packages: Sequence[str] = (),
    progress: Callable[[str], None],
) -> Installed:
    """`packages` are added to it, also if it was installed before."""
    additions.check_names(packages)
    root = store.cache_folder("toolchains") / folder_name(toolchain)
    waiting = f"waiting for another process that is installing or removing {root.name}"
    with lock_beside(root, on_wait=lambda: progress(waiting)):
        if not (receipt := store.receipt_of(root)):
            suites = suites or _usual_suites(toolchain, root.name.removeprefix("rocm"))
            shutil.rmtree(root, ignore_errors=True)  # What a killed installation left.
            try:
                with _private_apt(root, mirror, suites, keyring, progress) as apt:
                    receipt = _fill(root, toolchain, apt, progress)
            except BaseException:
                shutil.rmtree(root, ignore_errors=True)
                raise
            store.commit(root, receipt)
        wrap_hipcc(root)
        if not receipt.has_hipcc:
            store.commit(root, receipt := replace(receipt, has_hipcc=True))
        if missing := additions.lacking(root, packages):
            with _private_apt(root, mirror, suites or receipt.suites, keyring, progress) as apt:
                _require_same_release(root, apt)
                additions.add_packages(root, receipt, missing, apt, progress)
        return inspect_root(toolchain, root)


@contextmanager
def _private_apt(
    root: Path, mirror: str | None, suites: tuple[str, ...], keyring: Path, progress: Callable[[str], None]
) -> Iterator[debian.PrivateApt]:
    debian.require_apt()
    apt = debian.PrivateApt(root / "gfxmatrix-download", mirror or debian.system_mirror(), suites, keyring)
    shutil.rmtree(apt.folder, ignore_errors=True)
    try:
        progress(f"reading the signed package lists of {apt.title}")
        apt.update()
        yield apt
    finally:
        shutil.rmtree(apt.folder, ignore_errors=True)


def _require_same_release(root: Path, apt: debian.PrivateApt) -> None:
    installed, offered = store.release_file(root).read_text().strip(), apt.offered_version()
    if offered != installed:
        raise UnavailableError(
            f"{apt.title} does not carry ROCm {installed}, so its packages do not fit {root.name}. "
            f"To start afresh, run: gfxmatrix toolchain remove {root.name}"
        )


def _usual_suites(toolchain: Toolchain, series: str) -> tuple[str, ...]:
    if series not in debian.SUITES:
        raise UnavailableError(f"No Debian suite is known to carry {toolchain.title}. {_alternatives()}")
    return debian.SUITES[series]


def _alternatives() -> str:
    known = ", ".join(f"rocm{series} ({' + '.join(suites)})" for series, suites in debian.SUITES.items())
    return f"Known to gfxmatrix: {known}; --suite names another suite. {debian.OTHER_ROUTES}"


def _fill(
    root: Path, toolchain: Toolchain, apt: debian.PrivateApt, progress: Callable[[str], None]
) -> store.Receipt:
    assert toolchain.version
    offered = apt.offered_version()
    if not offered or not toolchain.version.provided_by(Version.parse(offered)):
        carried = f"ROCm {offered}" if offered else "no HIP"
        raise UnavailableError(f"{apt.title} carries {carried}, not {toolchain.title}. {_alternatives()}")

    needed = apt.needed()
    progress(f"downloading ROCm {offered}: {debian.describe(needed)}")
    archives = apt.download(progress, needed)
    progress("unpacking")
    debian.unpack(archives, root)
    relocate(root, debian.run)
    store.release_file(root).parent.mkdir()
    store.release_file(root).write_text(f"{offered}\n")

    progress("compiling a trial kernel")
    compiler = inspect_root(toolchain, root).compiler
    (trial := apt.folder / "trial.hip").write_text(_TRIAL)
    options = ["--offload-arch=gfx90a", "-fPIC", "-shared", "-lamdhip64"]
    debian.run([str(compiler), str(trial), *options, "-o", str(trial.with_suffix(".so"))])
    return store.Receipt(suites=apt.suites, packages=tuple(each.stem for each in archives))
