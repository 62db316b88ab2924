"""Describe a Python and its machine. Standard library only: any interpreter can run this file."""

import json
import os
import platform
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

MARK = "gfxmatrix-machine "


def describe_machine() -> "dict[str, Any]":
    system = platform.system()
    with suppress(OSError, AttributeError, KeyError):
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return {
        "host": platform.node(),
        "os": system,
        "kernel": platform.release(),
        "machine": platform.machine(),
        "cpus": len(os.sched_getaffinity(0)),
        "memory": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        "python": platform.python_version(),
        "packages": _packages(),
    }


def _packages() -> "dict[str, str]":
    """The folders' names hold both facts; importlib.metadata would parse every package's description."""
    versions: dict[str, str] = {}
    for folder in filter(None, sys.path):
        for record in Path(folder).glob("*-*.*-info"):
            name, version = record.stem.split("-")[:2]
            versions.setdefault(re.sub(r"[_.]+", "-", name).lower(), version)
    return dict(sorted(versions.items()))


if __name__ == "__main__":
    print(f"\n{MARK}{json.dumps(describe_machine())}")
