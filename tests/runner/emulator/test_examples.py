"""The examples of docs/guides/emulator.md and examples/offset32 end as described."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
MANUAL = ROOT / "docs/guides/emulator.md"


@pytest.fixture
def total(project):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    for language, name in {"cpp": "total.hip", "python": "test_total.py", "toml": "test_matrix.toml"}.items():
        project.write(name, blocks[language])
    return project


def replace_in(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_a_kernel_that_assumes_32_lanes_fails_on_gfx90a_only(total):
    run = total.run()
    assert run.code == 1
    assert run.outcomes("rocm65-gfx1100-fp32") == {"test_total": "passed"}
    assert "64.0, expected 128.0" in run.tests("rocm65-gfx90a-fp32")["test_total"]["message"]
    assert "test_total: wave64 only" in run.output


def test_the_documented_flags_catch_an_overrun_of_a_static_array(total):
    (flags,) = re.findall(r"`(emulator_flags = .*?)`", MANUAL.read_text())
    replace_in(total.root / "test_matrix.toml", "[build]", f"[build]\n{flags}")
    overrun = "__shared__ float copy[100]; copy[threadIdx.x] = 0; float sum"
    replace_in(total.root / "total.hip", "float sum", overrun)
    message = total.run("rocm65-gfx1100-fp32").tests()["test_total"]["message"]
    assert "trap, in kernel total_kernel, block (0, 0, 0), thread (100, 0, 0)" in message


@pytest.fixture
def offset32(project):
    leftovers = shutil.ignore_patterns(".*", "reports")
    shutil.copytree(ROOT / "examples/offset32", project.root, ignore=leftovers, dirs_exist_ok=True)
    return project


def test_the_hang_and_the_trap_are_named_with_their_kernel(offset32):
    run = offset32.run("rocm62-gfx90a-int64")
    outcomes = run.outcomes()
    assert run.code == 1
    assert (outcomes.pop("test_large_indices"), outcomes.pop("test_descending_offsets")) == (
        "timeout",
        "failed",
    )
    assert Counter(outcomes.values()) == {"passed": 6}
    assert "last kernel: segmented_sum, grid (2, 1, 1)" in run.output.partition("Test failures")[0]
    assert "trap, in kernel segmented_sum" in run.tests()["test_descending_offsets"]["message"]
    assert run.problems() == []


def test_64_bit_offsets_end_the_hang(offset32):
    replace_in(offset32.root / "test_matrix.toml", "-DOFFSET=uint32_t", "-DOFFSET=uint64_t")
    run = offset32.run("rocm62-gfx90a-int64", "--", "-k", "large_indices", "--timeout=200")
    assert run.outcomes() == {"test_large_indices": "passed"}
