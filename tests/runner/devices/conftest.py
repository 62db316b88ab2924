import os
from pathlib import Path

import pytest

RECORDED = Path(__file__).resolve().parents[4] / "shared/data/probes"


@pytest.fixture
def setenv(monkeypatch):
    def set_all(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_all


@pytest.fixture
def bare_host(monkeypatch, setenv, tmp_path):
    """No mask, no vendor's tool and no GPU, whatever this machine has."""
    for name in list(os.environ):
        if name.endswith("_VISIBLE_DEVICES") or name.startswith(("HSA_", "CUDA_DEVICE_", "GFXMATRIX_PROBE")):
            monkeypatch.delenv(name)
    nothing = str(tmp_path / "nothing")
    setenv({"PATH": nothing, "ROCM_PATH": nothing, "GFXMATRIX_KFD_TOPOLOGY": nothing})
    setenv({"GFXMATRIX_LOCK_DIR": str(tmp_path / "locks")})


@pytest.fixture
def recorded():
    if not RECORDED.is_dir():
        pytest.skip("the recorded probes (../shared/data/probes) are absent")
    return RECORDED
