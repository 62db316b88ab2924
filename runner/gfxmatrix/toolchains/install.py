"""Install Debian's build of a HIP version into the user's cache, for compile checks."""

import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import Timeout

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.matrix.versions import Version
from gfxmatrix.toolchains import debian, store
from gfxmatrix.toolchains.discovery import Installed, inspect_root
from gfxmatrix.toolchains.relocation import relocate

_TRIAL = "#include <hip/hip_runtime.h>\n__global__ void trial(float* x) { x[0] = sinf(x[1]); }\n"


def folder_name(toolchain: Toolchain) -> str:
    """One folder serves a whole series."""
    if toolchain.kind != Vendor.ROCM or toolchain.version is None:
        source = "NVIDIA's CUDA Toolkit" if toolchain.kind == Vendor.CUDA else "your system's g++ or clang++"
        raise UnavailableError(
            f"gfxmatrix installs only ROCm toolchains. For {toolchain.name}, install {source}."
        )
    return "rocm" + ".".join(map(str, toolchain.version.release[:2]))


def install_command(toolchain: Toolchain) -> str:
    """Empty where no Debian suite is known to carry it."""
    is_carried = toolchain.kind is Vendor.ROCM and str(toolchain.version) in debian.SUITES
    return f"gfxmatrix toolchain install {toolchain.name}" if is_carried else ""


def install_toolchain(
    toolchain: Toolchain,
    *,
    mirror: str | None = None,
    suites: tuple[str, ...] = (),
    keyring: Path = debian.KEYRING,
    progress: Callable[[str], None],
) -> Installed:
    root = store.cache_folder("toolchains") / folder_name(toolchain)
    lock = store.lock_for(root)
    try:
        lock.acquire(blocking=False)
        lock.release()
    except Timeout:
        progress(f"waiting for another process that is installing or removing {root.name}")
    with lock:
        if not store.receipt_of(root):
            suites = suites or _usual_suites(toolchain, root.name.removeprefix("rocm"))
            debian.require_apt()
            shutil.rmtree(root, ignore_errors=True)  # What a killed installation left.
            root.mkdir()
            try:
                with tempfile.TemporaryDirectory(dir=root) as scratch:
                    apt = debian.PrivateApt(Path(scratch), mirror or debian.system_mirror(), suites, keyring)
                    receipt = _fill(root, toolchain, apt, progress)
            except BaseException:
                shutil.rmtree(root, ignore_errors=True)
                raise
            store.commit(root, receipt)
        return inspect_root(toolchain, root)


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
    source = f"Debian {' + '.join(apt.suites)}"
    progress(f"reading the signed package lists of {source}")
    apt.update()
    offered = apt.offered_version()
    if not offered or not toolchain.version.provided_by(Version.parse(offered)):
        carried = f"ROCm {offered}" if offered else "no HIP"
        raise UnavailableError(f"{source} carries {carried}, not {toolchain.title}. {_alternatives()}")

    progress(f"downloading ROCm {offered}")
    archives = apt.download(progress)
    progress(
        f"unpacking {len(archives)} packages ({sum(each.stat().st_size for each in archives) >> 20} MiB)"
    )
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: debian.run(["dpkg-deb", "--extract", str(each), str(root)]), archives))
    relocate(root, debian.run)
    (root / ".info").mkdir()
    (root / ".info/version").write_text(f"{offered}\n")

    progress("compiling a trial kernel")
    compiler = inspect_root(toolchain, root).compiler
    (trial := apt.folder / "trial.hip").write_text(_TRIAL)
    options = ["--offload-arch=gfx90a", "-fPIC", "-shared", "-lamdhip64"]
    debian.run([str(compiler), str(trial), *options, "-o", str(trial.with_suffix(".so"))])
    return store.Receipt(suites=apt.suites, packages=tuple(each.stem for each in archives))
