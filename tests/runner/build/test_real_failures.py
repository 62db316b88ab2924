"""Three failures that happened to ROCm's libraries, each in just the cells that it breaks."""

import re

import pytest

from real_toolchains import any_hip, hip, name_of, outcomes, run_cells, write_matrix

# HIP's headers take seconds to parse, and assembly does without them.
ASSEMBLY = '[build]\nsources = ["k.hip"]\nhip_flags = ["-nogpuinc", "-nogpulib"]\n'
USES_LOAD = """#include "load.h"
__attribute__((device, used)) int use(int* p) { return load(p); }
"""
LOST_SPACE = """#define WAIT(counter) asm volatile("s_waitcnt" #counter "(0)")
__attribute__((device)) inline int load(int* p) {
  WAIT(vmcnt);
  return *p;
}
"""
OLD_MODIFIER = """__attribute__((device)) inline int load(int* p) {
  int value;
  asm volatile("flat_load_dword %0, %1 glc" : "=v"(value) : "v"(p));
  return value;
}
"""
CONSTANT_WARP_SIZE = """#include <hip/hip_runtime.h>
__global__ void k(int* p) {
  constexpr int w = warpSize;
  *p = w;
}
"""


def cells_hit(output):
    return [line.split(", ") for line in re.findall(r"^  cells: (.*)", output, re.MULTILINE)]


def test_a_lost_space_fails_everywhere_and_is_shown_once(tmp_path, build_command):
    toolchain = name_of(any_hip())
    files = {"k.hip": USES_LOAD, "load.h": LOST_SPACE}
    axes = {"toolchains": [toolchain], "archs": ["gfx90a", "gfx1030"], "dtypes": ["fp16", "fp32"]}
    matrix = write_matrix(tmp_path, ASSEMBLY, files=files, **axes)
    done = build_command()
    assert done.exit_code == 1
    assert cells_hit(done.stdout) == [[cell.name for cell in matrix.cells]]
    error = done.stdout.split("\n\n")[1].splitlines()
    assert error[:3] == [
        "load.h:3: error: invalid instruction",
        "  | s_waitcntvmcnt(0)",
        "  macro WAIT at load.h:1, included from k.hip:1",
    ]
    assert error[3].startswith(f"  with ROCm {toolchain[4:]} for gfx90a (")
    assert "1 error generated" in (tmp_path / error[3].partition("full log: ")[2]).read_text()
    repeated = build_command(*error[4].split()[3:])
    assert (repeated.exit_code, repeated.stdout.split("\n\n")[1].splitlines()[:5]) == (1, error[:5])


@pytest.mark.parametrize(
    ("toolchain", "good", "bad"),
    [
        ("rocm5.7", ["gfx90a", "gfx1030", "gfx1100"], ["gfx942"]),
        ("rocm7.2", ["gfx90a", "gfx1030", "gfx1100"], ["gfx942", "gfx950", "gfx1201"]),
    ],
)
def test_an_old_cache_modifier_fails_on_the_newer_archs(tmp_path, build_command, toolchain, good, bad):
    hip(toolchain)
    files = {"k.hip": USES_LOAD, "load.h": OLD_MODIFIER}
    matrix = write_matrix(tmp_path, ASSEMBLY, toolchains=[toolchain], archs=good + bad, files=files)
    done = build_command()
    hit = [name for cells in cells_hit(done.stdout) for name in cells]
    assert hit == [cell.name for cell in matrix.cells if cell.arch.name in bad]
    assert done.stdout.count(" built in ") == len(good)
    assert "load.h:3: error: " in done.stdout


def test_in_a_run_the_other_cells_go_on_to_their_tests(tmp_path):
    device_only = ["{compiler}", "--offload-arch={arch}", "--cuda-device-only", "-nogpuinc", "-nogpulib"]
    settings = f"""
[run]
without_gpu = "emulate"
[build]
commands = [{[*device_only, "-c", "k.hip", "-o", "{build_dir}/k.o"]}]
[suites.unit]
command = ["test", "-f", "{{build_dir}}/k.o"]
"""
    axes = {"toolchains": [name_of(any_hip())], "archs": ["gfx90a", "gfx942"], "dtypes": ["fp16", "fp32"]}
    write_matrix(tmp_path, settings, files={"k.hip": USES_LOAD, "load.h": OLD_MODIFIER}, **axes)
    done, results = run_cells(tmp_path)
    for name, result in results.items():
        problems = [(each["kind"], each["where"]) for each in result["problems"]]
        expected = ([("build", "load.h:3")], {}) if "gfx942" in name else ([], {"command": "passed"})
        assert (problems, outcomes(result)) == expected
    assert (done.returncode, len(results), done.stdout.count("load.h:3: error: ")) == (1, 4, 1)
    logs = [log.parent.name for log in tmp_path.glob(".reports*/*/build*.log") if "glc" in log.read_text()]
    assert sorted(logs) == [name for name in results if "gfx942" in name]


@pytest.mark.parametrize(
    ("toolchain", "compiles"), [("rocm5.7", True), ("rocm6.4", True), ("rocm7.2", False)]
)
def test_constexpr_warp_size_fails_from_rocm_7(tmp_path, build_command, toolchain, compiles):
    hip(toolchain)
    write_matrix(
        tmp_path,
        '[build]\nsources = ["k.hip"]',
        toolchains=[toolchain],
        archs=["gfx90a"],
        files={"k.hip": CONSTANT_WARP_SIZE},
    )
    done = build_command()
    assert done.exit_code == (0 if compiles else 1), done.stdout
    assert ("k.hip:3: error: constexpr variable 'w'" in done.stdout) != compiles
