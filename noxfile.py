import os
import sys
from pathlib import Path

import nox

from gfxmatrix.nox import register_sessions

register_sessions()

PYTEST = ["pytest", "-n", "auto", "--dist", "worksteal"]
ONE_MORE_WORKER = f"--numprocesses={len(os.sched_getaffinity(0)) + 1}"  # Many tests wait for a deadline.
SANITIZED = {
    "GFXMATRIX_SIMULATOR_FLAGS": "-O1 -Wall -Wextra -Werror -fsanitize=address,undefined "
    "-fno-sanitize-recover=all"
}
SIMULATOR = Path("runner/gfxmatrix/simulator")
EMULATOR = Path("runner/gfxmatrix/emulator")
SIMULATOR_TESTS = "tests/runner/simulator"
LONG_TESTS = [
    "tests/runner/backends/test_hip_versions.py",
    "tests/runner/backends/test_simulated.py",
    "tests/runner/backends/test_simulated_examples.py",
    "tests/runner/ci/test_pipelines.py",
    "tests/runner/emulator/test_examples.py",
    "tests/runner/execution/test_fault_files.py",
    "tests/runner/execution/test_soak.py",
    "tests/runner/foreign/test_unchanged_suites.py",
    "tests/runner/frontends/test_init_cmake.py",
    "tests/runner/frontends/test_verify.py",
    "tests/runner/sanitizing/test_on_the_simulator.py",
    "tests/runner/test_released.py",
]
# ROCm's PyTorch images pin the first. The plugins are of its time.
PYTORCHS_PYTEST = [
    "pytest==7.3.2",
    "pytest-cov==4.1.0",
    "pytest-forked==1.6.0",
    "pytest-randomly==3.15.0",
    "pytest-subtests==0.11.0",
]
# One test or file for each part that leans on pytest's or xdist's insides.
LOWEST_TESTS = [
    "tests/lowest",
    "tests/runner/adoption",
    "tests/runner/execution/test_pytest_arguments.py",
    "tests/runner/execution/test_deadlines.py::test_a_marker_can_lengthen_or_lift_the_limit",
    "tests/runner/execution/test_workers.py::test_each_mode_runs_every_test_once_despite_crashes[worksteal]",
    "tests/runner/execution/test_workers.py::test_the_controller_is_spared_only_the_reports_that_say_nothing",
    "tests/runner/foreign/test_ctest_and_commands.py::test_plain_commands_and_a_folder_that_is_not_ctests",
]


def module_session(name: str, description: str, *commands: list[str]) -> None:
    """A session of `python -m` commands in the current environment. Arguments after `--` go to the last."""

    def run(session: nox.Session) -> None:
        for command in commands:
            session.run(sys.executable, "-m", *command, *(session.posargs if command is commands[-1] else ()))

    run.__doc__ = description
    nox.session(name=name, venv_backend="none", default=False)(run)


@nox.session(venv_backend="none", default=False)
def lint(session: nox.Session) -> None:
    """ruff, clang-format, and the direction of imports."""
    session.run("ruff", "format", "--check")
    session.run("ruff", "check")
    session.run("lint-imports", "--no-cache", silent=True)
    files = (file for folder in (SIMULATOR, EMULATOR) for file in folder.rglob("*"))
    native = sorted(str(file) for file in files if file.suffix in (".h", ".cpp"))
    session.run("clang-format", "--dry-run", "--Werror", *native, log=False)


@nox.session(venv_backend="none", default=False)
def lowest_pytest(session: nox.Session) -> None:
    """Conda's Python 3.10, with the lowest pytest and plugins that are declared; needs micromamba."""
    declared = nox.project.load_toml("pyproject.toml")["project"]["dependencies"]
    lowest = [each.replace(">=", "==") for each in declared if each.startswith(("pytest-", "pluggy"))]
    prefix = session.cache_dir.absolute() / "lowest-conda"
    python = prefix / "bin/python"
    if not python.exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel=conda-forge"]
        session.run(*create, f"--prefix={prefix}", "python=3.10", "pip", external=True)
    packages = ["--editable=.", "psutil", *lowest, *PYTORCHS_PYTEST]
    install = ["-m", "pip", "install", "--quiet", "--no-compile", *packages]
    session.run(python, *install, external=True)
    arguments = [*PYTEST, "-p", "no:randomly", *LOWEST_TESTS, *session.posargs]
    session.run(python, "-m", *arguments, env={"NEWER_PYTHON": sys.executable}, external=True)


@nox.session(venv_backend="none", default=False)
def sanitized_build(session: nox.Session) -> None:
    """Build ROCm 5.7's simulator with every warning, and the address and undefined-behaviour checks."""
    simulate = ["gfxmatrix", "simulate", "--toolchain=rocm5.7", "--arch=gfx90a", "--", "true"]
    session.run(sys.executable, "-m", *simulate, env=SANITIZED)


@nox.session(venv_backend="none", default=False)
def sanitized_simulator(session: nox.Session) -> None:
    """The simulator's tests, on the build of `sanitized_build`."""
    session.run(sys.executable, "-m", *PYTEST, SIMULATOR_TESTS, *session.posargs, env=SANITIZED)


module_session(
    "tests",
    "The runner's own tests.",
    [*PYTEST, ONE_MORE_WORKER, *(f"--ignore={path}" for path in (*LONG_TESTS, SIMULATOR_TESTS))],
)
module_session("long_tests", "Pipelines, soaks, others' suites and simulated cells.", [*PYTEST, *LONG_TESTS])
module_session("simulator", "The simulator's own tests; needs a HIP toolchain.", [*PYTEST, SIMULATOR_TESTS])
module_session("typecheck", "Strict mypy on the source.", ["mypy"])
module_session("reference", "Generate the manual's reference pages and the JSON Schema.", ["tools.reference"])
module_session("planted_bugs", "Plant bugs in the kernels; the suites must catch each.", ["tests.planted"])
module_session(
    "mutation_score", "How many random changes to the kernels are caught.", ["tests.planted.score"]
)
module_session("slurm", "Test `run --slurm` against a single-node Slurm on loopback.", ["tests.slurm"])
for benchmark, subject in {
    "runner": "The runner beside nox, tox and pytest.",
    "case_expansion": "Expanding a folder of rocSPARSE's YAML.",
    "googletest_cases": "GoogleTest cases in batches, beside ctest.",
    "suite_overhead": "hipCUB on the simulator, directly and through gfxmatrix.",
    "large_report": "Merging a million results.",
    "sanitizer_cost": "The simulator with --sanitize, beside the plain one.",
    "segmented_reduce": "Segmented sum beside CUB; needs an NVIDIA GPU.",
    "simulator_speed": "The simulator on hipCUB's tests, beside a peer, and with a second thread.",
    "spmm": "CSR SpMM beside cuSPARSE; needs an NVIDIA GPU.",
}.items():
    module_session(f"bench_{benchmark}", subject, [f"benchmarks.{benchmark}"])
