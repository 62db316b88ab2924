"""Whose code a frame runs: the project's, an installed library's, or that of pytest and Python."""

import os
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from types import FrameType

_MACHINERY = (
    *("_pytest", "pluggy", "xdist", "pytest_timeout"),
    *("importlib", "_frozen_importlib", "_frozen_importlib_external"),
)


def caller_of(frame: FrameType | None) -> FrameType | None:
    """On whose behalf the standard library or this plugin acts. None if on pytest's, or on an import's."""
    while frame:
        module = module_of(frame)
        if is_within(module, _MACHINERY):
            return None
        is_standard = module.partition(".")[0] in sys.stdlib_module_names and module != "unittest.mock"
        if not (is_standard or is_within(module, ("gfxmatrix.plugin", "gfxmatrix.processes"))):
            return frame
        frame = frame.f_back
    return None


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def is_within(module: str, packages: Collection[str]) -> bool:
    return f"{module}.".startswith(tuple(f"{package}." for package in packages))


def is_installed(path: str) -> bool:
    if "/site-packages/" in path or "/dist-packages/" in path:
        return True
    return any(path.startswith(f"{each}/") and _is_pips_target(each) for each in map(str, sys.path) if each)


@cache
def _is_pips_target(folder: str) -> bool:
    with suppress(OSError):
        return folder != os.getcwd() and any(name.endswith(".dist-info") for name in os.listdir(folder))  # noqa: PTH109, PTH208
    return False


def is_own(frame: FrameType) -> bool:
    return _is_own(module_of(frame), frame.f_code.co_filename)


def is_own_module(variables: Mapping[str, object]) -> bool:
    file = variables.get("__file__")
    return isinstance(file, str) and _is_own(str(variables.get("__name__")), file)


def _is_own(module: str, file: str) -> bool:
    package = module.partition(".")[0]
    return not (
        is_installed(file) or package in sys.stdlib_module_names or package in ("gfxmatrix", *_MACHINERY)
    )


def place_of(frame: FrameType) -> str:
    return f"{shown(frame.f_code.co_filename)}:{frame.f_lineno}"


def shown(path: str) -> str:
    return path.removeprefix(f"{os.getcwd()}/")  # noqa: PTH109
