"""The runner beside nox, tox and pytest: `python -m benchmarks.runner [PART...] [--rounds N]`."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.runner import workloads
from benchmarks.runner.measuring import Contender, compare, measure
from benchmarks.runner.workloads import write_project

CELLS = 12


def stored(folder: Path, count: int, outcome: str = "passed") -> Callable[[str], bool]:
    def check(_: str) -> bool:
        results = [json.loads(path.read_bytes()) for path in folder.glob("reports/latest/*/result.json")]
        return sum(test["outcome"] == outcome for each in results for test in each["tests"]) == count

    return check


def printed(text: str, times: int = 1) -> Callable[[str], bool]:
    return lambda output: output.count(text) == times


def torch_projects(scratch: Path) -> tuple[Path, Path]:
    tests = {"tests/test_small.py": workloads.TORCH_TESTS}
    ours = {"test_matrix.toml": workloads.matrix(CELLS), "noxfile.py": workloads.OUR_NOXFILE}
    plain = {"noxfile.py": workloads.PLAIN_NOXFILE.format(cells=CELLS), "tox.toml": workloads.tox_file(CELLS)}
    return write_project(scratch / "ours", tests | ours), write_project(scratch / "plain", tests | plain)


def matrix(scratch: Path, rounds: int) -> None:
    ours, plain = torch_projects(scratch)
    subprocess.run([sys.executable, "-m", "tox", "-qq", "--notest"], cwd=plain, check=True)
    jobs, all_passed = str(len(os.sched_getaffinity(0))), printed("200 passed", CELLS)
    contenders = [
        Contender("nox, serial pytest", plain, ["nox"], all_passed),
        Contender(f"`nox -j {jobs}`", plain, ["nox", "-j", jobs, "--allow-parallel"], all_passed),
        Contender(f"`tox -p {jobs}`", plain, ["tox", "-p", jobs], all_passed),
        Contender("`nox` with gfxmatrix", ours, ["nox"], stored(ours, CELLS * 200)),
        Contender("`gfxmatrix run`", ours, ["gfxmatrix", "run"], stored(ours, CELLS * 200)),
    ]
    compare(f"{CELLS} cells × 200 small torch tests", contenders, rounds)


def workers(scratch: Path, rounds: int) -> None:
    ours, plain = torch_projects(scratch)
    contenders = [
        Contender("nox, `pytest -n 2`", plain, ["nox", "--", "-n", "2"], printed("200 passed", CELLS)),
        Contender("`gfxmatrix run -n 2`", ours, ["gfxmatrix", "run", "-n", "2"], stored(ours, CELLS * 200)),
    ]
    compare("The same, two workers per cell", contenders, rounds)


def overhead(scratch: Path, rounds: int, count: int = 20_000) -> None:
    folder = write_project(scratch, workloads.empty_tests(count) | {"test_matrix.toml": workloads.matrix(1)})
    contenders = [
        Contender("pytest", folder, ["pytest", "tests"], printed(f"{count} passed")),
        Contender("`gfxmatrix run -n 1`", folder, ["gfxmatrix", "run", "-n", "1"], stored(folder, count)),
    ]
    compare(f"{count:,} empty tests", contenders, rounds)


def scale(scratch: Path, rounds: int) -> None:
    overhead(scratch, 1, 200_000)


def replacement(scratch: Path, rounds: int) -> None:
    files = {"tests/test_dying.py": workloads.DYING_TESTS, "test_matrix.toml": workloads.matrix(1)}
    folder = write_project(scratch, files)
    xdist = ["pytest", "-n", "1", "--max-worker-restart=99"]
    print("\n| From a worker's death to the next test | Median s | Longest s |\n|---|--:|--:|")
    for contender in (
        Contender("`pytest -n 1`", folder, xdist, printed("10 failed, 11 passed")),
        Contender(
            "`gfxmatrix run -n 1`", folder, ["gfxmatrix", "run", "-n", "1"], stored(folder, 10, "crashed")
        ),
    ):
        (folder / "times").write_text("")
        measure(contender)
        steps = [tuple(map(float, line.split())) for line in (folder / "times").read_text().splitlines()]
        gaps = [after - death for (number, death), (_, after) in pairwise(steps) if number % 2]
        print(f"| {contender.name} | {statistics.median(gaps):.2f} | {max(gaps):.2f} |", flush=True)


def listing(scratch: Path, rounds: int) -> None:
    files = {"test_matrix.toml": workloads.wide_matrix(), "noxfile.py": workloads.OUR_NOXFILE}
    ours = write_project(scratch / "ours", files)
    plain = write_project(scratch / "plain", {"noxfile.py": workloads.PLAIN_NOXFILE.format(cells=1)})
    contenders = [
        Contender("`nox -l`, one plain session", plain, ["nox", "-l"], printed("tests(cell=0)")),
        Contender("`nox -l`, 1,000 cells", ours, ["nox", "-l"], printed("-gfx", 1000)),
        Contender("`gfxmatrix list`, 1,000 cells", ours, ["gfxmatrix", "list"], printed("-gfx", 1000)),
    ]
    compare("Listing", contenders, rounds * 5)


PARTS = {part.__name__: part for part in (matrix, workers, overhead, scale, replacement, listing)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in options.parts or PARTS:
        with TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch), options.rounds)


main()
