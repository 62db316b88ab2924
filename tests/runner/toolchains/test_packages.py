"""A matrix that names Debian packages for its toolchains."""

import json
import os

from real_toolchains import gfxmatrix, write_matrix
from toolchains.test_install import install, mirror, pytestmark  # noqa: F401 (a fixture and marks)

SETTINGS = """
[run]
without_gpu = "build"
[build]
commands = [["{toolchain_root}/usr/libexec/example"]]
[toolchains."rocm95.7"]
packages = ["example-tests"]
"""


def test_a_cell_waits_for_its_packages_and_install_brings_them(mirror, tmp_path):  # noqa: F811
    write_matrix(tmp_path, SETTINGS, toolchains=["rocm95.7"], archs=["gfx90a"])
    assert install(mirror).returncode == 0
    done = gfxmatrix(tmp_path, "run")
    assert (done.returncode, "ROCm 95.7 lacks example-tests" in done.stdout) == (3, True)

    options = [f"--mirror=copy:{mirror}/debian", f"--keyring={mirror}/mirror.gpg"]
    env = {**os.environ, "APT_CONFIG": str(mirror / "apt.conf")}
    done = gfxmatrix(
        tmp_path, "-c", "test_matrix.toml", "toolchain", "install", "rocm95.7", *options, env=env
    )
    assert "downloading example-tests and what that needs: 2 packages" in done.stdout
    done = gfxmatrix(tmp_path, "run")
    assert done.returncode == 0, done.stdout


def test_the_remedy_names_the_packages(tmp_path):
    settings = '[run]\nwithout_gpu = "simulate"\n[toolchains."rocm6.4"]\npackages = ["liba-dev", "libb1"]'
    write_matrix(tmp_path, settings, toolchains=["rocm6.4"], archs=["gfx90a"])
    (cell,) = json.loads(gfxmatrix(tmp_path, "doctor", "--json").stdout)["cells"]
    assert cell["remedy"] == "gfxmatrix toolchain install rocm6.4 --with liba-dev --with libb1"


def test_with_no_name_the_matrix_must_have_a_toolchain_to_install(tmp_path):
    write_matrix(tmp_path, toolchains=["rocm6.5"], archs=["gfx90a"])
    done = gfxmatrix(tmp_path, "toolchain", "install")
    assert (done.returncode, "no toolchain that Debian is known to carry" in done.stdout) == (2, True)
