import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Neither the user's toolchains nor those that the environment names take part."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    for name in ("ROCM_PATH", "CUDA_HOME", "CUDA_PATH", "GFXMATRIX_DEBIAN_MIRROR"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "my cache/gfxmatrix"
