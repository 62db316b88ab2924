"""What differs between real hosts: WSL, groups, Docker's volumes, and variables that change what a GPU is."""

import os
import threading
from pathlib import Path

import pytest

from fake_gpus import fake_amd_gpus, fake_toolchains, printing_tool
from gfxmatrix.devices import amd, amd_sources, pool
from gfxmatrix.devices.discovery import find_gpus
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.matrix.rules import deciding_rule
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import Planner
from gfxmatrix.processes import gpu_files
from real_toolchains import write_matrix

pytestmark = pytest.mark.usefixtures("bare_host")
ON, OFF = "gfx90a:xnack+", "gfx90a:xnack-"


@pytest.mark.parametrize(
    ("file", "amds", "anys"),
    [
        ("/dev/kfd", True, True),
        ("/dev/dxg", True, True),
        ("/dev/nvidia0", False, True),
        ("/dev/null", False, False),
    ],
)
def test_a_started_runtime_is_seen_by_its_open_file(tmp_path, file, amds, anys):
    (tmp_path / "7").symlink_to(file)  # as in /proc/self/fd
    assert [gpu_files.holds_open(each, tmp_path) for each in (gpu_files.AMD, gpu_files.ANY)] == [amds, anys]


def test_wsl_has_only_rocminfo_which_may_need_a_variable(setenv, monkeypatch, tmp_path):
    agent = "Agent 2\n  Name: gfx1100\n  Uuid: GPU-XX\n  Device Type: GPU\n  BDFID: 768\n"
    setenv(printing_tool(tmp_path, "rocminfo", agent, first='[ "$HSA_ENABLE_DXG_DETECTION" = 1 ] || exit 1'))
    monkeypatch.setattr(amd, "WSL", os.devnull)
    assert "HSA_ENABLE_DXG_DETECTION=1" in find_gpus("rocm").notes[-1]
    (gpu,) = find_gpus("rocm", (("HSA_ENABLE_DXG_DETECTION", "1"),)).gpus
    assert (gpu.arch.name, gpu.pci_slot) == ("gfx1100", 3 * 32)


def test_a_closed_gpu_names_the_number_of_its_group(monkeypatch, tmp_path):
    fake_amd_gpus(tmp_path, ["gfx942"])
    (tmp_path / "dri").mkdir()
    for name in ("kfd-file", "dri/renderD128"):
        (tmp_path / name).touch()
    group = (tmp_path / "dri").stat().st_gid
    monkeypatch.setattr(amd_sources, "_may_open", lambda file: False)  # Root may open anything.
    monkeypatch.setattr(os, "getgroups", list)
    monkeypatch.setattr(os, "getegid", lambda: group + 1)
    notes = []
    assert amd_sources.read_kfd(tmp_path / "kfd", notes, tmp_path) == []
    assert notes[0].endswith(f"--group-add {group}")


def test_a_folder_of_leases_that_docker_made_is_opened_to_all(setenv, monkeypatch, tmp_path):
    setenv(fake_amd_gpus(tmp_path, ["gfx942"]))
    (tmp_path / "locks").mkdir(0o755)
    monkeypatch.setattr(pool, "DEFAULT_LOCK_FOLDER", str(tmp_path / "locks"))
    gpus = pool.DevicePool(find_gpus("rocm").gpus)
    gpus.release(gpus.acquire(parse_arch("gfx942"), 1, cancel=threading.Event(), on_wait=print))
    assert (tmp_path / "locks").stat().st_mode & 0o7777 == 0o1777


def only(suite, arch):
    where = f'match = {{ suite = "{suite}" }}\nunless = {{ arch = "{arch}" }}'
    return f'[[rules]]\n{where}\naction = "exclude"\nreason = "r"\n'


SUITES = '[suites.plain]\npytest = ["."]\n[suites.managed]\npytest = ["."]\nenv = { HSA_XNACK = 1 }\n'


@pytest.mark.parametrize(
    ("shell", "settings", "served"),
    [
        ("", "", [OFF]),
        ("", "[run]\nenv = { HSA_XNACK = 1 }", [ON]),
        ("1", '[toolchains."rocm6.4"]\nenv = { HSA_XNACK = 0 }', [OFF]),
        ("", f'[archs."{ON}"]\nenv = {{ HSA_XNACK = "1" }}', [ON, OFF]),
        ("", f'[[rules]]\nmatch = {{ arch = "{ON}" }}\nreason = "r"\nenv = {{ HSA_XNACK = 1 }}', [ON, OFF]),
        ("", SUITES, []),
        ("", SUITES + only("managed", ON) + only("plain", OFF), [ON, OFF]),
        ("", '[archs.gfx1030]\nenv = { HSA_OVERRIDE_GFX_VERSION = "10.3.0" }', [OFF, "gfx1030"]),
    ],
)
def test_a_cell_gets_the_gpus_that_its_own_processes_would_find(setenv, tmp_path, shell, settings, served):
    setenv(fake_amd_gpus(tmp_path, ["gfx90a", "gfx1031"]) | fake_toolchains(tmp_path) | {"HSA_XNACK": shell})
    matrix = write_matrix(tmp_path, settings, toolchains=["rocm6.4"], archs=[ON, OFF, "gfx1030"])
    plans = Planner(matrix, RunOptions(), environments=False).plan_cells(matrix.cells)
    assert [plan.cell.arch.name for plan in plans if plan.gpus] == served
    assert ON in served or "it needs HSA_XNACK=1" in plans[0].note


def test_one_gpu_in_two_modes_is_leased_and_lost_once(setenv, tmp_path):
    setenv(fake_amd_gpus(tmp_path, ["gfx90a"]))
    (off,), (on,) = (find_gpus("rocm", (("HSA_XNACK", value),)).gpus for value in "01")
    gpus, arch, cancel = pool.DevicePool([off, on]), parse_arch("gfx90a"), threading.Event()
    assert gpus.count(arch) == 1
    assert gpus.acquire(arch, 2, among=[on], cancel=cancel, on_wait=cancel.set) == [on]
    assert gpus.acquire(arch, 2, among=[off], cancel=cancel, on_wait=cancel.set) == []
    gpus.mark_lost(on)
    assert gpus.count(parse_arch(OFF)) == 0
    gpus.release([on])


def test_our_matrix_expects_no_tf32_convolution_of_miopen():
    matrix = load_matrix(Path(__file__).parents[3] / "test_matrix.toml")

    def action(cell, operation):
        test = f"tests/tf32/test_tf32.py::test_on_takes_effect[{operation}]"
        facts = {**matrix.named[cell][0].facts, "suite": "tf32", "torch_device": "gpu", "test": test}
        return getattr(deciding_rule(matrix.rules, facts), "action", None)

    assert action("rocm72-gfx942-tf32", "convolution") == "xfail"
    assert action("rocm72-gfx942-tf32", "matmul") is action("cuda130-sm90-tf32", "convolution") is None
