"""The parts that need an NVIDIA GPU, and a torch that can use it."""

import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks.runner import workloads
from benchmarks.runner.checks import printed, stored
from benchmarks.runner.measuring import Contender, compare, measure
from benchmarks.runner.recovery import ours_replacing, peer_replacing, print_gaps
from benchmarks.runner.workloads import write_project

_ASK_TORCH = """
import torch
print("cuda" + torch.version.cuda, "sm_%d%d" % torch.cuda.get_device_capability())
"""
_OPENS_THE_GPU = "import torch\nassert torch.cuda.is_available()"
_PYTORCHS_OWN = "import torch\nimport torch.testing._internal.common_utils"
_FURTHER_CELLS = 4
_RUN = ["gfxmatrix", "run"]


@cache
def _toolchain_and_arch() -> tuple[str, str]:
    toolchain, arch = subprocess.check_output([sys.executable, "-c", _ASK_TORCH], text=True).split()
    return toolchain, arch


def operators(scratch: Path, rounds: int) -> None:
    """With `split_by_dtype` and `share = "process"`, as `gfxmatrix init` writes them."""
    files = {
        "tests/test_operators.py": Path(__file__).with_name("operator_suite.py").read_text(),
        "test_matrix.toml": workloads.dtype_matrix(_toolchain_and_arch(), 'share = "process"'),
    }
    folder = write_project(scratch, files)
    peer = Contender("One plain pytest", folder, ["pytest", "-q", "tests"], printed("200 passed"))
    measure(peer)  # Python compiles the modules, and CUDA any kernels, only the first time.
    contenders = [peer, Contender("`gfxmatrix run`", folder, _RUN, stored(folder, 200))]
    compare("200 tests on torch's operator database, in four dtype cells", contenders, rounds)


def gpu_replacement(scratch: Path, rounds: int) -> None:
    matrix = {"test_matrix.toml": workloads.matrix(1, place=_toolchain_and_arch())}

    def project(name: str, imports: str, crashes: int, *, is_patient: bool = False) -> Path:
        tests = workloads.dying_tests(imports, crashes, device="cuda", is_patient=is_patient)
        return write_project(scratch / name, matrix | {"tests/test_dying.py": tests})

    folder = project("late", _OPENS_THE_GPU, 2)
    print_gaps(
        "the GPU is opened after `import torch`", [peer_replacing(folder, 2), ours_replacing(folder, 2)]
    )
    # The peer has nothing to do in the meantime.
    peer, ours = project("peer", _PYTORCHS_OWN, 1), project("ours", _PYTORCHS_OWN, 1, is_patient=True)
    print_gaps("PyTorch's `common_utils`", [peer_replacing(peer, 1), ours_replacing(ours, 1)])


def gpu_cells(scratch: Path, rounds: int) -> None:
    tests = {
        "tests/test_one.py": f"{_OPENS_THE_GPU}\ndef test_one(): assert torch.ones(8).cuda().sum() == 8\n"
    }

    def ours(cells: int, suite: str = "") -> Contender:
        matrix = workloads.matrix(cells, suite=suite, place=_toolchain_and_arch())
        folder = write_project(scratch / f"{cells}-{len(suite)}", tests | {"test_matrix.toml": matrix})
        return Contender("", folder, _RUN, stored(folder, cells))

    one = ours(1)
    peer = replace(one, arguments=["pytest", "-q", "tests"], did_the_work=printed("1 passed"))
    print(f"\n| Each further one-test cell | Wall s |\n|---|--:|\n| pytest | {measure(peer).wall:.2f} |")
    first = measure(one).wall
    for name, suite in (("`gfxmatrix run`", ""), ('With `share = "process"`', 'share = "process"')):
        further = (measure(ours(1 + _FURTHER_CELLS, suite)).wall - first) / _FURTHER_CELLS
        print(f"| {name} | {further:.2f} |", flush=True)
