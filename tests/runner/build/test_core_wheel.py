"""TheRock's core wheel, laid out around a real compiler."""

import pytest

from gfxmatrix.toolchains.host_libraries import host_libraries
from real_toolchains import any_hip, gfxmatrix, name_of, write_files, write_matrix, write_program
from toolchains.test_discovery import amd_root, find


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
    source = "#include <hip/hip_runtime.h>\n__global__ void k() {}"
    write_matrix(tmp_path, settings, toolchains=[name_of(real)], archs=["gfx90a"], files={"k.hip": source})

    built = gfxmatrix(tmp_path, "build", "--require=toolchain")
    assert built.returncode == 0, built.stdout
    (plan,) = tmp_path.glob(".gfxmatrix/**/build.ninja")
    assert f"{core}/lib/llvm/bin/clang++" in plan.read_text()
    found = find(tmp_path, name_of(real), f'env = {{ PYTHONPATH = "{site}" }}')
    assert found.env["HIP_DEVICE_LIB_PATH"] == str(core / "lib/llvm/amdgcn/bitcode")
    assert "-m rocm_sdk path --root" in found.advice
