"""Each layout of ROCm and CUDA, with scripts that answer as their compilers do.

The versions are ones that no machine has, so that a real installation cannot answer for them.
"""

import json
import os

import pytest

from gfxmatrix.errors import UnavailableError
from gfxmatrix.toolchains import probe
from gfxmatrix.toolchains.discovery import find_toolchain
from real_toolchains import gfxmatrix, write_files, write_matrix, write_program

AMD_BANNER = "AMD clang version 19.0.0git (https://github.com/RadeonOpenCompute/llvm-project roc-6.4.0 25133)"


def hip_header(major, minor, patch):
    parts = {"MAJOR": major, "MINOR": minor, "PATCH": patch}
    return "".join(f"#define HIP_VERSION_{name} {value}\n" for name, value in parts.items())


def amd_root(root, release="96.4.0-47", hip=(96, 4, 43482), clang="lib/llvm/bin/clang++"):
    write_files(root, {"include/hip/hip_version.h": hip_header(*hip), "amdgcn/bitcode/ocml.bc": "bitcode"})
    if release:
        write_files(root, {".info/version": release + "\n"})
    write_program(root / clang, f"echo '{AMD_BANNER}'")
    write_program(root / "bin/hipcc", "echo 'hipcc must not be needed'; exit 1")
    return root


def find(folder, name, settings=""):
    arch = "sm_90" if name.startswith("cuda") else "gfx90a"
    matrix = write_matrix(folder, f'[toolchains."{name}"]\n{settings}', toolchains=[name], archs=[arch])
    return find_toolchain(matrix, matrix.cells[0].toolchain)


@pytest.mark.parametrize("clang", ["lib/llvm/bin/clang++", "llvm/bin/clang++"])
def test_a_configured_root(tmp_path, clang):
    root = amd_root(tmp_path / "my rocm", clang=clang)
    found = find(tmp_path, "rocm96.4", 'root = "my rocm"')
    assert (found.vendor, found.version, found.hip_version) == ("AMD", "96.4.0-47", "96.4.43482")
    assert (found.compiler, found.compiler_version, found.origin) == (root / clang, "19.0.0", "configured")
    assert found.runs_on_device
    assert found.env["LD_LIBRARY_PATH"].split(os.pathsep)[0] == str(root / "lib")


@pytest.mark.parametrize(
    ("release", "provides", "lacks"),
    [
        ("96.4.3-128", "rocm96.4", "rocm96.4.1"),
        ("96.4.3-128\r", "rocm96.4.3", "rocm96.5"),
        ("97.10.0a20251124", "rocm97.10", "rocm97.1"),
        ("96.5.0rc20250610", "rocm96.5", "rocm97.0"),
        ("100.1.0", "rocm100.1", "rocm10.0"),
    ],
)
def test_another_version_never_stands_in(tmp_path, monkeypatch, release, provides, lacks):
    monkeypatch.setenv("ROCM_PATH", str(amd_root(tmp_path / "rocm", release)))
    assert find(tmp_path, provides).origin == "ROCM_PATH"
    assert find(tmp_path, lacks) is None


def test_rocms_version_is_not_hips(tmp_path, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(amd_root(tmp_path / "rocm-96.1", "96.0.2-115", hip=(96, 1, 32831))))
    assert find(tmp_path, "rocm96.0").hip_version == "96.1.32831"
    assert find(tmp_path, "rocm96.1") is None


def test_a_toolchains_own_variables_guide_the_search(tmp_path):
    root = amd_root(tmp_path / "rocm")
    assert find(tmp_path, "rocm96.4", f'env = {{ ROCM_PATH = "{root}" }}').root == root


def test_therocks_wheels(tmp_path):
    site = tmp_path / "site"
    root = amd_root(site / "_rocm_sdk_core", release=None, hip=(97, 1, 25000))
    metadata = "Name: rocm-sdk-core\nVersion: 97.10.0a20251124\n"
    write_files(site, {"_rocm_sdk_core/__init__.py": "", "rocm_sdk_core-97.dist-info/METADATA": metadata})
    found = find(tmp_path, "rocm97.10", f'env = {{ PYTHONPATH = "{site}" }}')
    assert (found.root, found.origin, found.version) == (root, "TheRock wheels", "97.10.0a20251124")


def test_a_distributions_hipcc_leads_to_the_llvm_that_has_the_device_libraries(tmp_path, monkeypatch):
    usr = tmp_path / "usr"
    bitcode = "lib/llvm-17/lib/clang/17/amdgcn/bitcode/ocml.bc"
    write_files(usr, {"include/hip/hip_version.h": hip_header(95, 7, 31921), bitcode: ""})
    for number in (17, 19):
        write_program(
            usr / f"lib/llvm-{number}/bin/clang++", f"echo 'Debian clang version {number}.0.6 (22)'"
        )
    write_program(usr / "bin/hipcc", "exit 1")
    monkeypatch.setenv("PATH", f"{usr / 'bin'}:{os.environ['PATH']}")
    found = find(tmp_path, "rocm95.7")
    assert (found.title, found.compiler_version, found.origin) == ("Debian ROCm 95.7", "17.0.6", "PATH")


def test_nvcc(tmp_path, monkeypatch):
    write_program(tmp_path / "cuda/bin/nvcc", "echo 'Cuda compilation tools, release 93.1, V93.1.88'")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))
    found = find(tmp_path, "cuda93.1")
    assert (found.title, found.compiler_version) == ("NVIDIA CUDA 93.1", "93.1.88")
    assert find(tmp_path, "cuda93.0") is None


def test_a_launcher_finds_what_only_it_can_see(tmp_path):
    root = amd_root(tmp_path / "module")
    write_program(tmp_path / "with-module", f'echo Loading rocm; ROCM_PATH="{root}" exec "$@"')
    assert find(tmp_path, "rocm96.4") is None
    assert find(tmp_path, "rocm96.4", 'launcher = ["./with-module"]').root == root
    like_a_container = f'launcher = ["env", "--ignore-environment"]\nenv = {{ ROCM_PATH = "{root}" }}'
    assert find(tmp_path, "rocm96.4", like_a_container).root == root


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ({".info/version": "96.3.1"}, "holds AMD ROCm 96.3.1, not ROCm 96.4"),
        ({".info/version": "unknown"}, "version states no version"),
        ({"include/hip/hip_version.h": ""}, "hip_version.h states no version"),
        ({"lib/llvm/bin/clang++": "#!/bin/sh\necho no libtinfo >&2; exit 127"}, "does not run: no libtinfo"),
    ],
)
def test_a_wrong_configured_root_is_an_error(tmp_path, damage, said):
    write_files(amd_root(tmp_path / "rocm"), damage)
    with pytest.raises(UnavailableError, match=rf'toolchains\."rocm96.4"\.root: .*{said}'):
        find(tmp_path, "rocm96.4", 'root = "rocm"')


def test_a_missing_configured_root_is_an_error(tmp_path):
    with pytest.raises(UnavailableError, match=r"gone is not ROCm 96\.4: it does not exist"):
        find(tmp_path, "rocm96.4", 'root = "gone"')


def test_a_launcher_that_fails_or_hangs(tmp_path, monkeypatch):
    with pytest.raises(UnavailableError, match=r"does not run Python .* \(exit 9\): no such image"):
        find(tmp_path, "rocm96.4", 'launcher = ["sh", "-c", "echo no such image; exit 9"]')
    monkeypatch.setattr(probe, "DEADLINE", 0.2)
    with pytest.raises(UnavailableError, match="gave no answer"):
        find(tmp_path, "rocm96.4", 'launcher = ["sh", "-c", "sleep 60"]')


def test_identity_follows_the_contents_and_not_the_place(tmp_path):
    for name in ("one", "two", "other"):
        amd_root(tmp_path / name)
    write_files(tmp_path, {"other/amdgcn/bitcode/ocml.bc": "other device libraries"})
    one, two, other = (find(tmp_path, "rocm96.4", f'root = "{name}"') for name in ("one", "two", "other"))
    assert one.identity == two.identity != other.identity


def test_list_shows_what_is_found_and_what_is_missing(tmp_path):
    root = amd_root(tmp_path / "rocm")
    settings = '[toolchains."rocm96.4"]\nroot = "rocm"'
    write_matrix(tmp_path, settings, toolchains=["rocm96.4", "rocm96.5"], archs=["gfx90a"])
    lines = gfxmatrix(tmp_path, "toolchain", "list").stdout.splitlines()
    row = f"AMD ROCm 96.4.0-47 96.4.43482 clang++ 19.0.0 GPU configured {root}"
    assert row in [" ".join(line.split()) for line in lines]
    assert lines[-1] == "In test_matrix.toml, but not installed: rocm96.5"
    listed = json.loads(gfxmatrix(tmp_path, "toolchain", "list", "--json").stdout)
    assert str(root) in [each["root"] for each in listed]


def test_list_names_a_wrong_root_and_goes_on(tmp_path):
    write_matrix(
        tmp_path, '[toolchains."rocm96.4"]\nroot = "gone"', toolchains=["rocm96.4"], archs=["gfx90a"]
    )
    done = gfxmatrix(tmp_path, "toolchain", "list")
    assert done.returncode == 3
    assert "host, emulator" in done.stdout
    assert "it does not exist" in done.stdout
