import pytest
from click.testing import CliRunner

from gfxmatrix.build import support
from gfxmatrix.emulator import commands as emulation
from gfxmatrix.frontends.cli import cli


@pytest.fixture(autouse=True)
def own_ccache(monkeypatch, tmp_path):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))


@pytest.fixture
def only_the_projects_sources(monkeypatch):
    """What every library gets besides takes seconds to compile, and needs HIP's headers."""
    for name in ("SUPPORT_SOURCES", "HIP_LINK_FLAGS", "CUDA_LINK_FLAGS"):
        monkeypatch.setattr(support, name, ())
    monkeypatch.setattr(emulation, "RUNTIME_SOURCES", ())


@pytest.fixture
def build_command(tmp_path, monkeypatch, only_the_projects_sources):
    """`gfxmatrix build` in this process, in the test's folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(cli, ["build", *map(str, words)], catch_exceptions=False)
