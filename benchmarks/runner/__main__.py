"""The runner beside nox, tox and pytest: `python -m benchmarks.runner [PART...] [--rounds N]`."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.runner import workloads
from benchmarks.runner.checks import printed, stored
from benchmarks.runner.measuring import Contender, compare
from benchmarks.runner.on_gpu import gpu_cells, gpu_replacement, operators
from benchmarks.runner.recovery import fixture, replacement
from benchmarks.runner.workloads import write_project

CELLS = 12


def torch_projects(scratch: Path) -> tuple[Path, Path]:
    tests = {"tests/test_small.py": workloads.TORCH_TESTS}
    ours = {
        "test_matrix.toml": workloads.matrix(CELLS, run='preload = ["torch"]'),
        "defaults.toml": workloads.matrix(CELLS),
        "noxfile.py": workloads.OUR_NOXFILE,
    }
    plain = {"noxfile.py": workloads.PLAIN_NOXFILE.format(cells=CELLS), "tox.toml": workloads.tox_file(CELLS)}
    return write_project(scratch / "ours", tests | ours), write_project(scratch / "plain", tests | plain)


def matrix(scratch: Path, rounds: int) -> None:
    ours, plain = torch_projects(scratch)
    subprocess.run([sys.executable, "-m", "tox", "-qq", "--notest"], cwd=plain, check=True)
    jobs, all_passed = str(len(os.sched_getaffinity(0))), printed("200 passed", CELLS)
    contenders = [
        Contender(f"`nox -j {jobs}`", plain, ["nox", "-j", jobs, "--allow-parallel"], all_passed),
        Contender("nox, serial pytest", plain, ["nox"], all_passed),
        Contender(f"`tox -p {jobs}`", plain, ["tox", "-p", jobs], all_passed),
        Contender(
            "The floor: all in one pytest",
            plain,
            ["pytest", "-q", "--keep-duplicates", *["tests/test_small.py"] * CELLS],
            printed(f"{CELLS * 200} passed"),
        ),
        Contender("`nox` with gfxmatrix", ours, ["nox"], stored(ours, CELLS * 200)),
        Contender("`gfxmatrix run`", ours, ["gfxmatrix", "run"], stored(ours, CELLS * 200)),
        Contender(
            "The same without `preload`",
            ours,
            ["gfxmatrix", "run", "--config=defaults.toml"],
            stored(ours, CELLS * 200),
        ),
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
    files = {"test_matrix.toml": workloads.matrix(1), "terse.py": workloads.TERSE_PLUGIN}
    folder = write_project(scratch, workloads.empty_tests(count) | files)
    contenders = [
        Contender("pytest", folder, ["pytest", "-p", "terse", "tests"], printed(f"{count} passed")),
        Contender("`gfxmatrix run -n 1`", folder, ["gfxmatrix", "run", "-n", "1"], stored(folder, count)),
    ]
    compare(f"{count:,} empty tests", contenders, rounds)


def scale(scratch: Path, rounds: int) -> None:
    overhead(scratch, 1, 200_000)


def imports(scratch: Path, rounds: int) -> None:
    files = {"tests/test_slow.py": workloads.SLOW_IMPORT, "test_matrix.toml": workloads.dtype_matrix()}
    folder = write_project(scratch, files)
    contenders = [
        Contender("One plain pytest", folder, ["pytest", "-q", "tests"], printed("200 passed")),
        Contender("`gfxmatrix run -j 1`", folder, ["gfxmatrix", "run", "-j", "1"], stored(folder, 200)),
    ]
    compare("A 5 s import, in four dtype cells", contenders, rounds)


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


ON_THE_CPU = (matrix, workers, imports, overhead, scale, replacement, fixture, listing)
PARTS = {part.__name__: part for part in (*ON_THE_CPU, operators, gpu_replacement, gpu_cells)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all that need no GPU"
    )
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in options.parts or [part.__name__ for part in ON_THE_CPU]:
        with TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch), options.rounds)


main()
