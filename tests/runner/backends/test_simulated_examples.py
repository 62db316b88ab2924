"""The examples of docs/guides/simulator.md, in which only a real compiler's output is wrong."""

import json
import re
import shutil
from pathlib import Path

from real_toolchains import hip

EXAMPLES = Path(__file__).parents[3] / "examples"


def copy_of(name, project):
    shutil.copytree(
        EXAMPLES / name, project.root, ignore=shutil.ignore_patterns(".*", "reports"), dirs_exist_ok=True
    )
    return project


def test_rocprim_hangs_in_its_header_and_a_gpus_hang_comes_back_on_the_simulator(project):
    header = hip("rocm5.7").root / "include/rocprim/device/detail/device_segmented_reduce.hpp"
    run = copy_of("rocprim-hang", project).run("rocm57-gfx90a-int64", "--", "--timeout=4")
    assert list(run.outcomes().values()) == ["passed", "timeout", "passed"]
    assert (run.code, run.result()["ran_on"], run.problems()) == (1, "simulator", [])
    lines = header.read_text().splitlines()
    loop = next(number for number, line in enumerate(lines, 1) if "while(block_offset" in line)
    named = re.findall(rf"{header.name}:(\d+)", run.output.partition("Hangs")[2])
    assert any(loop <= int(line) < loop + 15 for line in named), run.output

    # As a CI job with that GPU would have left it, in a matrix that allows no fallback.
    recorded = run.result() | {"ran_on": "device"}
    recorded["tests"] = [test | {"ran_on": "device"} for test in recorded["tests"]]
    project.write("from-ci/result.json", json.dumps(recorded))
    matrix = project.root / "test_matrix.toml"
    matrix.write_text(matrix.read_text().replace('"simulate"', '"fail"'))
    again = project.gfxmatrix("repro", "from-ci/result.json", "--", "--timeout=2")
    assert again.code == 1
    assert "The failure came back on the simulator; it was recorded on a device." in again.output


def test_the_byte_sort_fails_with_one_compiler_on_one_arch(project):
    hip("rocm6.4"), hip("rocm7.2")
    run = copy_of("byte-sort", project).run("*-gfx1030-*", "*-gfx1100-*")
    assert "FAILED command: ROCm 6.4, gfx1100 only" in run.output
    assert "1 of 4 cells failed (4 simulated)" in run.output
    for cell, code in {"rocm64-gfx1100-int8": 1, "rocm72-gfx1100-int8": 0}.items():
        assert project.gfxmatrix("shell", cell, "--", "sh", "-c", '"$GFXMATRIX_BUILD_DIR/sort"').code == code
