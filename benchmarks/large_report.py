"""Merge 500 cells and a million results into a page, and open it in headless Chromium.

The peer is junit2html, which merges and renders the same cells' JUnit files.
Needs playwright, junit2html, and chromium on PATH.
"""

import argparse
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import TimeoutError as PageTimeout
from playwright.sync_api import sync_playwright

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.contract.places import Place
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.dtypes import DTYPES
from gfxmatrix.reporting.junit import junit_xml
from gfxmatrix.results.history_file import DEFAULT_PATH
from gfxmatrix.results.model import CellResult, TestResult, ToolchainRecord
from gfxmatrix.results.store import JUNIT_FILE, write_result

TOOLCHAINS = ("rocm5.7", "rocm6.4", "rocm6.5", "rocm7.0", "rocm7.2")
ARCHS = (
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1030",
    "gfx1100",
    "gfx1101",
    "gfx1200",
    "gfx1201",
)
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
LIMIT_SECONDS = 180


def made_test(number: int, toolchain: str, arch: str, dtype: str, rng: random.Random) -> TestResult:
    """About 1% fail, from two causes, and 5% are skipped."""
    function = number // 20
    test = TestResult(
        id=f"tests/test_{function // 10}.py::test_kernel_{function}[{dtype}-size{number % 20}]",
        suite="kernels",
        ran_on="device",
        outcome="passed",
        phase="call",
        duration=rng.expovariate(20),
        message="",
        margin=rng.random() ** 4 * 0.9,
        worker=number % 2,
    )
    if (function in (3, 4) and parse_arch(arch).wavefront == 64) or (
        function == 7 and dtype == "bf16" and toolchain < "rocm7"
    ):
        test.outcome, test.margin = Outcome.FAILED, 1 + 100 * rng.random()
        test.message = f"AssertionError: {rng.randrange(999)} of 4,096 elements differ"
        test.details = "".join(f"    values[{line}] = {rng.random()}\n" for line in range(40))
    elif function % 20 == 19:
        test.outcome, test.ran_on = Outcome.SKIPPED, Place.NONE
        test.margin, test.message = None, "needs 40 GiB"
    return test


def write_run(folder: Path, tests_per_cell: int) -> None:
    rng = random.Random(0)
    for toolchain, arch, dtype in itertools.product(TOOLCHAINS, ARCHS, list(DTYPES)[:10]):
        tests = [made_test(number, toolchain, arch, dtype, rng) for number in range(tests_per_cell)]
        clocks = [0.0, 0.0]
        for number, test in enumerate(tests):
            test.started = clocks[number % 2]
            clocks[number % 2] += test.duration
        result = CellResult(
            cell=f"{toolchain.replace('.', '')}-{arch}-{dtype}",
            status="failed" if any(test.fails_run for test in tests) else "passed",
            ran_on="device",
            toolchain=ToolchainRecord(requested=toolchain),
            arch=arch,
            dtype=dtype,
            wavefront=parse_arch(arch).wavefront,
            duration=max(clocks),
            tests=tests,
        )
        write_result(folder / result.cell, result)
        (folder / result.cell / JUNIT_FILE).write_bytes(junit_xml(result))


def measure(commands: list[list[str]], folder: Path) -> str:
    """Wall time, CPU time and peak memory, as cells of a table."""
    started, cpu, peak = time.monotonic(), 0.0, 0
    for command in commands:
        child = subprocess.Popen([sys.executable, "-m", *command], cwd=folder, stdout=subprocess.DEVNULL)
        limit = threading.Timer(LIMIT_SECONDS, child.kill)
        limit.start()
        _, status, usage = os.wait4(child.pid, 0)
        limit.cancel()
        cpu, peak = cpu + usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss)
        stopped = " (stopped)" if os.WIFSIGNALED(status) else ""
    return f"{time.monotonic() - started:.1f} s{stopped} | {cpu:.1f} s | {peak / 1024:.0f} MiB"


def opening(file: Path, results: int | None = None) -> str:
    """The page's size, the time until it is loaded and painted, and until it lists all `results`."""
    if not file.exists():
        return "none | |"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        page = browser.new_page()
        started = time.monotonic()
        try:
            page.goto(file.as_uri(), timeout=60_000)
            page.evaluate("new Promise(requestAnimationFrame)")
            opened = f"{time.monotonic() - started:.1f} s"
        except PageTimeout:
            opened = "over 60 s"
        listed = ""
        if results:
            page.get_by_text(f"of {results:,} tests").wait_for()
            listed = f"{time.monotonic() - started:.1f} s"
            assert "every wave64 arch, any dtype" in page.inner_text("#diagnosis")
            assert "bf16 on ROCm < 7.0 only" in page.inner_text("#diagnosis")
    return f"{file.stat().st_size / 1e6:.1f} MB | {opened} | {listed}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests-per-cell", type=int, default=2000)
    parser.add_argument("--without-peer", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_run(folder / "run", options.tests_per_cell)
        files = sorted(map(str, folder.glob(f"run/*/{JUNIT_FILE}")))
        results = len(files) * options.tests_per_cell
        print(f"{len(files)} cells, {results:,} results\n")
        print("| Tool | Merge | CPU | Peak memory | Page | Opens in | All tests searchable in |")
        print("|---" * 7 + "|")
        ours = measure([["gfxmatrix", "report", "run", "--html", "ours.html"]], folder)
        print(f"| gfxmatrix report | {ours} | {opening(folder / 'ours.html', results)} |", flush=True)
        if not options.without_peer:
            steps = [["--merge", "all.xml", *files], ["all.xml", "peer.html"]]
            peer = measure([["junit2htmlreport", *step] for step in steps], folder)
            print(f"| junit2html | {peer} | {opening(folder / 'peer.html')} |")
        print("\n| Command | Time | CPU | Peak memory |\n" + "|---" * 4 + "|")
        for command in ("history import run", "report run --html ours.html --junit ours.xml", "diff run run"):
            print(f"| {command} | {measure([['gfxmatrix', *command.split()]], folder)} |", flush=True)
        print(f"\nThe history has {(folder / DEFAULT_PATH).stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
