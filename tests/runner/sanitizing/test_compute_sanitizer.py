"""Reports of compute-sanitizer 2025.3.1 on an H200, as record.py keeps them."""

from pathlib import Path

import pytest

from gfxmatrix.contract.finding_text import describe
from gfxmatrix.contract.findings import Tool
from gfxmatrix.sanitizing.log import FindingLog

RECORDED = Path(__file__).parent / "fixtures/recorded"
BANNER = "========= COMPUTE-SANITIZER\n"


def log_of(folder, name):
    (recording,) = RECORDED.glob(f"{name}.*")
    log = FindingLog.within(folder, Tool(recording.suffixes[0][1:]))
    log.path.write_text(BANNER + recording.read_text())
    return log


@pytest.mark.parametrize(
    ("name", "identity", "said"),
    [
        ("transpose", "lds_race: lds_races.h:29, lds_races.h:31", "transpose_tile<(bool)0>: writes shared"),
        ("halo_after_barrier", "lds_race: lds_races.h:156, lds_races.h:157", "in Row::at"),
        ("output_not_cleared", "uninitialised: uninitialised.h:7", "of workgroup (0, 0, 0) reads 4 bytes"),
        ("no_guard_for_the_tail", "out_of_bounds: bounds.h:47", "lane 8 of warp 7 of workgroup (3, 0, 0)"),
        ("vector_at_odd_column", "misaligned: nvidia.h:12", "reads 8 bytes of global memory"),
        ("lane_outside_its_mask", "barrier: nvidia.h:26", "fill_half<(bool)0>: lane 0"),
        ("workspace_regrown", "leak: leaks.h:16", "allocates 1,024 bytes"),
    ],
)
def test_each_kind_of_report(tmp_path, name, identity, said):
    log = log_of(tmp_path, name)
    (finding,), failure = log.take()
    assert (finding.identity, failure) == (identity, "")
    assert said in describe(finding)
    assert not any(log.take())


def test_torchs_pool_is_no_leak(tmp_path):
    log = log_of(tmp_path, "torch")
    assert "Leaked" in log.path.read_text() and not any(log.take())


def test_another_process_goes_on_where_the_first_stopped(tmp_path):
    log = log_of(tmp_path, "transpose")
    log.take()
    with log.path.open("a") as file:
        file.write((RECORDED / "halo_after_barrier.racecheck.log").read_text())
    (finding,), _ = FindingLog(log.path).take()
    assert finding.sites[0].kernel == "Row::put"


@pytest.mark.parametrize(
    ("text", "said"), [("", "wrote no log"), (f"{BANNER}========= Error: Something new\n", "Something new")]
)
def test_what_is_not_understood_is_a_failure_of_the_tool(tmp_path, text, said):
    log = FindingLog.within(tmp_path, Tool.MEMCHECK)
    log.path.write_text(text)
    assert said in log.take().failure
