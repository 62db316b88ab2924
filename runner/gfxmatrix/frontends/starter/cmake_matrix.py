"""The matrix file that builds and tests a CMake project."""

import os
from collections.abc import Iterator
from pathlib import Path

from gfxmatrix.contract.suite_kinds import SuiteKind
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.frontends.starter.cmake_project import CMakeProject
from gfxmatrix.frontends.starter.files import as_toml, filled, series_of, this_machine
from gfxmatrix.matrix.archs import LIMITS, parse_arch
from gfxmatrix.matrix.dtypes import OTHER
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.matrix.versions import Version
from gfxmatrix.toolchains.debian import SUITES
from gfxmatrix.toolchains.discovery import installed_toolchains

# One of each wavefront size. ROCm 5 has only the second pair.
_USUAL_ARCHS, _OLDER_ARCHS = ("gfx942", "gfx1100"), ("gfx90a", "gfx1030")
_WITHOUT_GPU = {Vendor.ROCM: ["simulate", "build"], Vendor.CUDA: "build", Vendor.HOST: "fail"}


def cmake_matrix(project: CMakeProject, folder: Path) -> str:
    toolchain, archs, has_gpu = _cells(project)
    kind, paths = project.suite or (SuiteKind.CTEST, ["."])
    targets = [os.path.normpath(f"{{build_dir}}/{path}") for path in paths]
    dtypes = project.typed_dtypes if project.suite else []
    source = os.path.relpath(project.folder, folder)
    configure = ["cmake", "-S", source, "-B", "{build_dir}", "-G", "Ninja", "--no-warn-unused-cli"]
    is_rocm = project.vendor is Vendor.ROCM
    return filled(
        "cmake.toml.in",
        toolchains=[toolchain],
        archs=archs,
        dtypes=[*dtypes, OTHER.name] if dtypes else None,
        packages=project.packages if is_rocm else None,
        without_gpu=_WITHOUT_GPU[project.vendor] if project.suite or not is_rocm else "build",
        configure=as_toml(configure)[1:-1],
        definitions=[f"-D{name}={value}" for name, value in _definitions(project)],
        kind=kind.value,
        target=targets[0] if kind is SuiteKind.CTEST else targets,
        vendor=project.vendor,
        simulates=is_rocm and bool(project.suite) and not has_gpu,
    )


def _definitions(project: CMakeProject) -> Iterator[tuple[str, str]]:
    yield from ((name, "ON") for name in project.test_options)
    if project.vendor is Vendor.CUDA:
        yield from (("CMAKE_CUDA_COMPILER", "{compiler}"), ("CMAKE_CUDA_ARCHITECTURES", "{capability}"))
        return
    needs_hipcc = project.vendor is Vendor.ROCM and project.needs_hipcc
    yield "CMAKE_CXX_COMPILER", "{rocm_root}/bin/hipcc" if needs_hipcc else "{compiler}"
    if project.vendor is Vendor.HOST:
        return
    if project.has_language("HIP"):
        yield "CMAKE_HIP_COMPILER", "{compiler}"
    yield "CMAKE_PREFIX_PATH", "{prefix_path}"
    yield from ((name, "{rocm_root}") for name in project.root_variables)
    yield from ((name, "{arch}") for name in project.arch_variables)
    if project.takes_arch_from_flags:
        yield "CMAKE_CXX_FLAGS", "--offload-arch={arch}"


def _cells(project: CMakeProject) -> tuple[str, list[str], bool]:
    """The toolchain, the archs, and whether those are this machine's GPUs."""
    vendor = project.vendor
    if vendor is Vendor.HOST:
        return "host", ["cpu"], False
    toolchains, archs = this_machine()
    if here := [name for name in toolchains if parse_toolchain(name).kind is vendor]:
        return here[0], [arch for arch in archs if parse_arch(arch).kind is vendor], True
    installed = [
        series_of(each.version) for each in installed_toolchains(None) if each.kind is vendor and each.version
    ]
    if vendor is Vendor.CUDA:
        return f"cuda{max(installed, key=Version.parse, default='13.0')}", ["sm_90"], False
    is_had = project.release in (*installed, *SUITES)
    version = project.release if is_had and project.release else max(installed or SUITES, key=Version.parse)
    usual = _OLDER_ARCHS if Version.parse(version) < Version((6,)) else (*_USUAL_ARCHS, *_OLDER_ARCHS)
    named = project.archs
    choices = [arch for arch in (*usual, *LIMITS) if arch in named] or usual
    by_wavefront = {parse_arch(arch).wavefront: arch for arch in reversed(choices)}
    return f"rocm{version}", [by_wavefront[size] for size in sorted(by_wavefront, reverse=True)], False
