"""The contents of a new project's files."""

import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from gfxmatrix.devices.discovery import find_gpus
from gfxmatrix.matrix.load import DEFAULT_FILE
from gfxmatrix.matrix.toolchains import Kind
from gfxmatrix.matrix.versions import Version
from gfxmatrix.toolchains.discovery import installed_toolchains

_GPU_KINDS: tuple[Kind, ...] = ("rocm", "cuda")


def example_files() -> dict[str, str]:
    """One arch per wavefront size, and this machine's own GPUs."""
    toolchains, archs = _this_machine()
    if not any(name.startswith("rocm") for name in toolchains):
        toolchains.insert(0, "rocm7.0")
    archs = list(dict.fromkeys(["gfx942", "gfx1100", *archs]))
    return {
        DEFAULT_FILE: _filled("example.toml", toolchains=toolchains, archs=archs),
        "kernels/row_sums.hip": _template("row_sums.hip"),
        "tests/test_row_sums.py": _template("test_row_sums.py.in"),
    }


def adoption_files(paths: Sequence[str]) -> dict[str, str]:
    """The plain cell, in which the suite runs as it always has, and this machine's own GPUs."""
    toolchains, archs = _this_machine()
    return {
        DEFAULT_FILE: _filled(
            "adopted.toml", toolchains=["host", *toolchains], archs=["cpu", *archs], paths=paths
        )
    }


def optional_files() -> dict[str, str]:
    return {"noxfile.py": _template("noxfile.py.in"), ".gitignore": _template("gitignore")}


def _this_machine() -> tuple[list[str], list[str]]:
    """The toolchains and archs that can run on a GPU here."""
    toolchains: list[str] = []
    archs: list[str] = []
    for kind in _GPU_KINDS:
        gpus = find_gpus(kind).gpus
        for installed in installed_toolchains(None) if gpus else ():
            if installed.kind == kind and installed.runs_on_device and installed.version:
                toolchains.append(kind + ".".join(map(str, Version.parse(installed.version).release[:2])))
                archs += dict.fromkeys(gpu.arch.processor for gpu in gpus)
                break
    return toolchains, archs


def _filled(name: str, **lists: Sequence[str]) -> str:
    return Template(_template(name)).substitute(
        {key: json.dumps(values, ensure_ascii=False) for key, values in lists.items()}
    )


def _template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")
