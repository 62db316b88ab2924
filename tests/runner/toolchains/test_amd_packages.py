"""AMD's newer packages, laid out as TheRock's build scripts make them."""

import io
import tarfile

import pytest

from gfxmatrix.toolchains import environments
from gfxmatrix.toolchains.host_libraries import host_libraries
from real_toolchains import any_hip, gfxmatrix, name_of, write_files, write_matrix, write_program, write_wheel
from toolchains.test_discovery import amd_root, find


def test_native_packages_side_by_side_behind_links(tmp_path, monkeypatch):
    rocm = tmp_path / "opt/rocm"
    older = amd_root(rocm / "core-97.14", "97.14.0", hip=(97, 14, 1))
    newer = amd_root(rocm / "core-100.0", "100.0.0", hip=(97, 15, 1))
    for name in ("core", "core-100"):
        (rocm / name).symlink_to(newer)
    for name in ("bin", "lib", "include", "amdgcn"):  # and not .info
        (rocm / name).symlink_to(newer / name)
    monkeypatch.setenv("ROCM_PATH", str(rocm))

    assert find(tmp_path, "rocm97.15") is None
    assert find(tmp_path, "rocm97.14").root == older
    for settings in ("", 'root = "opt/rocm"'):
        found = find(tmp_path, "rocm100.0", settings)
        assert (found.root, found.version, found.hip_version) == (newer, "100.0.0", "97.15.1")


def test_the_core_wheel_alone_builds_kernels(tmp_path):
    """It has no libamdhip64.so, and its device libraries are not where --rocm-path leads."""
    real, site = any_hip(), tmp_path / "site"
    if not (host := host_libraries(real)):
        pytest.skip("needs HIP: gfxmatrix toolchain install rocm5.7")
    core = site / "_rocm_sdk_core"
    metadata = f"Name: rocm-sdk-core\nVersion: {real.version}\n"
    write_files(site, {"_rocm_sdk_core/__init__.py": "", "rocm_sdk_core-1.dist-info/METADATA": metadata})
    write_files(site, {"rocm_sdk_devel/__init__.py": "", "rocm_sdk_devel/_devel.tar": ""})
    amd_root(site / "_rocm_sdk_devel", real.version)  # An unpacking that was cut off.
    # Debian's clang would also look into its own folder, and TheRock's had nothing there.
    (own,) = real.compiler.resolve().parents[1].glob("lib/clang/*/include")
    links = {
        "resources/include": own,
        "include/hip": real.root / "include/hip",
        "lib/llvm/amdgcn/bitcode": own.parent / "amdgcn/bitcode",
        f"lib/libamdhip64.so.{real.hip_version[0]}": host.hip_library,
    }
    for name, target in links.items():
        (core / name).parent.mkdir(parents=True, exist_ok=True)
        (core / name).symlink_to(target)
    flags = f"--no-default-config -resource-dir={core}/resources -isystem{core}/include {host.flags[1]}"
    write_program(core / "lib/llvm/bin/clang++", f'exec {real.compiler} {flags} -fuse-ld=lld "$@"')
    settings = (
        f'[build]\nsources = ["k.hip"]\n[toolchains."{name_of(real)}"]\nenv = {{ PYTHONPATH = "{site}" }}'
    )
    source = "__attribute__((global)) void k() {}"
    write_matrix(tmp_path, settings, toolchains=[name_of(real)], archs=["gfx90a"], files={"k.hip": source})

    built = gfxmatrix(tmp_path, "build", "--require=toolchain")
    assert built.returncode == 0, built.stdout
    (plan,) = tmp_path.glob(".gfxmatrix/**/build.ninja")
    assert f"{core}/lib/llvm/bin/clang++" in plan.read_text()
    found = find(tmp_path, name_of(real), f'env = {{ PYTHONPATH = "{site}" }}')
    assert found.env["HIP_DEVICE_LIB_PATH"] == str(core / "lib/llvm/amdgcn/bitcode")
    assert "-m rocm_sdk path --root" in found.advice


UNPACK = """
import pathlib, sys, tarfile
assert sys.argv[1:] == ["path", "--root"]
site = pathlib.Path(__file__).parents[1]
tarfile.open(site / "rocm_sdk_devel/_devel.tar").extractall(site)
(site / "rocm_sdk_devel/_devel.tar").unlink()
"""


def test_the_development_wheel_is_unpacked_in_an_environment_of_ours(tmp_path, monkeypatch):
    monkeypatch.setattr(environments, "TEST_TOOLS", ())
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    write_files(amd_root(tmp_path / "devel", "97.10.0"), {"__init__.py": ""})
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as packing:
        packing.add(tmp_path / "devel", "_rocm_sdk_devel")
    files = {"rocm_sdk/__main__.py": UNPACK, "rocm_sdk_devel/__init__.py": ""}
    wheel = write_wheel(
        tmp_path, "rocm", "97.10.0", files | {"rocm_sdk_devel/_devel.tar": archive.getvalue()}
    )
    settings = f'requirements = ["{wheel}"]'
    matrix = write_matrix(
        tmp_path, f'[toolchains."rocm97.10"]\n{settings}', toolchains=["rocm97.10"], archs=["gfx90a"]
    )

    environments.interpreter_for(matrix, matrix.cells[0].toolchain)

    found = find(tmp_path, "rocm97.10", settings)
    assert (found.root.name, found.advice) == ("_rocm_sdk_devel", "")
