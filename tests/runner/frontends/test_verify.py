"""`doctor --verify`, on fake GPUs that are right, and that are wrong in each way."""

import getpass
import json
import re
import shutil
import signal
import socket
from dataclasses import replace

import pytest

from fake_gpus import fake_amd_gpus, fake_nvidia_gpus, fake_toolchains, nvidia_uuid, printing_tool
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.model import Gpu
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.verification import checks
from gfxmatrix.verification.observations import SeenDevice
from gfxmatrix.verification.subjects import Target, reference_for
from real_toolchains import any_hip, name_of, write_matrix
from simulated_gpus import simulated_gpus

COMPARED = ["integer", "floating-point", "cross-lane", "LDS", "atomics"]
TROUBLES = ["fault", "hang"]
# For each defect: the checks that fail, and those that are then not run.
DEFECTS = {
    "none": ([], []),
    "dead": (["health"], ["lease", "kernel", "mask", "arch", *TROUBLES, *COMPARED]),
    "unleased": (["lease"], TROUBLES),
    "wrong-::": (["kernel", *COMPARED], TROUBLES),
    "unmasked": (["mask"], [*TROUBLES, *COMPARED]),
    "misnumbered": (["mask"], [*TROUBLES, *COMPARED]),
    "other-mode": (["arch"], []),
    "oblivious": (TROUBLES, []),
    "dies-of-fault": (["fault"], ["hang"]),
    "dies-of-hang": (["hang"], []),
}


def rows(project):
    """For each GPU of the report, each check's outcome and text."""
    sections = (project.root / "gfxmatrix-verify.md").read_text().split("\n## ")[1:]
    found = (re.findall(r"^\| (\S+) \| (passed|FAILED|NOT RUN) \| (.*) \|$", each, re.M) for each in sections)
    return [{name: rest for name, *rest in each} for each in found]


def with_outcome(row, outcome):
    return [name for name, (own, _) in row.items() if own == outcome]


def test_each_check_fails_on_the_gpu_that_is_wrong_in_its_way(project, tmp_path):
    env = simulated_gpus(tmp_path, any_hip(), "gfx90a", list(DEFECTS))
    run = project.finish(project.start("doctor", "--verify", env=env, module="simulated_gpus"))

    shutil.rmtree(re.search(r"are in (/.*/verification/run-\w+)$", run.output)[1])
    found = dict(zip(DEFECTS, rows(project), strict=True))
    seen = {name: (with_outcome(row, "FAILED"), with_outcome(row, "NOT RUN")) for name, row in found.items()}
    assert (run.code, seen) == (1, DEFECTS), run.output
    assert len(with_outcome(found["none"], "passed")) == 13
    assert found["none"]["LDS"][1].endswith("equal those of the same binary on the simulator")
    assert found["wrong-::"]["atomics"][1].startswith("1 of 8,192 words differ")
    assert run.output.index("named at its 3 s deadline") < run.output.index("first build takes a few minutes")
    assert project.survivors(patience=10) == []


def test_a_matrixs_own_settings_are_verified_and_an_interruption_passes_nothing_more(project, tmp_path):
    installed = any_hip()
    env = simulated_gpus(tmp_path, installed, "gfx1100", ["none"]) | {"PYTEST_ADDOPTS": "-x -p absent"}
    write_matrix(
        project.root,
        '[run]\ndevice_check = ["sh", "check.sh"]\nenv = { STATUS = 77 }',
        toolchains=["rocm96.1", name_of(installed)],
        archs=["gfx942", "gfx1100"],
        files={"check.sh": 'exit "$STATUS"', "conftest.py": "raise ImportError"},
    )
    process = project.start("doctor", "--verify", env=env, module="simulated_gpus")
    next(line for line in process.stdout if "first build takes" in line)
    process.send_signal(signal.SIGTERM)  # Python itself would only heed Ctrl-C, and not in the background.

    assert project.finish(process).code == 130
    (row,) = rows(project)
    assert with_outcome(row, "passed") == ["build", "lease", "kernel", "mask", "arch", *TROUBLES]
    assert with_outcome(row, "NOT RUN") == ["health", *COMPARED]


def test_the_report_names_nothing_private_whatever_the_tools_say(project, tmp_path):
    private = [
        getpass.getuser(),
        socket.gethostname(),
        str(tmp_path),
        "ghp_a1B2c3D4e5F6g7H8",
        "SN692251001124",
    ]
    said = " ".join(private)
    env = fake_amd_gpus(tmp_path, ["gfx942"]) | fake_toolchains(tmp_path)
    env |= fake_nvidia_gpus(tmp_path, ["sm_90"]) | {"API_TOKEN": private[3], "HSA_TOOLS_LIB": said}
    failing = f'[ "$1" = --version ] || {{ echo "checks.hip:1:1: error: {said}"; exit 1; }}'
    printing_tool(tmp_path / "rocm", "hipcc", f"{said} clang version 19.0.0 ({said})\n", first=failing)
    printing_tool(tmp_path / "cuda", "nvcc", f"{said}, release 13.0, V13.0.88\n", first=failing)
    (tmp_path / "rocm/.info/version").write_text(f"6.4.3-{private[4]}")
    smi = tmp_path / "bin/nvidia-smi"
    smi.write_text(smi.read_text().replace("Fake", private[4]).replace("580.1", f"580.1-{private[0]}"))

    process = project.start("doctor", "--verify", "--json", env=env, stderr=-1)
    printed, shown = process.communicate()

    assert (process.returncode, said in shown) == (1, True), shown
    assert [with_outcome(row, "FAILED") for row in rows(project)] == [["build"]] * 2
    assert not any(with_outcome(row, "passed") for row in rows(project))
    assert "ROCm 6.4.3, HIP 6.4.3" in json.loads(printed)["gpus"][0]["toolchain"]
    for text in (printed, (project.root / "gfxmatrix-verify.md").read_text()):
        assert [each for each in (*private, "GPU-", "a001", "aaaaaaa", "/") if each in text] == []


def test_nothing_to_verify_is_not_a_pass(project, tmp_path):
    hidden = fake_amd_gpus(tmp_path, ["gfx942"]) | {"ROCR_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": ""}
    run = project.gfxmatrix("doctor", "--verify", env=hidden)
    assert (run.code, "no GPU was found; 1 of 1 GPUs hidden" in run.output) == (3, True)
    assert project.gfxmatrix("doctor", "--verify", "--report=gone/report.md").code == 2


CARD = Gpu(id="amd-render128", kind="rocm", arch=parse_arch("gfx1100"), name="", pci_slot=96)


@pytest.mark.parametrize(
    ("gpu", "others_slot", "seen_slot", "outcome"),
    [
        (CARD, 128, 96, "passed"),
        (CARD, 128, 128, "failed"),
        (CARD, 96, 96, "not_run"),  # Two partitions of one card.
        (replace(CARD, pci_slot=None), 128, 96, "not_run"),
    ],
)
def test_a_gpu_without_a_uuid_is_told_by_its_slot(gpu, others_slot, seen_slot, outcome):
    other = replace(CARD, id="amd-render129", pci_slot=others_slot)
    assert checks.mask(gpu, [other], SeenDevice(1, "gfx1100", "00" * 16, seen_slot)).outcome == outcome


def test_an_nvidia_gpu_is_told_by_its_uuid():
    gpu = Gpu(id=nvidia_uuid(1), kind=Vendor.CUDA, arch=parse_arch("sm_90"), name="")
    seen = (SeenDevice(1, "sm_90", nvidia_uuid(number)[4:].replace("-", ""), 0) for number in (1, 2))
    assert [checks.mask(gpu, [], each).outcome for each in seen] == ["passed", "failed"]


def test_what_is_not_simulated_is_compared_with_an_arch_of_its_wavefront_size():
    def reference(toolchain, arch, installed):
        found = reference_for(Target(parse_toolchain(toolchain), parse_arch(arch)), installed)
        return found.toolchain.name, found.arch.name

    assert reference("rocm7.0", "gfx906", []) == ("rocm7.0", "gfx90a")
    assert reference("cuda13.0", "sm_90", []) == ("cuda13.0", "sm_90")
    assert reference("cuda13.0", "sm_90", [any_hip()]) == (name_of(any_hip()), "gfx1030")
