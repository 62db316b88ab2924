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
_DYING_TESTS = """
import os, signal, time
began = time.monotonic()
import pytest
{imports}
importing = time.monotonic() - began

@pytest.mark.parametrize("number", range({tests}))
def test_step(number):
    started = time.monotonic()
    assert torch.ones(8, device="{device}").sum() == 8
    time.sleep({patience} * importing * (number % 2))
    with open("times", "a") as log:
        log.write(f"{{number}} {{started}} {{time.monotonic()}}\\n")
    if number % 2:
        os.kill(os.getpid(), signal.SIGKILL)
"""
SLOW_IMPORT = """
import time
import pytest

while time.process_time() < 5:
    pass

@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("size", range(50))
def test_empty(dtype, size):
    pass
"""
STUCK_FIXTURE = """
import time
import pytest

@pytest.fixture(scope="session")
def device():
    time.sleep(60)

@pytest.mark.parametrize("number", range({count}))
def test_with_device(device, number):
    pass
"""
# gfxmatrix's pytest writes no dot for a test that passes, so neither may its peer.
TERSE_PLUGIN = """
from gfxmatrix.plugin.terse import Terse

def pytest_configure(config):
    config.pluginmanager.register(Terse())
"""
_HOST = ("host", "cpu")


def dying_tests(imports: str, crashes: int, *, device: str = "cpu", is_patient: bool = False) -> str:
    """Every second test dies, if `is_patient` only after a little longer than the import took."""
    return _DYING_TESTS.format(
        imports=imports, tests=2 * crashes + 1, device=device, patience=1.3 * is_patient
    )


def empty_tests(count: int) -> dict[str, str]:
    source = "import pytest\n@pytest.mark.parametrize('number', range(1000))\ndef test_empty(number): pass\n"
    return {f"tests/test_{number}.py": source for number in range(count // 1000)}


def matrix(cells: int, *, run: str = "", suite: str = "", place: tuple[str, str] = _HOST) -> str:
    variants = json.dumps([f"v{number}" for number in range(cells)])
    return _matrix_file(place, f'dtypes = ["fp32"]\naxes = {{ variant = {variants} }}\n[run]\n{run}', suite)


def dtype_matrix(place: tuple[str, str] = _HOST, suite: str = "") -> str:
    return _matrix_file(place, 'dtypes = ["fp16", "bf16", "fp32", "fp64"]', f"split_by_dtype = true\n{suite}")


def _matrix_file(place: tuple[str, str], rest: str, suite: str) -> str:
    head = '[matrix]\ntoolchains = ["{}"]\narchs = ["{}"]'.format(*place)
    return f'{head}\n{rest}\n[suites.unit]\npytest = ["tests"]\n{suite}\n'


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
