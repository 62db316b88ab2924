"""Times hipCUB's own test binaries on the simulator: run one after another, and run by gfxmatrix.

Run `nox -s bench_suite_overhead -- [GLOB...]`, with the names that follow `test_hipcub_`.
It needs `gfxmatrix toolchain install rocm6.4 --with libhipcub-tests`.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.processes import tree
from gfxmatrix.simulator.runtime import runtime_for
from gfxmatrix.toolchains.store import cache_folder

TOOLCHAIN, ARCH = "rocm6.4", "gfx90a"
FILTER = "--gtest_filter=-*LargeIndices*"
MATRIX = f"""
[matrix]
toolchains = ["{TOOLCHAIN}"]
archs = ["{ARCH}"]
dtypes = ["fp32"]
[run]
without_gpu = "simulate"
[suites.hipcub]
args = ["{FILTER}"]
"""


def run_directly(programs: list[Path]) -> int:
    env = os.environ | runtime_for(parse_toolchain(TOOLCHAIN)).variables(parse_arch(ARCH))
    outputs = (subprocess.check_output([each, FILTER], env=env, text=True) for each in programs)
    return sum(int(count) for output in outputs for count in re.findall(r"\[  PASSED  \] (\d+)", output))


def run_through(folder: Path) -> int:
    run = [sys.executable, "-m", "gfxmatrix", "run", "--jobs=1", "--workers=1"]
    subprocess.run(run, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    (result,) = folder.glob("reports/latest/*/result.json")
    return sum(test["outcome"] == "passed" for test in json.loads(result.read_bytes())["tests"])


def measure(run: Callable[[], int]) -> tuple[int, float, float]:
    """The cases that passed, and the wall and CPU seconds."""
    started, before = time.monotonic(), os.times()
    passed = run()
    wall = time.monotonic() - started
    with suppress(ChildProcessError):
        while os.wait():  # The simulator's helpers outlive their programs, and their time counts too.
            pass
    after = os.times()
    return (
        passed,
        wall,
        after.children_user + after.children_system - before.children_user - before.children_system,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "globs", nargs="*", default=["warp_*", "thread*", "iterators", "device_segmented_reduce"]
    )
    installed = cache_folder("toolchains") / TOOLCHAIN / "usr/libexec/rocm/libhipcub-tests"
    programs = [
        each for glob in parser.parse_args().globs for each in sorted(installed.glob(f"test_hipcub_{glob}"))
    ]
    if not programs:
        sys.exit(f"No such binary is in {installed}.\n{__doc__}")
    runtime_for(parse_toolchain(TOOLCHAIN), print)
    tree.adopt_orphans()

    print(f"| {len(programs)} binaries | Passed | Wall s | CPU s | CPU, by direct |\n|---|--:|--:|--:|--:|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test_matrix.toml").write_text(f"{MATRIX}gtest = {json.dumps(list(map(str, programs)))}\n")
        direct = None
        for title, run in {
            "Directly": lambda: run_directly(programs),
            "gfxmatrix, first run": lambda: run_through(folder),
            "gfxmatrix, with kept lists": lambda: run_through(folder),
        }.items():
            passed, wall, cpu = measure(run)
            direct = direct or (passed, cpu)
            print(f"| {title} | {passed:,} | {wall:.1f} | {cpu:.1f} | {cpu / direct[1]:.2f} |", flush=True)
            if passed != direct[0]:
                sys.exit("gfxmatrix did not pass as many cases")


if __name__ == "__main__":
    main()
