"""Runs of fixtures/cases.cpp through gfxmatrix."""

from real_toolchains import outcomes, run_cells, write_matrix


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
