"""Make a folder of unpacked Debian packages work where it lies, laid out like a ROCm root.

Its programs need a newer C library than the host's, so they get the folder's own loader. clang
learns of the folder from a configuration file, which lets CMake and ccache call it like any clang.
"""

import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Callable
from pathlib import Path

from gfxmatrix.errors import UnavailableError
from gfxmatrix.toolchains.elf import as_program

_PROGRAMS = (
    "clang",
    "clang-linker-wrapper",
    "clang-offload-bundler",
    "lld",
    "llvm-ar",
    "llvm-link",
    "llvm-nm",
    "llvm-objcopy",
    "llvm-objdump",
    "llvm-offload-binary",
    "llvm-readobj",
)
TOOLS = "tools"
"""The folder for a build's PATH. `bin` also holds programs that cannot start on this host."""
_LOADER = "usr/lib/*-linux-gnu/ld-linux-*.so.*"
_CMAKE_PACKAGES = re.compile(r"hip|roc|hsa|amd", re.IGNORECASE)


def relocate(root: Path, run: Callable[[list[str]], object]) -> None:
    """`run` executes a command, and raises if it fails."""
    _keep_links_inside(root)
    for name in ("bin", "include", "lib", "lib64", "share"):
        if (root / "usr" / name).is_dir() and not (root / name).exists():
            (root / name).symlink_to(f"usr/{name}")
    llvm = _only(root, "usr/lib/llvm-*/bin/clang").parents[1]
    (root / "llvm").symlink_to(llvm.relative_to(root))
    loader = _only(root, _LOADER)
    _patch_programs(llvm, loader, run)
    _configure_clang(root, llvm, loader)
    _repoint_cmake_packages(root, root)
    _expose_hip_language(root)


def relocate_addition(tree: Path, root: Path, run: Callable[[list[str]], object]) -> None:
    """Prepare more unpacked packages, before their files move into `root`."""
    _keep_links_inside(tree)
    loader = _only(root, _LOADER)
    for path in list(tree.rglob("*")):
        if path.is_file() and not path.is_symlink() and (program := as_program(path)):
            own = (f"{root}{folder}" if folder.startswith("/") else folder for folder in program.search_path)
            _patch_program(path, loader, [loader.parent, *map(Path, own)], run)
    # dpkg's alternatives would link these, and ROCm's tests compare with them.
    for name in ("libblas.so.3", "liblapack.so.3"):
        if library := max(tree.glob(f"usr/lib/*-linux-gnu/*/{name}"), default=None):
            (library.parents[1] / name).symlink_to(Path(library.parent.name, name))
    _repoint_cmake_packages(tree, root)


def wrap_hipcc(root: Path) -> None:
    """Puts a script in place of hipcc and hipconfig, which tells Debian's where their toolchain lies."""
    programs, loader = root / "usr/bin", _only(root, _LOADER)
    (root / TOOLS).mkdir(exist_ok=True)
    for name in ("hipcc", "hipconfig"):
        script, perl, packed = (programs / f"{name}{suffix}" for suffix in ("", ".pl", ".bin"))
        if perl.exists():
            # It passes any other folder with -isystem, which breaks the C++ library's #include_next.
            _rewrite(perl, perl.read_text().replace('ne "/usr/include"', 'ne "$HIP_PATH/include"'))
            start: list[object] = ["perl", perl]
            clang = programs
        elif packed.exists() or script.exists():
            packed = packed if packed.exists() else script.rename(packed)
            if packed.is_symlink():  # One program may serve as both, by the name that it is started with.
                packed = programs / "hipcc.bin"
            start = [loader, "--library-path", loader.parent, "--argv0", script, packed]
            clang = root / "llvm/bin"
        else:
            continue
        variables = {"HIP_PLATFORM": "amd", "HIP_CLANG_PATH": clang, "HIP_PATH": programs.parent}
        exports = shlex.join(f"{key}={value}" for key, value in variables.items())
        # gfx000 is no arch. Without any, hipcc would start rocminfo to ask the GPUs.
        _rewrite(
            script,
            f'#!/bin/sh\nexport {exports}\nexport ROCM_PATH="$HIP_PATH"\n'
            'export HCC_AMDGPU_TARGET="${HCC_AMDGPU_TARGET:-gfx000}"\n'
            f'exec {shlex.join(map(str, start))} "$@"\n',
        )
        (link := root / TOOLS / name).unlink(missing_ok=True)
        link.symlink_to(os.path.relpath(script, link.parent))


def _rewrite(program: Path, text: str) -> None:
    """A build that is running it keeps the old one."""
    (draft := program.with_name(f"{program.name}.new")).write_text(text)
    draft.chmod(0o755)
    draft.replace(program)


def own_loader(root: Path) -> Path | None:
    """None for a toolchain that uses the host's C library."""
    return max(root.glob(_LOADER), default=None)


def _only(root: Path, pattern: str) -> Path:
    if found := sorted(root.glob(pattern)):
        return found[-1]
    raise UnavailableError(f"The packages hold no {pattern}: their layout has changed.")


def _keep_links_inside(root: Path) -> None:
    for link in [path for path in root.rglob("*") if path.is_symlink()]:
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def _patchelf() -> str:
    return shutil.which("patchelf", path=sysconfig.get_path("scripts")) or "patchelf"


def _patch_program(
    program: Path, loader: Path, folders: list[Path], run: Callable[[list[str]], object]
) -> None:
    # RPATH, unlike RUNPATH, also serves the libraries' own needs and beats LD_LIBRARY_PATH.
    run([_patchelf(), "--force-rpath", "--set-rpath", ":".join(map(str, folders)), str(program)])
    run([_patchelf(), "--set-interpreter", str(loader), str(program)])


def _patch_programs(llvm: Path, loader: Path, run: Callable[[list[str]], object]) -> None:
    folders = [loader.parent, llvm / "lib"]
    for program in (llvm / "bin" / name for name in _PROGRAMS):
        if program.exists():
            _patch_program(program, loader, folders, run)
    libraries = [*folders[0].glob("libLLVM*.so*"), *llvm.parent.glob("*/**/libclang-cpp.so*")]
    for library in {path.resolve() for path in libraries if path.exists()}:
        run([_patchelf(), "--remove-rpath", str(library)])


def _configure_clang(root: Path, llvm: Path, loader: Path) -> None:
    options = [
        f"--sysroot={root}",
        f"--rocm-path={root / 'usr'}",
        f"--gcc-install-dir={_only(root, 'usr/lib/gcc/*/*/crtbegin.o').parent}",
        f"--rocm-device-lib-path={_only(root, 'usr/lib/**/amdgcn/bitcode/ocml.bc').parent}",
        "-fuse-ld=lld",
        # With these, programs built here start on this host.
        f"-Wl,--dynamic-linker={loader}",
        f"-Wl,--disable-new-dtags,-rpath,{loader.parent}",
    ]
    escaped = "".join(re.sub(r"""([\s\\"'])""", r"\\\1", option) + "\n" for option in options)
    for driver in ("clang", "clang++"):
        (llvm / "bin" / f"{driver}.cfg").write_text(escaped)


def _repoint_cmake_packages(tree: Path, root: Path) -> None:
    for pattern in ("usr/lib/*/cmake/*/*.cmake", "usr/lib/cmake/*/*.cmake", "usr/share/cmake/*/*.cmake"):
        for file in tree.glob(pattern):
            if _CMAKE_PACKAGES.match(file.parent.name) and not file.is_symlink():
                file.write_text(file.read_text().replace('"/usr', f'"{root}/usr'))


def _expose_hip_language(root: Path) -> None:
    # An older CMake's HIP language does not look in Debian's folder for each architecture. And it would
    # pass the root's usr/include with -isystem, which breaks the C++ library's #include_next.
    implicit = f"list(APPEND CMAKE_HIP_IMPLICIT_INCLUDE_DIRECTORIES [[{root}/usr/include]])"
    for config in root.glob("usr/lib/*-linux-gnu/cmake/hip-lang/hip-lang-config.cmake"):
        (folder := root / "usr/lib/cmake/hip-lang").mkdir(parents=True, exist_ok=True)
        (folder / config.name).write_text(f"{implicit}\ninclude([[{config}]])\n")
