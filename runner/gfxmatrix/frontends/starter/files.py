"""The contents of a new project's files."""

import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from gfxmatrix.contract.vendors import GPU_VENDORS, Vendor
from gfxmatrix.devices.discovery import find_gpus
from gfxmatrix.matrix.load import DEFAULT_FILE
from gfxmatrix.matrix.versions import Version
from gfxmatrix.toolchains.discovery import installed_toolchains
from gfxmatrix.toolchains.environments import TorchBuild, running_torch, torch_of


def example_files() -> dict[str, str]:
    """One arch per wavefront size, and this machine's own GPUs."""
    toolchains, archs = this_machine()
    if not any(name.startswith("rocm") for name in toolchains):
        toolchains[:0] = ["rocm7.0", "rocm7.2"]  # `toolchain install` has the second, for the simulator.
    archs = list(dict.fromkeys(["gfx942", "gfx1100", *archs]))
    return {
        DEFAULT_FILE: filled("example.toml", toolchains=toolchains, archs=archs),
        "kernels/row_sums.hip": _template("row_sums.hip"),
        "tests/test_row_sums.py": _template("test_row_sums.py.in"),
    }


def adoption_files(paths: Sequence[str], python: str | None, folder: Path) -> dict[str, str]:
    """The cells in which the suite runs as it always has. The host cell would hide this machine's GPUs."""
    toolchains, archs = this_machine(torch_of(python, folder.absolute()) if python else running_torch())
    return {
        DEFAULT_FILE: filled(
            "adopted.toml",
            toolchains=toolchains or ["host"],
            archs=archs or ["cpu"],
            paths=paths,
            python=python,
        )
    }


def optional_files() -> dict[str, str]:
    return {"noxfile.py": _template("noxfile.py.in"), ".gitignore": _template("gitignore")}


def this_machine(torch: TorchBuild | None = None) -> tuple[list[str], list[str]]:
    """The toolchains and archs that can run on a GPU here. A torch wheel brings its own runtime."""
    toolchains: list[str] = []
    archs: list[str] = []
    for kind in GPU_VENDORS:
        if not (gpus := find_gpus(kind).gpus):
            continue
        if version := torch.toolkit_version if torch and torch.kind == kind else _installed_version(kind):
            toolchains.append(kind + series_of(version))
            archs += dict.fromkeys(gpu.arch.processor for gpu in gpus)
    return toolchains, archs


def _installed_version(kind: Vendor) -> str | None:
    usable = (each for each in installed_toolchains(None) if each.kind == kind and each.runs_on_device)
    return next((each.version for each in usable if each.version), None)


def series_of(version: str) -> str:
    return ".".join(map(str, Version.parse(version).release[:2]))


def as_toml(value: object) -> str:
    """Of text, or a list of it."""
    return json.dumps(value, ensure_ascii=False)


def filled(name: str, **values: object) -> str:
    # The usual delimiters are the matrix's placeholders too.
    environment = jinja2.Environment(
        "<%", "%>", "<<", ">>", undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["toml"] = as_toml
    return environment.from_string(_template(name)).render(values)


def _template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")
