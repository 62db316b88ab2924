"""AMD's newer packages, laid out as TheRock's build scripts make them."""

import io
import tarfile

from gfxmatrix.toolchains import environments
from real_toolchains import write_files, write_matrix, write_wheel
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
