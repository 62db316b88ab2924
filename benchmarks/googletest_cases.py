"""Times a GoogleTest binary of empty cases: alone, under ctest with a process for each, and under gfxmatrix.

Run `nox -s bench_googletest_cases -- [--cases N] [--start-up SECONDS]`.
It needs CMake and Debian's `googletest`.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

SOURCE = """
#include <gtest/gtest.h>
#include <unistd.h>
struct Empty : testing::TestWithParam<int> {};
TEST_P(Empty, Passes) {}
INSTANTIATE_TEST_SUITE_P(All, Empty, testing::Range(0, CASES));
int main(int argc, char** argv) {
    usleep(START_UP * 1e6);
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}
"""
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(cases C CXX)
enable_testing()
add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)
add_executable(cases cases.cpp)
target_link_libraries(cases gtest)
include(GoogleTest)
gtest_discover_tests(cases DISCOVERY_TIMEOUT 60)
"""
MATRIX = '[matrix]\ntoolchains = ["host"]\narchs = ["cpu"]\ndtypes = ["fp32"]\n[suites.all]\n'
SUITES = {"gtest": 'gtest = ["out/cases"]', "ctest": 'ctest = "out"'}


def measure(title: str, argv: list[str], folder: Path) -> None:
    started, before = time.monotonic(), os.times()
    subprocess.run(argv, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    wall, after = time.monotonic() - started, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"| {title} | {wall:.1f} | {cpu:.1f} |", flush=True)


def compare(folder: Path, cases: int, start_up: float) -> None:
    (folder / "cases.cpp").write_text(f"#define CASES {cases}\n#define START_UP {start_up}\n{SOURCE}")
    (folder / "CMakeLists.txt").write_text(PROJECT)
    for step in (["cmake", "-B", "out", "-DCMAKE_BUILD_TYPE=Release"], ["cmake", "--build", "out"]):
        subprocess.run(step, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    print(f"| {cases:,} cases | Wall s | CPU s |\n|---|--:|--:|")
    measure("the binary alone", ["out/cases"], folder)
    measure("`ctest`, a process for each case", ["ctest", "--test-dir", "out"], folder)
    for kind, suite in SUITES.items():
        (folder / "test_matrix.toml").write_text(MATRIX + suite)
        run = [sys.executable, "-m", "gfxmatrix", "run", "--workers=1", f"--reports={kind}"]
        measure(f"gfxmatrix, `{kind}`", run, folder)
        tests = json.loads((folder / kind / "host-cpu-fp32/result.json").read_bytes())["tests"]
        if [test["outcome"] for test in tests] != ["passed"] * cases:
            sys.exit(f"gfxmatrix did not pass exactly {cases} cases")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=3000)
    parser.add_argument("--start-up", type=float, default=0, help="a sleep, in place of opening a GPU")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        compare(Path(folder), arguments.cases, arguments.start_up)


if __name__ == "__main__":
    main()
