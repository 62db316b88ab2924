"""What a result records, and what it never does."""

import json
import platform
from importlib import metadata

import pytest

from fake_gpus import fake_nvidia_gpus, fake_runtimes, fake_toolchains
from gfxmatrix.provenance.checkout import describe_checkout
from gfxmatrix.provenance.secrets import recordable
from repositories import commit, git

MATRIX = """
[matrix]
toolchains = ["cuda13.0"]
archs = ["sm_90"]
dtypes = ["fp32"]
[suites.unit]
pytest = ["tests"]
[ci]
record_env = ["MYLIB_*"]
"""
SECRET = "hunter2-hunter2"


def test_a_result_describes_its_run_and_holds_no_secret(project, tmp_path, tmp_path_factory):
    project.write("test_matrix.toml", MATRIX)
    project.write("tests/test_a.py", "def test_b(): ...\n")
    project.write("settings.py", "")
    head = commit(project)
    git(project, "remote", "add", "origin", f"https://me:{SECRET}@git.example.invalid/lib.git")
    project.write("tests/test_a.py", "def test_b(): ...\ndef test_a(): ...\n")
    project.write("settings.py", f"LOGIN = {SECRET!r}\n")
    project.write("new.hip", SECRET)
    env = fake_runtimes(tmp_path_factory) | fake_toolchains(tmp_path) | fake_nvidia_gpus(tmp_path, ["sm_90"])
    env |= {"GFXMATRIX_IMAGE": "cuda:13.0", "CUDA_LAUNCH_BLOCKING": "1", "MYLIB_MODE": "fast", "OTHER": "1"}
    env |= dict.fromkeys(["GITHUB_TOKEN", "MYLIB_API_KEY", "MYLIB_COPY"], SECRET)

    run = project.run("--seed=5", env=env)

    result, was = run.result(), run.result()["provenance"]
    assert (was["commit"], was["branch"], was["remote"]) == (
        head,
        "main",
        "https://git.example.invalid/lib.git",
    )
    assert "+def test_a(): ..." in was["diff"]
    assert (was["withheld"], was["untracked"]) == (["settings.py"], ["new.hip"])
    assert (was["python"], was["kernel"], was["image"]) == (
        platform.python_version(),
        platform.release(),
        "cuda:13.0",
    )
    assert was["os"] == platform.freedesktop_os_release()["PRETTY_NAME"]
    assert was["packages"]["pytest-xdist"] == metadata.version("pytest-xdist")
    assert was["variables"].items() >= {"CUDA_LAUNCH_BLOCKING": "1", "MYLIB_MODE": "fast"}.items()
    assert "OTHER" not in was["variables"]
    assert result["toolchain"]["found"]["compiler"] == "nvcc 13.0.88"
    assert [(gpu["memory"], gpu["driver"]) for gpu in result["gpus"]] == [(80 << 30, "580.1")]
    assert result["seed"] == 5
    assert run.tests()["test_b"]["started"] < run.tests()["test_a"]["started"]
    assert SECRET not in json.dumps(result)


@pytest.mark.parametrize(
    ("name", "value", "recorded"),
    [
        ("HSA_OVERRIDE_GFX_VERSION", "10.3.0", "10.3.0"),
        ("PYTORCH_HIP_ALLOC_CONF", "expandable_segments:True", "expandable_segments:True"),
        ("LD_LIBRARY_PATH", "/opt/rocm-6.4.3/lib", "/opt/rocm-6.4.3/lib"),
        ("TORCH_MIRROR", "https://me:pw@host.invalid/whl?signature=1", "https://host.invalid/whl"),
        ("HIP_NAME", "caf\udce9", "caf\N{REPLACEMENT CHARACTER}"),
        ("AWS_REGION", "north", None),
        ("AMD_PASSWORD", "1", None),
        ("ROCM_REPO_PAT", "1", None),
        ("CXXFLAGS", "-DAPI_KEY=1", None),
        ("PYTEST_ADDOPTS", "--token abc", None),
        ("HIP_NOTE", "ghp_" + "a" * 36, None),
    ],
)
def test_a_variable_is_recorded_only_if_listed_and_harmless(name, value, recorded):
    assert recordable({name: value}).get(name) == recorded


def test_the_recorded_diff_applies_whatever_the_users_git_settings(project):
    names = ["plain.py", "with space/é.py"]
    for name in [*names, "large.h", ".env", "image.bin"]:
        project.write(name, "old\n")
    commit(project)
    git(project, "config", "diff.noprefix", "true")
    git(project, "config", "color.ui", "always")
    for name in [*names, ".env"]:
        (project.root / name).write_bytes(b"new\r\n")
    project.write("large.h", "line\n" * 20_000)
    project.write("image.bin", "\0")

    was = describe_checkout(project.root)

    assert was["withheld"] == [".env", "image.bin", "large.h"]
    git(project, "checkout", ".")
    (project.root / "patch").write_bytes(was["diff"].encode())
    git(project, "apply", "patch")
    assert describe_checkout(project.root)["changes"] == {name: was["changes"][name] for name in names}
