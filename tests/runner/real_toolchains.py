"""Real compilers for the tests that need one, and small projects for them to build."""

import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.toolchains.discovery import installed_toolchains
from projects import Project


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def hip(name):
    wanted = parse_toolchain(name)
    found = next((each for each in installed_toolchains(None) if each.provides(wanted)), None)
    return found or pytest.skip(f"needs {wanted.title}: gfxmatrix toolchain install {name}")


def any_hip():
    """The oldest, which compiles fastest."""
    found = sorted(
        (each for each in installed_toolchains(None) if each.kind == "rocm"), key=lambda each: each.version
    )
    return found[0] if found else pytest.skip("needs HIP: gfxmatrix toolchain install rocm5.7")


def name_of(installed):
    return installed.kind + ".".join(installed.version.split(".")[:2])


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write_program(path, script):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)


def write_wheel(folder, name, version, files):
    info = f"{name}-{version}.dist-info"
    metadata = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel := folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for member, text in (files | metadata).items():
            archive.writestr(member, text)
    return wheel


def write_matrix(folder, settings="", *, toolchains=("host",), archs=("cpu",), dtypes=("fp32",), files=None):
    head = f"[matrix]\ntoolchains = {list(toolchains)}\narchs = {list(archs)}\ndtypes = {list(dtypes)}\n"
    suite = "" if "[suites." in settings else '[suites.unit]\npytest = ["."]\n'
    write_files(folder, {"test_matrix.toml": f"{head}{suite}{settings}\n", **(files or {})})
    return load_matrix(folder / "test_matrix.toml")


def gfxmatrix(folder, *arguments, env=None):
    argv = [sys.executable, "-m", "gfxmatrix", *map(str, arguments)]
    return subprocess.run(
        argv, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def run_cells(folder, *arguments, env=None):
    """`gfxmatrix run`: the finished process, and each cell's result.json by its name."""
    reports = Path(tempfile.mkdtemp(dir=folder, prefix=".reports"))
    env = Project(folder).env | (env or {})
    done = gfxmatrix(folder, "run", "--jobs=1", "--reports", reports, *arguments, env=env)
    results = {
        file.parent.name: json.loads(file.read_text()) for file in sorted(reports.glob("*/result.json"))
    }
    assert results, done.stdout
    return done, results


def outcomes(result):
    found = {test["id"]: test["outcome"] for test in result["tests"]}
    assert len(found) == len(result["tests"])
    return found


def message_of(result, ending):
    (test,) = (test for test in result["tests"] if test["id"].endswith(ending))
    return test["message"]
