"""CTest's resource allocation, for a test that runs while no other does."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gfxmatrix.plugin.foreign.invocation import Invocation

_OPTION = "--resource-spec-file"
_IN_PROJECT = re.compile(r'^set\(CTEST_RESOURCE_SPEC_FILE "(.+)"\)', re.MULTILINE)


def allocation(ctest: Invocation, groups: Sequence[Mapping[str, Any]]) -> dict[str, str] | None:
    """The variables that tell a test of its RESOURCE_GROUPS. None if only ctest can say what is wrong."""
    if not (groups and (file := _spec_file(ctest))):
        return {}
    try:
        (machine,) = json.loads(file.read_bytes())["local"]
        free = {kind: {each["id"]: each.get("slots", 1) for each in machine[kind]} for kind in machine}
    except (OSError, ValueError, LookupError, TypeError):
        return None
    variables = {"CTEST_RESOURCE_GROUP_COUNT": str(len(groups))}
    for number, group in enumerate(groups):
        given: dict[str, list[str]] = {}
        for need in group["requirements"]:
            kind, slots = need[".type"], need["slots"]
            roomiest, room = max(free.get(kind, {}).items(), key=lambda each: each[1], default=("", -1))
            if room < slots:
                return None
            free[kind][roomiest] -= slots
            given.setdefault(kind, []).append(f"id:{roomiest},slots:{slots}")
        name = f"CTEST_RESOURCE_GROUP_{number}"
        variables[name] = ",".join(sorted(given))
        variables |= {f"{name}_{kind.upper()}": ";".join(each) for kind, each in given.items()}
    return variables


def _spec_file(ctest: Invocation) -> Path | None:
    words = [
        part for word in ctest.argv for part in (word.split("=", 1) if word.startswith(_OPTION) else [word])
    ]
    if _OPTION in words[:-1]:
        return ctest.cwd / words[words.index(_OPTION) + 1]
    found = _IN_PROJECT.search((ctest.cwd / "CTestTestfile.cmake").read_text(errors="replace"))
    return ctest.cwd / found[1] if found else None
