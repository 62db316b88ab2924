"""Times hipCUB's tests on the simulator beside a peer, a large grid on one thread and two, and a tiny one.

Run `nox -s bench_simulator_speed -- [--hipcub FOLDER [--peer COMMAND]] [--rounds N]`. It needs the rocm6.4
toolchain. FOLDER has the programs of Debian's libhipcub-tests 6.4. The peer runs as `COMMAND ARCH PROGRAM`.
"""

import argparse
import shlex
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.runner.measuring import Contender, compare
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.simulator.runtime import runtime_for
from gfxmatrix.toolchains.discovery import find_without_matrix

TOOLCHAIN, ARCH = "rocm6.4", "gfx90a"
TARGET_AGAINST_PEER, TARGET_WITH_TWO_THREADS, MOST_SECONDS_TO_START = 2.0, 1.7, 0.3
# Each program's filter, and how many tests it selects.
HIPCUB = {
    "device_segmented_reduce": ("*Op/0.*:*Op/2.*:*Op/4.*:*Op/6.*:*Reduce/0.*", 8),
    "block_scan": ("*", 288),
    "device_radix_sort": ("Id58/*.SortKeys", 1),
    "device_merge_sort": ("*/1.SortKeys", 1),
}


def simulated(name: str, argv: list[str], proof: str, threads: int = 1) -> Contender:
    options = ["--toolchain", TOOLCHAIN, "--arch", ARCH, "--threads", str(threads)]
    arguments = ["gfxmatrix", "simulate", *options, "--", *argv]
    return Contender(name, Path.cwd(), arguments, lambda output: proof in output)


def gain_over_peer(program: Path, selection: str, tests: int, peer: list[str], rounds: int) -> float:
    argv = [str(program), f"--gtest_filter={selection}"]
    contenders = [simulated("`gfxmatrix simulate`", argv, f"[  PASSED  ] {tests} test")]
    if peer:
        contenders.append(Contender("the peer", Path.cwd(), [ARCH, *argv], contenders[0].did_the_work, peer))
    costs = compare(f"{program.name}, {selection}", contenders, rounds)
    return costs[-1].cpu / costs[0].cpu


def gain_from_second_thread(program: str, rounds: int) -> float:
    argv = [program, "16384", "24"]
    contenders = [simulated(f"`--threads {count}`", argv, "all sorted", count) for count in (1, 2)]
    one, two = compare("16,384 workgroups that each sort 256 keys, 24 times", contenders, rounds)
    return one.wall / two.wall


def seconds_to_start(program: str, rounds: int) -> float:
    contender = simulated("`gfxmatrix simulate`", [program, "1", "1"], "all sorted")
    return compare("One workgroup, once", [contender], rounds * 5)[0].wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hipcub", type=Path)
    parser.add_argument("--peer", type=shlex.split, default=[])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.peer and not arguments.hipcub:
        parser.error("--peer needs --hipcub")
    if not (installed := find_without_matrix(parse_toolchain(TOOLCHAIN))):
        sys.exit(f"Run this first: gfxmatrix toolchain install {TOOLCHAIN}")
    runtime_for(installed, print)

    gains = [
        gain_over_peer(arguments.hipcub / f"test_hipcub_{name}", *tests, arguments.peer, arguments.rounds)
        for name, tests in (HIPCUB if arguments.hipcub else {}).items()
    ]
    with TemporaryDirectory() as folder:
        source, program = Path(__file__).with_suffix(".hip"), str(Path(folder, "program"))
        options = ["-O2", f"--offload-arch={ARCH}", "-lamdhip64"]
        subprocess.run([installed.compiler, source, *options, "-o", program], check=True)
        second = gain_from_second_thread(program, arguments.rounds)
        start = seconds_to_start(program, arguments.rounds)
    results = [("A second thread, in wall time", second, TARGET_WITH_TWO_THREADS)]
    if arguments.peer:
        results.append(("Over the peer, in CPU time", statistics.geometric_mean(gains), TARGET_AGAINST_PEER))
    for title, gain, target in results:
        print(f"\n{title}: {gain:.2f} times as fast; the target is {target}.")
    print(f"\nA trivial program takes {start:.2f} s; the target is {MOST_SECONDS_TO_START}.")
    if start > MOST_SECONDS_TO_START or any(gain < target for _, gain, target in results):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
