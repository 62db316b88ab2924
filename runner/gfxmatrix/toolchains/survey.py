"""Gather raw facts about compilers and Python packages, and print them as JSON.

This file's text runs in a child: in a toolchain's own interpreter, perhaps inside its container,
and always under a deadline. So it uses only the standard library, imports nothing that it
inspects, and runs no program that opens a GPU.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module, util
from pathlib import Path
from typing import Any

_SECONDS_PER_PROGRAM = 20
_WHEELS = "TheRock wheels"


def _output(*argv: str | Path) -> str:
    # Without a target in its environment, an old hipcc asks the GPU runtime for one.
    env = {**os.environ, "HCC_AMDGPU_TARGET": "gfx90a", "LC_ALL": "C"}
    return subprocess.run(
        argv, capture_output=True, text=True, timeout=_SECONDS_PER_PROGRAM, check=True, env=env
    ).stdout.strip()


def _first(root: Path, *patterns: str) -> Path | None:
    return next((path for pattern in patterns for path in sorted(root.glob(pattern), reverse=True)), None)


def _search(pattern: str, text: str, problem: str) -> str:
    if found := re.search(pattern, text, re.MULTILINE):
        return found[1].strip()
    raise ValueError(problem)


def _package_folder(name: str) -> Path | None:
    spec = util.find_spec(name)
    return (
        Path(next(iter(spec.submodule_search_locations)))
        if spec and spec.submodule_search_locations
        else None
    )


def _root_of(program: str) -> Path | None:
    found = shutil.which(program)
    return Path(found).resolve().parents[1] if found else None


def _rocm_places() -> list[tuple[Any, str]]:
    named = os.environ.get("ROCM_PATH")
    folders = [(Path(named), "ROCM_PATH")] if named else []
    folders += ((root, "/opt") for root in sorted(Path("/opt").glob("rocm*"), reverse=True))
    return [
        (None if _devel_is_packed() else _package_folder("_rocm_sdk_devel"), _WHEELS),
        (_package_folder("_rocm_sdk_core"), _WHEELS),
        # AMD's native packages put each release into a folder of its own, such as /opt/rocm/core-10.0.
        *(
            (root, origin)
            for folder, origin in folders
            for root in (folder, *sorted(folder.glob("core-*"), reverse=True))
        ),
        (_root_of("hipcc"), "PATH"),
    ]


def _devel_is_packed() -> bool:
    """TheRock's development files come as an archive, which is deleted once all of it is unpacked."""
    package = _package_folder("rocm_sdk_devel")
    return bool(package and _first(package, "_devel.tar*"))


def _release_behind(root: Path) -> Path:
    """Where /opt/rocm is only links into a release's own folder, that alone says which ROCm it is."""
    linked = (root / "include").resolve().parent
    return linked if (linked / ".info").is_dir() and not (root / ".info").is_dir() else root


def _rocm(root: Path, origin: str) -> dict[str, Any]:
    header = root / "include/hip/hip_version.h"
    if not header.is_file():
        raise ValueError("it has no include/hip/hip_version.h")
    hip = [
        _search(rf"#define HIP_VERSION_{part}\s+(\d+)", header.read_text(), f"{header} states no version")
        for part in ("MAJOR", "MINOR", "PATCH")
    ]
    # A distribution installs the device libraries into the one LLVM that they belong to.
    bitcode = _first(
        root,
        "amdgcn/bitcode",
        "lib/llvm/amdgcn/bitcode",
        "lib/llvm*/lib/clang/*/amdgcn/bitcode",
        "lib/*-linux-gnu/amdgcn/bitcode",
    )
    beside = bitcode and re.match(r"lib/llvm-\d+", str(bitcode.relative_to(root)))
    compiler = _first(
        root,
        "lib/llvm/bin/clang++",
        "llvm/bin/clang++",
        *([f"{beside[0]}/bin/clang++"] if beside else []),
        "bin/hipcc",
    )
    if not compiler:
        raise ValueError("it has neither clang++ nor hipcc")
    banner = _search(r"^(.*clang version.*)", _output(compiler, "--version"), f"{compiler} is not clang")
    if release := _first(root, ".info/version-rocm", ".info/version"):
        version = _search(r"^\s*(\d+\.\d+[\w.+~-]*)", release.read_text(), f"{release} states no version")
    elif origin == _WHEELS:
        version = import_module("importlib.metadata").version("rocm-sdk-core")
    else:
        version = ".".join(hip[:2])  # HIP's third number counts builds, not ROCm's patches.
    libraries = sorted(bitcode.glob("*.bc")) if bitcode else []
    return {
        "compiler": str(compiler),
        "banner": banner,
        "version": version,
        "hip_version": ".".join(hip),
        "contents": hashlib.sha256(b"".join(path.read_bytes() for path in libraries)).hexdigest(),
        # Given ROCM_PATH, clang looks only in amdgcn/bitcode, and the later ones beside themselves.
        "device_libraries": str(bitcode) if bitcode == root / "lib/llvm/amdgcn/bitcode" else None,
        # A wheel can hold no link, so -lamdhip64 finds nothing in it.
        "hip_library": str(_first(root, "lib/libamdhip64.so", "lib/libamdhip64.so.*") or "") or None,
        "advice": _advice_on_wheels() if origin == _WHEELS and root.name == "_rocm_sdk_core" else "",
    }


def _advice_on_wheels() -> str:
    unpack = f"run `{sys.executable} -m rocm_sdk path --root`"
    remedy = unpack if _devel_is_packed() else f"install rocm[devel], then {unpack}"
    return f"has no CMake packages and no headers of ROCm's libraries: {remedy}"


def _cuda_places() -> list[tuple[Any, str]]:
    wheels = _package_folder("nvidia")
    return [
        *((os.environ.get(name), name) for name in ("CUDA_HOME", "CUDA_PATH")),
        *((root, "/usr/local") for root in sorted(Path("/usr/local").glob("cuda*"), reverse=True)),
        (_root_of("nvcc"), "PATH"),
        *((nvcc.parents[1], "NVIDIA wheels") for nvcc in (wheels.glob("*/bin/nvcc") if wheels else ())),
    ]


def _cuda(root: Path, origin: str) -> dict[str, Any]:
    compiler = root / "bin/nvcc"
    if not compiler.is_file():
        raise ValueError("it has no bin/nvcc")
    banner = _search(r"^(.*release \d.*)", _output(compiler, "--version"), f"{compiler} states no release")
    return {
        "compiler": str(compiler),
        "banner": banner,
        "version": _search(r"release ([\d.]+)", banner, "no release"),
        # nvcc hands host code to gcc.
        "contents": _output("gcc", "-dumpfullversion") if shutil.which("gcc") else "",
    }


def _host_places() -> list[tuple[Any, str]]:
    names = [(os.environ.get("CXX"), "CXX"), ("g++", "PATH"), ("clang++", "PATH"), ("c++", "PATH")]
    return [(shutil.which(name), origin) for name, origin in names if name and shutil.which(name)][:1]


def _host(place: Path, origin: str) -> dict[str, Any]:
    compiler = _first(place, "bin/g++", "bin/clang++", "bin/c++") if place.is_dir() else place
    if not compiler:
        raise ValueError("it has no bin/g++, bin/clang++ or bin/c++")
    banner = _search(r"(.+)", _output(compiler, "--version"), f"{compiler} states no version")
    return {"compiler": str(compiler), "banner": banner, "root": str(compiler.parents[1])}


def compilers(kind: str, search: bool, extra: list[tuple[str, str]]) -> list[dict[str, Any]]:
    """One entry for each distinct place, in order of preference: its facts, or its `problem`."""
    places, inspect = {
        "rocm": (_rocm_places, _rocm),
        "cuda": (_cuda_places, _cuda),
        "host": (_host_places, _host),
    }[kind]
    found: dict[Path, dict[str, Any]] = {}
    for place, origin in [*(places() if search else []), *extra]:
        if not place:
            continue
        real = Path(place).resolve()
        if (real := _release_behind(real) if kind == "rocm" else real) in found:
            continue
        root = Path(place).absolute() if kind == "host" else real  # clang++ is a link to clang.
        try:
            if not root.exists():
                raise ValueError("it does not exist")
            facts = inspect(root, origin)
            status = Path(facts["compiler"]).stat()
            facts["stamp"] = f"{status.st_size} {status.st_mtime_ns}"
        except subprocess.CalledProcessError as error:
            facts = {"problem": f"{error.cmd[0]} does not run: {error.stderr.strip()[:300]}"}
        except (OSError, ValueError, ImportError, subprocess.TimeoutExpired) as error:
            facts = {"problem": str(error)}
        found[real] = {"root": str(root), "origin": origin, **facts}
    return list(found.values())


def packages() -> dict[str, Any]:
    """Python's and every distribution's version, and what torch's version.py says."""
    from importlib import metadata  # Slow to import, and most questions do without.

    names = {each.metadata["Name"]: each.version for each in reversed(list(metadata.distributions()))}
    versions = {name: version for name, version in names.items() if name}
    return {"python": sys.version_info[:3], "versions": versions, "torch": torch_build()}


def torch_build() -> dict[str, str | None] | None:
    folder = _package_folder("torch")
    if not folder or not (folder / "version.py").is_file():
        return None
    stated = runpy.run_path(str(folder / "version.py"))
    return {name: stated.get(name) for name in ("__version__", "hip", "rocm", "cuda")} | {
        "runtime": torch_runtime()
    }


def torch_runtime() -> str | None:
    """The HIP runtime that torch's wheel brings, or takes from TheRock's. One built from source has none."""
    if not (folder := _package_folder("torch")):
        return None
    core = _package_folder("_rocm_sdk_core") if (folder / "_rocm_init.py").exists() else None
    found = (_first(each, "lib/libamdhip64.so*") for each in (folder, core) if each)
    return next((str(each) for each in found if each), None)


if __name__ == "__main__":
    sys.path[:] = filter(None, sys.path)  # The current folder may be torch's source tree.
    question, *arguments = json.loads(sys.argv[1])
    print("\ngfxmatrix-survey", json.dumps(globals()[question](*arguments)))
