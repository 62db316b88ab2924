import sys
from pathlib import Path

import nox

from gfxmatrix.nox import register_sessions

register_sessions()

PYTEST = ["pytest", "-n", "auto", "--dist", "worksteal"]
SIMULATOR = Path("runner/gfxmatrix/simulator")
SIMULATOR_TESTS = "tests/runner/simulator"
LONG_TESTS = [
    "tests/runner/backends/test_simulated.py",
    "tests/runner/backends/test_simulated_examples.py",
    "tests/runner/ci/test_pipelines.py",
    "tests/runner/emulator/test_examples.py",
    "tests/runner/execution/test_fault_files.py",
    "tests/runner/execution/test_soak.py",
    "tests/runner/foreign/test_unchanged_suites.py",
    "tests/runner/test_released.py",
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
    native = sorted(str(file) for pattern in ("*.h", "*.cpp") for file in SIMULATOR.rglob(pattern))
    session.run("clang-format", "--dry-run", "--Werror", *native, log=False)


@nox.session(venv_backend="none", default=False)
def lowest_pytest(session: nox.Session) -> None:
    """The plugin's tests, under the lowest versions of pytest and its plugins that are declared."""
    declared = nox.project.load_toml("pyproject.toml")["project"]["dependencies"]
    lowest = [each.replace(">=", "==") for each in declared if each.startswith("pytest")]
    folder = session.cache_dir.absolute() / "lowest"
    session.run(sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", f"--target={folder}", *lowest)
    parts = ("exit_codes", "false_greens", "pytest_arguments", "workers")
    tests = ["tests/runner/plugin", "tests/runner/foreign/test_ctest_and_commands.py"]
    tests += (f"tests/runner/execution/test_{name}.py" for name in parts)
    session.run(sys.executable, "-m", *PYTEST, *tests, *session.posargs, env={"PYTHONPATH": str(folder)})


@nox.session(venv_backend="none", default=False)
def sanitized_simulator(session: nox.Session) -> None:
    """The simulator's tests, on a build with every warning and the address and undefined-behaviour checks."""
    flags = "-O1 -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"
    arguments = [*PYTEST, SIMULATOR_TESTS, *session.posargs]
    session.run(sys.executable, "-m", *arguments, env={"GFXMATRIX_SIMULATOR_FLAGS": flags})


module_session(
    "tests",
    "The runner's own tests.",
    [*PYTEST, *(f"--ignore={path}" for path in (*LONG_TESTS, SIMULATOR_TESTS))],
)
module_session("long_tests", "Pipelines, soaks, others' suites and simulated cells.", [*PYTEST, *LONG_TESTS])
module_session("simulator", "The simulator's own tests; needs a HIP toolchain.", [*PYTEST, SIMULATOR_TESTS])
module_session("typecheck", "Strict mypy on the source.", ["mypy"])
module_session("planted_bugs", "Plant bugs in the kernels; the suites must catch each.", ["tests.planted"])
module_session("slurm", "Test `run --slurm` against a single-node Slurm on loopback.", ["tests.slurm"])
for benchmark, subject in {
    "runner": "The runner beside nox, tox and pytest.",
    "case_expansion": "Expanding a folder of rocSPARSE's YAML.",
    "googletest_cases": "GoogleTest cases in batches, beside ctest.",
    "suite_overhead": "hipCUB on the simulator, directly and through gfxmatrix.",
    "large_report": "Merging a million results.",
    "segmented_reduce": "Segmented sum beside CUB; needs an NVIDIA GPU.",
    "simulator_speed": "The simulator on hipCUB's tests, beside a peer, and with a second thread.",
    "spmm": "CSR SpMM beside cuSPARSE; needs an NVIDIA GPU.",
}.items():
    module_session(f"bench_{benchmark}", subject, [f"benchmarks.{benchmark}"])
