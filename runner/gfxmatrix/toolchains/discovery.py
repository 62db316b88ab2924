"""Find installed compilers and verify what they are. Another version never stands in."""

import hashlib
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.matrix.versions import Version
from gfxmatrix.toolchains import store
from gfxmatrix.toolchains.environments import existing_python
from gfxmatrix.toolchains.probe import ask, behind

_Facts = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Installed:
    kind: Vendor
    vendor: str
    version: str | None  # The ROCm or CUDA release.
    hip_version: str | None
    compiler: Path
    compiler_version: str
    root: Path
    origin: str
    identity: str  # The same for one toolchain on two machines, wherever it lies.
    stamp: str  # Changes when the compiler's file is replaced, as by a local build with the same banner.
    runs_on_device: bool
    env: dict[str, str] = field(hash=False)  # What a process needs to build with it and load its runtime.
    hip_library: Path | None = None  # The runtime, where it lies in the root's lib/.
    device_libraries: Path | None = None  # Set where clang would not find them by the root.
    advice: str = ""  # What it lacks, and how to add that.

    @property
    def title(self) -> str:
        if self.kind == Vendor.HOST:
            return f"{self.vendor} C++ {self.compiler_version}"
        return f"{self.vendor} {'ROCm' if self.kind == Vendor.ROCM else 'CUDA'} {self.version}"

    @property
    def compiler_title(self) -> str:
        return f"{self.vendor} {self.compiler.name} {self.compiler_version}"

    def provides(self, toolchain: Toolchain) -> bool:
        if toolchain.version is None or self.version is None:
            return self.kind == toolchain.kind
        return self.kind == toolchain.kind and toolchain.version.provided_by(Version.parse(self.version))


def find_toolchain(matrix: Matrix, toolchain: Toolchain) -> Installed | None:
    """Wheels count once their environment exists: call `interpreter_for` first to have it made."""
    candidates = _survey_for(matrix, toolchain)
    if matrix.toolchain_settings(toolchain).root:
        return _verified(
            toolchain, candidates[0], f'{matrix.path.name}: toolchains."{toolchain.name}".root: '
        )
    return _first_providing(toolchain, candidates)


def find_without_matrix(toolchain: Toolchain) -> Installed | None:
    return _first_providing(toolchain, _survey(toolchain.kind, (sys.executable,), {}, None))


def _first_providing(toolchain: Toolchain, candidates: list[_Facts]) -> Installed | None:
    usable = (_installed(toolchain.kind, facts) for facts in candidates if "problem" not in facts)
    return next((each for each in usable if each.provides(toolchain)), None)


def installed_toolchains(matrix: Matrix | None) -> list[Installed]:
    """All that work, whatever their version; with a matrix, also those that only it knows of."""
    found = [(kind, facts) for kind in Vendor for facts in _survey(kind, (sys.executable,), {}, None)]
    if matrix:
        for toolchain in dict.fromkeys(cell.toolchain for cell in matrix.cells):
            try:
                found += [(toolchain.kind, facts) for facts in _survey_for(matrix, toolchain)]
            except UnavailableError:
                continue  # find_toolchain reports it to the cells that need it.
    distinct: dict[tuple[str, bool], Installed] = {}
    for each in (_installed(kind, facts) for kind, facts in found if "problem" not in facts):
        distinct.setdefault((each.identity, each.runs_on_device), each)
    return sorted(distinct.values(), key=lambda each: list(Vendor).index(each.kind))


def inspect_root(toolchain: Toolchain, root: Path) -> Installed:
    """Looks afresh at one folder, which must hold `toolchain`."""
    (facts,) = ask(
        [sys.executable], {}, None, "compilers", toolchain.kind, False, [(str(root), "configured")]
    )
    return _verified(toolchain, facts, "")


def _survey_for(matrix: Matrix, toolchain: Toolchain) -> list[_Facts]:
    settings = matrix.toolchain_settings(toolchain)
    python = (*behind(settings.launcher, settings.env), existing_python(matrix, toolchain))
    cwd = matrix.root if settings.launcher else None
    if not settings.root:
        return _survey(toolchain.kind, python, dict(settings.env), cwd)
    places = [(str(matrix.root / Path(settings.root).expanduser()), "configured")]
    return list(ask(python, settings.env, cwd, "compilers", toolchain.kind, False, places, cached=True))


def _survey(
    kind: Vendor, python: tuple[str, ...], env: dict[str, str | int], cwd: Path | None
) -> list[_Facts]:
    # Last, because they only compile: a full installation of the same version is preferred.
    stored = [
        (str(root), receipt.origin) for root, receipt in store.stored_roots().items() if kind == Vendor.ROCM
    ]
    return list(ask(python, env, cwd, "compilers", kind, True, stored, cached=True))


def _verified(toolchain: Toolchain, facts: _Facts, context: str) -> Installed:
    if "problem" in facts:
        raise UnavailableError(f"{context}{facts['root']} is not {toolchain.title}: {facts['problem']}.")
    installed = _installed(toolchain.kind, facts)
    if not installed.provides(toolchain):
        raise UnavailableError(f"{context}{installed.root} holds {installed.title}, not {toolchain.title}.")
    return installed


def _installed(kind: Vendor, facts: _Facts) -> Installed:
    root, banner = Path(facts["root"]), facts["banner"]
    receipt = store.receipt_of(root) if kind == Vendor.ROCM else None
    stated = [str(facts.get(name)) for name in ("banner", "version", "hip_version", "contents")]
    numbers = re.search(r"(?:clang version |, V|\) )(\d+(?:\.\d+)+)", banner)
    hip_library, bitcode = facts.get("hip_library"), facts.get("device_libraries")
    variables = {} if kind == Vendor.HOST else _variables(kind, root, runs=not receipt)
    return Installed(
        kind=kind,
        vendor=_vendor(kind, banner),
        version=facts.get("version"),
        hip_version=facts.get("hip_version"),
        compiler=Path(facts["compiler"]),
        compiler_version=numbers[1] if numbers else banner,
        root=root,
        origin=receipt.origin if receipt else facts["origin"],
        identity=hashlib.sha256("\n".join([kind, *stated]).encode()).hexdigest()[:16],
        stamp="" if receipt else facts["stamp"],  # A fresh cache must still hit in ccache.
        runs_on_device=kind != Vendor.HOST and not receipt,
        env=variables | ({"HIP_DEVICE_LIB_PATH": bitcode} if bitcode else {}),
        hip_library=Path(hip_library) if hip_library else None,
        device_libraries=Path(bitcode) if bitcode else None,
        advice=facts.get("advice", ""),
    )


def _vendor(kind: Vendor, banner: str) -> str:
    if kind == Vendor.CUDA:
        return "NVIDIA"
    name, clang, _ = banner.partition("clang version")
    return (name.strip() or "LLVM") if clang else "GNU"


def _variables(kind: Vendor, root: Path, *, runs: bool) -> dict[str, str]:
    if kind == Vendor.CUDA:
        return {"CUDA_HOME": str(root)}  # The runtime is linked statically.
    variables = {"HIP_PLATFORM": "amd"}  # hipconfig's guess may be nvidia, wherever nvcc is on the PATH.
    if runs:
        variables["ROCM_PATH"] = str(root)
    if runs and root != Path("/usr"):
        folders = filter(None, (str(root / "lib"), os.environ.get("LD_LIBRARY_PATH")))
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(folders)
    return variables
