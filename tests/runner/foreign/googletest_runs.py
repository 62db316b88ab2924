"""Builds of the GoogleTest fixtures, and their runs through gfxmatrix."""

import subprocess
from pathlib import Path

from real_toolchains import outcomes, run_cells, write_matrix

GOOGLETEST = Path("/usr/src/googletest")
FIXTURES = Path(__file__).parent / "fixtures"


def build_with_googletest(source, samples, program):
    """With the libraries built in `samples`. A source without a main gets GoogleTest's."""
    libraries = [next(samples.rglob(name)) for name in ("libgtest_main.a", "libgtest.a")]
    argv = ["g++", f"-I{GOOGLETEST}/googletest/include", source, *libraries, "-pthread", "-o", program]
    subprocess.run(argv, check=True)


def run(cases, only, *arguments, settings="", env=None, dtypes=("fp32",)):
    suite = f'[suites.unit]\ngtest = ["cases"]\nargs = ["--gtest_filter={only}"]\n'
    write_matrix(cases.parent, suite + settings, dtypes=dtypes)
    env = {"STARTS": str(cases.with_name("starts")), **(env or {})}
    done, results = run_cells(cases.parent, *arguments, env=env)
    return done.returncode, results["host-cpu-fp32"]


def by_case(result):
    return {name.removeprefix("cases::"): outcome for name, outcome in outcomes(result).items()}


def starts(cases):
    """What the binary was started for, since this was last asked."""
    log = cases.with_name("starts")
    purposes = log.read_text().split()
    log.unlink()
    return purposes


def problems(result):
    return [(each["kind"], each["where"]) for each in result["problems"]]
