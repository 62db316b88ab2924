"""The simulator with `--sanitize` beside the plain one: CPU time, and memory against the bytes touched.

Run `nox -s bench_sanitizer_cost -- [--hipcub FOLDER] [--arch NAME] [--rounds N]`. It needs the rocm6.4
toolchain. FOLDER has the programs of Debian's libhipcub-tests 6.4.
"""

import argparse
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from gfxmatrix.contract.findings import FindingKind
from gfxmatrix.matrix.archs import Arch, parse_arch
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.simulator.reports import findings_in
from gfxmatrix.simulator.runtime import Runtime, runtime_for
from gfxmatrix.toolchains.discovery import find_without_matrix

TOOLCHAIN = "rocm6.4"
TARGET = 5.0
KERNELS = {
    "stream": "Vector sum",
    "tiles": "Tiled matrix product",
    "sort": "Bitonic sort in LDS",
    "gather": "Sparse gather",
    "histogram": "Histogram by atomics",
    "tickets": "Reduction with a ticket",
}
HIPCUB = {"warp_scan": "*", "block_scan": "*", "device_scan": "*/0.*clusiveScan"}
FOOTPRINTS = {
    "64 MiB, spread over 32 GiB": ["sparse", "64"],
    "256 MiB, spread over 32 GiB": ["sparse", "256"],
    "1 KiB, 100,000 times": ["again", "100000"],
    "1 KiB, 400,000 times": ["again", "400000"],
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    mib: float


@dataclass(frozen=True)
class Bench:
    """It runs programs directly: Python's start would flatter the ratios."""

    runtime: Runtime
    arch: Arch
    rounds: int

    def measure(self, argv: list[str], proof: str, sanitize: bool) -> Cost:
        with TemporaryDirectory() as folder:
            variables = self.runtime.variables(self.arch, reports=Path(folder), sanitize=sanitize)
            words = [*self.runtime.prefix(Path(argv[0])), *argv]
            with (log := Path(folder, "output")).open("w") as output:
                process = subprocess.Popen(words, env=os.environ | variables, stdout=output)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            findings = [each for each in findings_in(Path(folder)) if each.kind is not FindingKind.LEAK]
            if process.returncode or proof not in log.read_text() or findings:
                sys.exit(f"{' '.join(argv)} did not end well: {findings}\n{log.read_text()[-3000:]}")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def compare(self, title: str, argv: list[str], proof: str) -> float:
        """They take turns, so that a noisy moment does not fall on one alone."""
        pairs = [[self.measure(argv, proof, each) for each in (False, True)] for _ in range(self.rounds)]
        plain, sanitized = (
            Cost(statistics.median(each.seconds for each in own), max(each.mib for each in own))
            for own in zip(*pairs, strict=True)
        )
        ratio = sanitized.seconds / plain.seconds
        times = f"{plain.seconds:.2f} | {sanitized.seconds:.2f} | {ratio:.1f}"
        print(f"| {title} | {times} | {plain.mib:.0f} | {sanitized.mib:.0f} |", flush=True)
        return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hipcub", type=Path)
    parser.add_argument("--arch", type=parse_arch, default="gfx90a")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if not (installed := find_without_matrix(parse_toolchain(TOOLCHAIN))):
        sys.exit(f"Run this first: gfxmatrix toolchain install {TOOLCHAIN}")
    bench = Bench(runtime_for(installed, print), arguments.arch, arguments.rounds)

    print("| Work | Plain s | Sanitized s | Ratio | Plain MiB | Sanitized MiB |\n|---|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        source, program = Path(__file__).with_suffix(".hip"), str(Path(folder, "program"))
        options = ["-O2", f"--offload-arch={bench.arch.name}", "-lamdhip64"]
        subprocess.run([installed.compiler, source, *options, "-o", program], check=True)
        ratios = [bench.compare(title, [program, name], "right") for name, title in KERNELS.items()]
        for name, selection in (HIPCUB if arguments.hipcub else {}).items():
            argv = [str(arguments.hipcub / f"test_hipcub_{name}"), f"--gtest_filter={selection}"]
            ratios.append(bench.compare(f"hipCUB's {name.replace('_', ' ')}", argv, "[  PASSED  ]"))
        ratios += [bench.compare(title, [program, *words], "right") for title, words in FOOTPRINTS.items()]
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean {mean:.1f}, most {max(ratios):.1f}; the target is {TARGET}.")
    if max(ratios) > TARGET:
        sys.exit("the target was missed")


if __name__ == "__main__":
    main()
