import json

import pytest

from fake_gpus import fake_amd_gpus, fake_toolchains, printing_tool

MATRIX = """
[matrix]
toolchains = ["rocm6.4", "rocm6.5", "host"]
archs = ["gfx90a", "gfx942", "sm_90", "cpu"]
dtypes = ["fp16", "fp32"]
[suites.unit]
pytest = []
[[rules]]
match = { toolchain = "host", dtype = "fp16" }
action = "skip"
reason = "no halves"
"""


@pytest.fixture(autouse=True)
def machine(project, tmp_path):
    project.env |= fake_toolchains(tmp_path) | fake_amd_gpus(tmp_path, ["gfx942", "gfx1100"])
    project.env |= printing_tool(tmp_path, "nvidia-smi", "no driver", status=9)


def rows(run):
    return [" ".join(line.split()) for line in run.output.splitlines()]


def test_what_was_found_and_where_each_cell_would_run(project, tmp_path):
    project.write("test_matrix.toml", MATRIX)
    run = project.gfxmatrix("doctor")
    assert run.code == 0
    assert set(rows(run)) >= {
        f"AMD ROCm 6.4.3 builds for GPUs {tmp_path}/rocm/bin/hipcc",
        "rocm64-gfx942-* (2 cells) on AMD gfx942 (gfx942)",
        "host-cpu-fp16 skipped: no halves",
        "host-cpu-fp32 on the CPU",
        "nvidia-smi exited with 9: no driver",
        "sm_90 has no cells: matrix.toolchains holds no cuda toolchain",
        "no cell uses this host's gfx1100: add it to matrix.archs",
    }
    assert "rocm64-gfx90a-* (2 cells) skipped: no gfx90a GPU" in " ".join(rows(run))
    assert "rocm65-gfx942-* (2 cells) cannot run: ROCm 6.5 not installed" in " ".join(rows(run))


def test_json_for_named_cells(project):
    project.write("test_matrix.toml", MATRIX)
    found = json.loads(project.gfxmatrix("doctor", "--json", "rocm64-gfx90a-fp16", "rocm64-fp32").output)
    assert [gpu["arch"] for gpu in found["gpus"]] == ["gfx942:sramecc+:xnack-", "gfx1100"]
    assert [(cell["name"], cell["action"], cell["gpus"]) for cell in found["cells"]] == [
        ("rocm64-gfx90a-fp16", "unavailable", []),
        ("rocm64-gfx90a-fp32", "skip", []),
        ("rocm64-gfx942-fp32", "test", [found["gpus"][0]["id"]]),
    ]


def test_it_needs_no_matrix(project):
    run = project.gfxmatrix("doctor")
    assert (run.code, "gfx1100" in run.output, "`gfxmatrix init`" in run.output) == (0, True, True)


def test_it_installs_nothing(project, tmp_path):
    project.write("test_matrix.toml", f'{MATRIX}[run]\nrequirements = ["./our-own-package"]')
    run = project.gfxmatrix("doctor", "host-fp32")
    assert "host-cpu-fp32 on the CPU (provisional: the first run installs its Python requirements)" in rows(
        run
    )
    assert not list(tmp_path.rglob("pyvenv.cfg"))
