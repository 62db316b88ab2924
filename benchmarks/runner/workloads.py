"""The projects that are timed. Ours and each peer's hold the same tests."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

TORCH_TESTS = """
import pytest
import torch

@pytest.mark.parametrize("size", range(1, 201))
def test_product(size):
    a = torch.rand(size % 16 + 1, 16)
    assert torch.allclose(a @ torch.eye(16), a)
"""
OUR_NOXFILE = "from gfxmatrix.frontends.nox import register_sessions\nregister_sessions()\n"
PLAIN_NOXFILE = """
import sys
import nox

@nox.session(venv_backend="none")
@nox.parametrize("cell", range({cells}))
def tests(session, cell):
    session.run(sys.executable, "-m", "pytest", "-q", "tests", *session.posargs)
"""
# Every second test dies. Each leaves the time, so the gap after an odd number is one replacement.
DYING_TESTS = """
import os, signal, time
import pytest
import torch

@pytest.mark.parametrize("number", range(21))
def test_step(number):
    with open("times", "a") as log:
        log.write(f"{number} {time.monotonic()}\\n")
    if number % 2:
        os.kill(os.getpid(), signal.SIGKILL)
"""


def empty_tests(count: int) -> dict[str, str]:
    source = "import pytest\n@pytest.mark.parametrize('number', range(1000))\ndef test_empty(number): pass\n"
    return {f"tests/test_{number}.py": source for number in range(count // 1000)}


def matrix(cells: int) -> str:
    variants = json.dumps([f"v{number}" for number in range(cells)])
    return (
        '[matrix]\ntoolchains = ["host"]\narchs = ["cpu"]\ndtypes = ["fp32"]\n'
        f'axes = {{ variant = {variants} }}\n[suites.unit]\npytest = ["tests"]\n'
    )


def wide_matrix() -> str:
    """1,000 cells."""
    axes: dict[str, Sequence[str]] = {
        "toolchains": [f"rocm{major}.{minor}" for major in (6, 7) for minor in range(5)],
        "archs": [f"gfx{each}" for each in "906 908 90a 942 950 1030 1100 1101 1200 1201".split()],  # noqa: SIM905
        "dtypes": "fp16 bf16 fp32 fp64 tf32 complex64 complex128 int8 int32 int64".split(),  # noqa: SIM905
    }
    lines = "".join(f"{name} = {json.dumps(values)}\n" for name, values in axes.items())
    return f'[matrix]\n{lines}[run]\npreload = ["torch"]\n[suites.unit]\npytest = ["."]\n'


def tox_file(cells: int) -> str:
    return (
        f"env_list = {json.dumps([f'cell{number}' for number in range(cells)])}\n"
        '[env_run_base]\nskip_install = true\nallowlist_externals = ["*"]\nparallel_show_output = true\n'
        f"commands = [{json.dumps([sys.executable, '-m', 'pytest', '-q', 'tests'])}]\n"
    )


def write_project(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
