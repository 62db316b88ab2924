import subprocess

import pytest

from real_toolchains import hip


@pytest.mark.parametrize("name", ["rocm5.7", "rocm6.4", "rocm7.2"])
def test_an_installed_toolchains_hipcc_and_hipconfig_work(tmp_path, name):
    installed = hip(name)

    def output(program, *arguments):
        done = subprocess.run(
            [installed.root / "bin" / program, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, ""), f"run: gfxmatrix toolchain install {name}"
        return done.stdout

    assert output("hipconfig", "--version").startswith(installed.hip_version)
    assert output("hipconfig", "--platform").strip() == "amd"
    (tmp_path / "my kernel.cpp").write_text("#include <hip/hip_runtime.h>\n__global__ void k() {}")
    output("hipcc", "--offload-arch=gfx90a", "--cuda-device-only", "-c", "my kernel.cpp", "-o", "k.o")
    assert b"gfx90a" in (tmp_path / "k.o").read_bytes()
