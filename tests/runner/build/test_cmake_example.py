import shutil
import subprocess
from pathlib import Path

import pytest

from real_toolchains import hip, needs

EXAMPLE = Path(__file__).parents[3] / "examples/cmake-project"


@needs("cmake")
@pytest.mark.parametrize("toolchain", ["rocm5.7", "rocm6.4", "rocm7.2"])
def test_it_builds_with_each_toolchains_own_rocprim(tmp_path, build_command, toolchain):
    root = hip(toolchain).root
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "reports"))
    done = build_command("--resources", f"{toolchain.replace('.', '')}-gfx90a-*")
    assert (done.exit_code, done.stdout.count(" built in ")) == (0, 1), done.stdout
    assert "  rocprim::" in done.stdout
    (cache,) = tmp_path.rglob("CMakeCache.txt")
    assert f"rocprim_DIR:PATH={root}/" in cache.read_text()
    # It starts on this host, and with no GPU it skips itself.
    assert subprocess.run([cache.with_name("reduce"), "fp32"]).returncode in (0, 77)
