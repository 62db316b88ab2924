"""A toolchain's Python, with the real virtualenv and pip, and an index in a folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.toolchains import environments
from gfxmatrix.toolchains.environments import interpreter_for, needs_installing, torch_mismatch
from real_toolchains import write_files, write_matrix, write_program, write_wheel


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path, tmp_path_factory):
    monkeypatch.setattr(environments, "TEST_TOOLS", ())
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "usual").as_uri())
    monkeypatch.setenv("VIRTUALENV_OVERRIDE_APP_DATA", str(tmp_path_factory.getbasetemp() / "virtualenv"))


def torch_files(version, hip=None, rocm=None, cuda=None):
    stated = f"__version__ = {version!r}\nhip = {hip!r}\nrocm = {rocm!r}\ncuda = {cuda!r}\n"
    return {
        "torch/__init__.py": "raise SystemExit('importing torch takes seconds')",
        "torch/version.py": stated,
    }


def publish(index, name, version, files):
    wheel = write_wheel(index / name, name, version, files)
    write_files(index / name, {"index.html": f'<a href="{wheel.name}">{wheel.name}</a>'})


def interpreter(folder, settings, name="rocm6.4", run=""):
    arch = "sm_90" if name.startswith("cuda") else "gfx90a"
    text = f'[run]\n{run}\n[toolchains."{name}"]\n{settings}'
    matrix = write_matrix(folder, text, toolchains=[name], archs=[arch])
    toolchain = matrix.cells[0].toolchain
    found = interpreter_for(matrix, toolchain)
    assert not needs_installing(matrix, toolchain)
    return found, torch_mismatch(found, toolchain)


def printed(python, code):
    return subprocess.run([python.executable, "-c", code], capture_output=True, text=True).stdout.strip()


def test_requirements_that_are_met_need_no_environment(tmp_path, own_cache):
    found, _ = interpreter(tmp_path, "", run='requirements = ["PyTest>=8", "absent; python_version < \'3\'"]')
    assert found.executable == Path(sys.executable)
    assert not own_cache.exists()


def test_a_toolchains_own_index_and_torch(tmp_path):
    publish(
        tmp_path / "amd", "torch", "2.8.0+rocm6.4", torch_files("2.8.0+rocm6.4", hip="6.4.43482-0f2d60242")
    )
    publish(tmp_path / "usual", "torch", "2.13.0", torch_files("2.13.0", cuda="13.0"))
    publish(tmp_path / "usual", "helper", "1.0", {"helper.py": "WORD = 'usual'"})
    settings = f'requirements = ["torch==2.8.0"]\nindex_url = "{(tmp_path / "amd").as_uri()}"'
    run = 'requirements = ["Torch>=2.11", "helper"]'
    found, mismatch = interpreter(tmp_path, settings, run=run)
    assert (found.torch.version, found.torch.kind, mismatch) == ("2.8.0+rocm6.4", "rocm", None)
    assert printed(found, "import helper; print(helper.WORD)") == "usual"

    (tmp_path / "amd").rename(tmp_path / "gone")
    again, mismatch = interpreter(tmp_path, settings, name="rocm7.0", run=run)
    assert again.executable == found.executable
    assert "was built for ROCm 6.4, not ROCm 7.0" in mismatch


def test_a_changed_requirements_file_gives_another_environment(tmp_path):
    for version in ("1.0", "2.0"):
        wheel = write_wheel(tmp_path, "helper", version, {"helper.py": f"VERSION = {version}"})
        write_files(tmp_path, {"my needs.txt": f"./{wheel.name}"})
        found, _ = interpreter(tmp_path, 'requirements = ["-r my needs.txt"]')
        assert printed(found, "import helper; print(helper.VERSION)") == version


def test_an_environment_that_cannot_be_made_is_not_kept(tmp_path, own_cache):
    with pytest.raises(UnavailableError, match="No matching distribution found for absent"):
        interpreter(tmp_path, 'requirements = ["absent"]')
    assert [each.suffix for each in (own_cache / "environments").iterdir()] in ([], [".lock"])
    matrix = load_matrix(tmp_path / "test_matrix.toml")
    assert needs_installing(matrix, matrix.cells[0].toolchain)


def existing(folder, **torch):
    write_files(folder / "site", torch_files(**torch))
    write_program(folder / "env/python", f'PYTHONPATH="{folder}/site" exec "{sys.executable}" "$@"')
    return 'python = "env/python"'


@pytest.mark.parametrize(
    ("toolchain", "torch", "built_for"),
    [
        ("rocm6.4.3", {"version": "2.8.0+rocm6.4", "hip": "6.4.43482"}, None),
        ("rocm6.0", {"version": "2.3.1+rocm6.0", "hip": "6.1.32830"}, None),
        ("rocm7.1", {"version": "2.10.0a0", "hip": "7.1.25000", "rocm": "7.10.0"}, "ROCm 7.10.0"),
        ("rocm6.4", {"version": "2.9.0a0+git1c57644", "hip": "7.0.51831-a3e329ad8"}, "ROCm 7.0"),
        ("rocm6.4", {"version": "2.11.0+cu130", "cuda": "13.0"}, "CUDA 13.0"),
        ("cuda13.0", {"version": "2.11.0+cu128", "cuda": "12.8"}, "CUDA 12.8"),
        ("rocm6.4", {"version": "2.13.0+cpu"}, None),
    ],
)
def test_the_torch_of_an_existing_interpreter_must_be_the_toolchains(tmp_path, toolchain, torch, built_for):
    found, mismatch = interpreter(tmp_path, existing(tmp_path, **torch), name=toolchain)
    assert (found.executable, found.torch.version) == (tmp_path / "env/python", torch["version"])
    assert f"was built for {built_for}, not" in mismatch if built_for else mismatch is None


def test_an_existing_interpreter_is_never_changed(tmp_path):
    with pytest.raises(
        UnavailableError, match=r"the Python of rocm6\.4, lacks absent>=1\. Install that there"
    ):
        interpreter(tmp_path, existing(tmp_path, version="2"), run='requirements = ["absent>=1"]')


def test_an_interpreter_below_the_floor_is_told_what_it_needs(tmp_path):
    settings = existing(tmp_path, version="2")
    write_files(tmp_path / "site", {"pytest-6.2.5.dist-info/METADATA": "Name: pytest\nVersion: 6.2.5\n"})
    with pytest.raises(UnavailableError, match=r"lacks pytest>=7\.3 \(it has 6\.2\.5\)\. Install"):
        interpreter(tmp_path, settings)

    old = tmp_path / "old"
    write_files(old, {"site/sitecustomize.py": "import sys; sys.version_info = (3, 9, 18, 'final', 0)"})
    with pytest.raises(UnavailableError, match=r"is 3\.9\.18, and tests need 3\.10 or later"):
        interpreter(old, existing(old, version="2"))


def test_an_interpreter_that_is_not_there(tmp_path):
    with pytest.raises(UnavailableError, match=r"does not run Python .* No such file"):
        interpreter(tmp_path, 'python = "gone/python"')


def test_torch_is_looked_for_behind_the_launcher(tmp_path):
    write_files(tmp_path / "image", torch_files("2.8.0+rocm6.4", hip="6.4.43482"))
    found, _ = interpreter(tmp_path, 'launcher = ["env", "PYTHONPATH=image"]')
    assert (found.launcher, found.torch.toolkit_version) == (("env", "PYTHONPATH=image"), "6.4")
