"""What a simulated process says about faults and hangs, and leaves for its supervisor."""

import os
import re
import subprocess
import time
from pathlib import Path

import psutil

from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.simulator.reports import long_kernels_in

SOURCE = Path(__file__).parent / "fixtures/runtime/misbehaviour.h"


def line_of(comment):
    (number,) = (
        n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"// {comment}")
    )
    return f"misbehaviour.h:{number} "


def test_a_fault_names_its_kernel_lane_and_lines(simulator, cases):
    done = simulator.run(cases, "gfx1100", "overrun")
    (problem,) = done.problems
    assert not problem.is_infrastructure
    assert problem.message in done.stderr
    _, kernel, lane, inner, outer = problem.message.splitlines()
    assert kernel == "  in overrun<int>, grid (3, 1, 1), block (128, 1, 1)"
    assert lane.startswith("  workgroup (2, 0, 0), wave 3, lane 31: global_store")
    assert inner.endswith(f"{line_of('the bad store')}in store_one")
    assert line_of("the call of the bad store") in outer


def test_a_failed_assert_prints_its_text_and_is_a_fault(simulator, cases):
    done = simulator.run(cases, "gfx90a", "failed_assert")
    assert done.stderr.count("Device-side assertion `threadIdx.x < limit' failed.") == 1
    assert [problem.kind for problem in done.problems] == ["fault"]
    assert done.returncode == -6 or done.stdout.startswith("hipErrorLaunchFailure")


def test_a_call_that_we_lack_ends_the_process_by_name(simulator, cases):
    done = simulator.run(cases, "gfx90a", "unsupported_call")
    (problem,) = done.problems
    assert (done.returncode, done.stdout, problem.is_infrastructure) == (3, "", True)
    assert "lacks hipMipmappedArrayCreate()" in problem.message


def test_every_function_of_the_real_library_exists_under_its_version(simulator):
    def exports(library):
        listed = subprocess.check_output(
            ["nm", "-D", "--defined-only", "--with-symbol-versions", library], text=True
        )
        return set(re.findall(r" [TW] (\S+)", listed))

    real = exports(simulator.runtime.layout.hip_library)
    assert "hipMalloc@@hip_4.2" in real
    assert {each for each in exports(simulator.runtime.library) if not each.startswith("gfxsim_")} == real


def test_a_killed_process_leaves_its_kernel_and_waves_and_no_helper(simulator, cases, tmp_path):
    env = simulator.runtime.variables(parse_arch("gfx90a"), reports=tmp_path)
    env["GFXMATRIX_LAST_KERNEL"] = str(tmp_path / "last")
    with psutil.Popen([cases, "hang"], env=os.environ | env) as process:
        try:
            give_up = time.monotonic() + 60
            while not long_kernels_in(tmp_path) and time.monotonic() < give_up:
                time.sleep(0.05)
            helpers = process.children()
        finally:
            process.kill()
    launch = "one_wave_never_arrives, grid (1, 1, 1), block (256, 1, 1)"
    assert (tmp_path / "last").read_text() == f"{launch}\n"
    (kernel,) = long_kernels_in(tmp_path)
    waiting, looping = kernel.waves
    assert kernel.launch == launch
    assert waiting.startswith("3 waves waiting at a barrier")
    assert line_of("the barrier") in waiting
    assert looping.startswith("1 wave looping: wave 0 of workgroup (0, 0, 0)")
    assert line_of("the endless loop") in looping

    assert helpers
    while any(map(is_running, helpers)) and time.monotonic() < give_up:
        time.sleep(0.05)
    assert not any(map(is_running, helpers))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
