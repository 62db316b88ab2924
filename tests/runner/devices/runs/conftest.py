"""Whole runs of the real command, on GPUs that exist only for discovery and health checks."""

import json

import pytest

from fake_gpus import fake_amd_gpus, fake_nvidia_gpus, fake_runtimes, fake_toolchains

# The inner tests order themselves by files, so that none depends on the machine's speed.
HELPERS = """
import ctypes, os, pathlib, time

def gpu():
    return os.environ.get("ROCR_VISIBLE_DEVICES") or os.environ["CUDA_VISIBLE_DEVICES"]

def say(name):
    pathlib.Path(name).touch()

def hear(name):
    while not os.path.exists(name):
        time.sleep(0.01)

def meet(place, count):
    os.makedirs(place, exist_ok=True)
    say(f"{place}/{os.getpid()}")
    while len(os.listdir(place)) < count:
        time.sleep(0.01)

def note(*words):
    with open("notes", "a") as file:
        file.write(" ".join(map(str, words)) + "\\n")

def cuda():
    return ctypes.CDLL("libcuda.so.1")
"""


class GpuHost:
    def __init__(self, project, folder, runtimes):
        self._project = project
        self._folder = folder
        masks = [name for name in project.env if name.endswith("_VISIBLE_DEVICES") or name.startswith("HSA_")]
        for name in masks:
            del project.env[name]
        project.env |= runtimes | fake_toolchains(folder)
        project.write("tests/helpers.py", HELPERS)

    def has(self, *archs, memory=64 << 30):
        amd = [arch for arch in archs if arch.startswith("gfx")]
        nvidia = [arch for arch in archs if arch not in amd]
        self._project.env |= fake_amd_gpus(self._folder, amd, memory=memory)
        self._project.env |= fake_nvidia_gpus(self._folder, nvidia, memory=memory)

    def matrix(self, *archs, dtypes=("fp32",), run=""):
        self._project.write(
            "test_matrix.toml",
            f"""
            [matrix]
            toolchains = ["rocm6.4", "cuda13.0", "host"]
            archs = {json.dumps(archs)}
            dtypes = {json.dumps(dtypes)}
            [suites.unit]
            pytest = ["tests"]
            [run]
            timeout = 100
            preload = ["json"]
            {"" if "workers" in run else 'workers = "auto"'}
            {run}
            """,
        )

    def tests(self, text):
        path = self._project.write("tests/test_it.py", text)
        path.write_text("import os, time, pytest\nfrom helpers import *\n" + path.read_text())

    def notes(self):
        return [line.split() for line in (self._project.root / "notes").read_text().splitlines()]


@pytest.fixture
def host(project, tmp_path, tmp_path_factory):
    yield GpuHost(project, tmp_path, fake_runtimes(tmp_path_factory))
    assert project.survivors(patience=10) == []
