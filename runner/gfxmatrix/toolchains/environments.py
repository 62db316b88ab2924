"""The Python that runs a toolchain's tests: the running one, a named one, or a cached venv."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.matrix.versions import Version
from gfxmatrix.processes.commands import run_command
from gfxmatrix.processes.locks import lock_beside
from gfxmatrix.toolchains import store, survey
from gfxmatrix.toolchains.digests import file_digest
from gfxmatrix.toolchains.probe import ask, behind, environment

LOWEST_PYTHON = (3, 10)
PLUGIN_NEEDS = ("pytest>=7.3", "pluggy>=1.2")
TEST_TOOLS = (*PLUGIN_NEEDS, "pytest-xdist>=3.3.1", "pytest-timeout>=2.1", "numpy", "ml_dtypes")
# TheRock's headers and CMake packages stay in an archive until their folder is first asked for.
_UNPACK_ROCM = """
import importlib.util, subprocess, sys
if importlib.util.find_spec("rocm_sdk_devel"):
    sys.exit(subprocess.call([sys.executable, "-m", "rocm_sdk", "path", "--root"]))
"""
_READY = "gfxmatrix-ready"  # Written last. A venv cannot be moved, so it is not made elsewhere and renamed.


@dataclass(frozen=True, kw_only=True)
class TorchBuild:
    version: str
    kind: str  # rocm, cuda or cpu
    toolkit_version: str | None
    runtime: Path | None = None  # The HIP runtime that its wheel brings.


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    executable: Path
    launcher: tuple[str, ...]
    torch: TorchBuild | None


@dataclass(frozen=True, kw_only=True)
class _Venv:
    base: str
    indexed: tuple[str, ...]  # These come from index_url, which seldom has anything else.
    index_url: str | None
    requirements: tuple[str, ...]
    launcher: tuple[str, ...]
    project: Path | None  # Set when a requirement is a path, whose meaning depends on the project.
    files: tuple[str, ...]  # The digests of the wheels and requirements files among them.

    @property
    def folder(self) -> Path:
        return store.cache_folder("environments") / hashlib.sha256(repr(self).encode()).hexdigest()[:16]

    @property
    def python(self) -> str:
        return str(self.folder / "bin/python")

    @property
    def ready(self) -> bool:
        return (self.folder / _READY).exists() and bool(self.launcher or Path(self.python).exists())


def interpreter_for(matrix: Matrix, toolchain: Toolchain) -> Interpreter:
    settings = matrix.toolchain_settings(toolchain)
    launcher = tuple(settings.launcher)
    venv = _venv_needed(matrix, toolchain)
    if venv and not venv.ready:
        _create(venv, matrix, toolchain)
    python = venv.python if venv else _base_python(matrix, toolchain)
    if python == sys.executable and not launcher and "PYTHONPATH" not in settings.env:
        return Interpreter(executable=Path(python), launcher=(), torch=running_torch())
    from gfxmatrix.toolchains.requirements import missing_from

    facts = ask([*behind(launcher, settings.env), python], settings.env, matrix.root, "packages", cached=True)
    if tuple(facts["python"]) < LOWEST_PYTHON:
        found, lowest = (".".join(map(str, each)) for each in (facts["python"], LOWEST_PYTHON))
        raise UnavailableError(
            f"{_base_python(matrix, toolchain)}, the Python of {toolchain.name}, is {found}, and tests need "
            f'{lowest} or later. Name another as [toolchains."{toolchain.name}"] python.'
        )
    if not venv and (missing := missing_from(facts["versions"], (*PLUGIN_NEEDS, *matrix.run.requirements))):
        raise UnavailableError(
            f"{python}, the Python of {toolchain.name}, lacks {', '.join(missing)}. Install that there, "
            f'or list it in [toolchains."{toolchain.name}"] requirements for a venv made from it.'
        )
    return Interpreter(executable=Path(python), launcher=launcher, torch=_torch(facts["torch"]))


def running_torch() -> TorchBuild | None:
    """The torch beside gfxmatrix, which is not imported."""
    return _torch(survey.torch_build())


def torch_of(python: str, root: Path) -> TorchBuild | None:
    """`python` is as a matrix file in `root` would name it."""
    return _torch(ask([_located(python, root)], {}, None, "torch_build"))


def needs_installing(matrix: Matrix, toolchain: Toolchain) -> bool:
    """Whether `interpreter_for` would first have to make an environment."""
    venv = _venv_needed(matrix, toolchain)
    return bool(venv and not venv.ready)


def existing_python(matrix: Matrix, toolchain: Toolchain) -> str:
    """The nearest to the toolchain's interpreter that can be had without installing anything."""
    venv = _venv_needed(matrix, toolchain)
    return venv.python if venv and venv.ready else _base_python(matrix, toolchain)


def torch_mismatch(interpreter: Interpreter, toolchain: Toolchain) -> str | None:
    """Why this torch would not test that toolchain's GPU. A CPU build claims no GPU, so it always fits."""
    torch = interpreter.torch
    if torch is None or torch.toolkit_version is None or toolchain.version is None:
        return None
    # A wheel is built for a series, whichever patch the cell asks for.
    built_for = Version.parse(torch.toolkit_version).release[:2]
    wanted = toolchain.version.release[:2]
    if torch.kind == toolchain.kind and built_for[: len(wanted)] == wanted:
        return None
    return (
        f"torch {torch.version} in {interpreter.executable} was built for "
        f"{'ROCm' if torch.kind == Vendor.ROCM else 'CUDA'} {torch.toolkit_version}, not {toolchain.title}. "
        f'Give [toolchains."{toolchain.name}"] its own requirements and index_url, or a python.'
    )


def _torch(stated: Mapping[str, str | None] | None) -> TorchBuild | None:
    if not stated:
        return None
    version = str(stated["__version__"])
    if hip := stated["hip"]:
        # HIP's version is not always ROCm's, so it is the last resort.
        label = version.partition("+rocm")[2]
        release = stated["rocm"] or ".".join((label or hip).split(".")[:2])
        runtime = Path(bundled) if (bundled := stated["runtime"]) else None
        return TorchBuild(version=version, kind="rocm", toolkit_version=release, runtime=runtime)
    return TorchBuild(
        version=version, kind="cuda" if stated["cuda"] else "cpu", toolkit_version=stated["cuda"]
    )


def _base_python(matrix: Matrix, toolchain: Toolchain) -> str:
    named = matrix.toolchain_settings(toolchain).python
    return _located(named, matrix.root) if named else sys.executable


def _located(python: str, root: Path) -> str:
    return str(root / Path(python).expanduser()) if "/" in python else python


def _venv_needed(matrix: Matrix, toolchain: Toolchain) -> _Venv | None:
    settings = matrix.toolchain_settings(toolchain)
    if not (settings.requirements or settings.index_url or matrix.run.requirements):
        return None
    from gfxmatrix.toolchains.requirements import is_installed_here, name_of, parse

    own = set(map(name_of, settings.requirements))  # A toolchain's torch replaces the one of [run].
    shared = (text for text in matrix.run.requirements if name_of(text) not in own)
    requirements = tuple(sorted({*shared, *settings.requirements}))
    paths = (matrix.root / word for word in _pip_words(requirements))
    suffices = not settings.requirements if settings.python else all(map(is_installed_here, requirements))
    if suffices and not settings.index_url:
        return None
    return _Venv(
        base=_base_python(matrix, toolchain) if settings.python else os.path.realpath(sys.executable),
        indexed=tuple(sorted(settings.requirements or requirements)) if settings.index_url else (),
        index_url=settings.index_url,
        requirements=requirements,
        launcher=behind(settings.launcher, settings.env) if settings.python else (),
        project=None if all(map(parse, requirements)) else matrix.root,
        files=tuple(file_digest(path) for path in paths if path.is_file()),
    )


def _pip_words(requirements: Iterable[str]) -> list[str]:
    """An option comes with its value, as in a requirements file: `-r tests.txt`."""
    return [word for text in requirements for word in (text.split(maxsplit=1) if text[:1] == "-" else [text])]


def _create(venv: _Venv, matrix: Matrix, toolchain: Toolchain) -> None:
    folder = venv.folder
    make = [sys.executable, "-m", "virtualenv", "--quiet", "--no-periodic-update", f"--python={venv.base}"]
    if venv.launcher:
        make = [*venv.launcher, venv.base, "-m", "venv"]
    pip = [*venv.launcher, venv.python, "-m", "pip", "install", "--no-input", "--progress-bar=off"]
    steps = [
        [*make, str(folder)],
        *([[*pip, f"--index-url={venv.index_url}", *_pip_words(venv.indexed)]] if venv.indexed else []),
        [*pip, *_pip_words(venv.requirements), *TEST_TOOLS],
        [*venv.launcher, venv.python, "-c", _UNPACK_ROCM],
    ]
    # With the runner's PYTHONPATH, pip would take its packages for installed.
    env = environment({**matrix.toolchain_settings(toolchain).env, "PYTHONPATH": ""})
    with lock_beside(folder):
        if venv.ready:
            return
        shutil.rmtree(folder, ignore_errors=True)
        for step in steps:
            finished = run_command(step, timeout=matrix.run.build_timeout, cwd=matrix.root, env=env)
            if not finished.ok:
                shutil.rmtree(folder, ignore_errors=True)
                said = "\n".join(finished.output.splitlines()[-5:])
                cause = "it took longer than [run] build_timeout" if finished.timed_out else said
                raise UnavailableError(
                    f"The Python environment of {toolchain.name} could not be made:\n{cause}"
                )
        (folder / _READY).write_text("\n".join(venv.requirements))
