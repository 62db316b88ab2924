"""What the pipelines do about AMD's images, and about the hosts that run them."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from ci.services import Jenkins
from gfxmatrix.frontends.ci import scripts
from real_toolchains import needs, write_files, write_program, write_wheel
from repositories import commit, git

MATRIX = """
[matrix]
toolchains = ["rocm6.4"]
archs = ["gfx942"]
dtypes = ["fp32"]
[build]
commands = [["make"]]
[suites.unit]
pytest = []
[[ci.runners]]
image = "rocm/dev-ubuntu-24.04:{version}"
"""


@pytest.fixture
def generated(project, command):
    def generate(*service, settings=""):
        project.write("test_matrix.toml", MATRIX + settings)
        return yaml.safe_load(command("ci", *service)[1])

    return generate


def shell(script, folder, **env):
    argv = [shutil.which("sh"), "-ec", script]
    return subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("is_root", [True, False])
def test_an_image_without_git_gets_it_before_the_checkout(generated, tmp_path, is_root):
    add, checkout, trust, *_ = generated("github")["jobs"]["build"]["steps"]
    assert "checkout" in checkout["uses"]
    assert generated("gitlab", "--child")["build-rocm64-gfx942"]["before_script"] == [add["run"].strip()]
    write_program(tmp_path / "bin/apt-get", 'echo "$@" >> asked' if is_root else "exit 100")

    done = shell(add["run"] + trust["run"], tmp_path, PATH=str(tmp_path / "bin"))

    assert (done.returncode, "this image has no git" in done.stderr) == (0, not is_root)
    if is_root:
        assert (tmp_path / "asked").read_text().splitlines()[1::2] == [
            "install -qq -y git",
            "install -qq -y ccache",
        ]


def test_an_image_without_python3_venv_installs_gfxmatrix(generated, monkeypatch, tmp_path):
    entry = "[console_scripts]\ngfxmatrix = installed:main\n"
    files = {"installed.py": "def main(): print('planned')", "fake-1.dist-info/entry_points.txt": entry}
    monkeypatch.setattr(
        scripts, "own_requirement", lambda top: str(write_wheel(tmp_path, "fake", "1", files))
    )
    (script,) = generated("gitlab")["gfxmatrix-plan"]["script"]
    write_files(tmp_path, {"ubuntu/ensurepip.py": "raise ImportError", "ubuntu/sitecustomize.py": ""})
    (tmp_path / "ubuntu/pip").symlink_to(Path(pytest.importorskip("pip").__file__).parent)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())

    done = shell(
        script, tmp_path, PATH=str(tmp_path / "bin"), PYTHONPATH=str(tmp_path / "ubuntu"), PIP_NO_INDEX="1"
    )

    assert (done.returncode, (tmp_path / "gfxmatrix-jobs.yml").read_text()) == (0, "planned\n"), done.stderr


def test_ccache_is_kept_where_the_job_puts_it(generated, tmp_path):
    steps = generated("github", settings="[ci]\nsetup = []")["jobs"]["build"]["steps"]
    kept = [step["with"]["path"] for step in steps if "actions/cache/" in step.get("uses", "")]
    kept += generated("gitlab", "--child")["build-rocm64-gfx942"]["cache"]["paths"]
    write_program(tmp_path / "bin/gfxmatrix", 'echo "$CCACHE_DIR"; exit 1')
    (script,) = (step["run"] for step in steps if step.get("name") == "Compile")
    used = [
        shell(script, tmp_path, PATH=str(tmp_path / "bin"), GFXMATRIX_IMAGE=image).stdout for image in "x"
    ]
    assert [f"{tmp_path / each}\n" for each in kept] == used * 3
    assert shell(script, tmp_path, PATH=str(tmp_path / "bin")).stdout == "\n"  # A bare host keeps its own.


@pytest.mark.parametrize(
    ("settings", "github", "gitlab"), [("", "recursive", "recursive"), ("submodules = false", False, "none")]
)
def test_submodules(generated, settings, github, gitlab):
    for job in generated("github", settings=f"[ci]\n{settings}")["jobs"].values():
        assert job["steps"][1]["with"]["submodules"] == github
    child = generated("gitlab", "--child", settings=f"[ci]\n{settings}")
    assert child["variables"]["GIT_SUBMODULE_STRATEGY"] == gitlab


def test_a_gpu_container_has_the_hosts_masks_and_leases(generated):
    (job,) = generated("github", "--matrix")["include"]
    words = shlex.split(job["container_options"])
    options = set(zip(words[::2], words[1::2], strict=True))
    assert {("--env", "ROCR_VISIBLE_DEVICES"), ("--env", "HIP_VISIBLE_DEVICES")} < options
    assert ("--volume", "/tmp/gfxmatrix-locks:/tmp/gfxmatrix-locks") in options
    assert generated("github")["jobs"]["test"]["container"]["options"].startswith("--user root ")


@needs("groovy")
def test_jenkins_gives_its_user_the_agents_groups_a_home_and_submodules(project, command, tmp_path):
    library = type(project)(tmp_path / "library")
    library.write("header.h", "")
    commit(library)
    project.write("test_matrix.toml", MATRIX.replace('[build]\ncommands = [["make"]]\n', ""))
    commit(project)
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", library.root.as_uri(), "third_party")
    commit(project)
    agent = tmp_path / "agent"
    write_program(agent / "stat", "echo 992; echo 992; echo 44")
    write_program(agent / "mkdir", 'echo "mkdir $*"')
    write_program(agent / "gfxmatrix", 'echo "home: $HOME, ccache: $CCACHE_DIR"; ls third_party')
    project.env["GIT_ALLOW_PROTOCOL"] = "file"

    service = Jenkins(project, {"gfx942": {"PATH": f"{agent}:{os.environ['PATH']}"}})
    job = service.run(command("ci", "jenkins")[1]).jobs["rocm64-gfx942-fp32"]

    options = json.loads(command("ci", "plan")[1])["include"][0]["container_options"]
    assert f"docker run {options} --group-add 44 --group-add 992 rocm/dev-ubuntu-24.04:6.4\n" in job.log
    assert "mkdir -p -m 1777 /tmp/gfxmatrix-locks" in job.log
    assert f"home: {job.root}@tmp, ccache: {job.root}@tmp/ccache\nheader.h" in job.log
