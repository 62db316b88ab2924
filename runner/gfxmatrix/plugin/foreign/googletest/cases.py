"""The cases that a binary lists."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from gfxmatrix.plugin.foreign.googletest.flags import Flags
from gfxmatrix.plugin.foreign.program import run_quietly

_DISABLED = re.compile(r"(?:^|[./])DISABLED_")


class Case(NamedTuple):
    position: int
    name: str  # Suite.Case
    type_param: str | None
    file: str | None
    line: int | None

    @property
    def disabled(self) -> bool:
        return "DISABLED_" in self.name and bool(_DISABLED.search(self.name))


def list_cases(flags: Flags) -> str:
    """From the JSON listing, because the printed one cuts long types short and is mixed with other output."""
    with tempfile.TemporaryDirectory(prefix="gfxmatrix-gtest-") as folder:
        listing = Path(folder, "cases.json")
        listed = run_quietly(
            flags.start(Path(folder), flags.filter, "--gtest_list_tests", f"--gtest_output=json:{listing}")
        )
        if listed.code or not listing.exists():
            raise pytest.Collector.CollectError(
                f"{flags.invocation.argv[0]} {listed.ending} and gave no list for --gtest_list_tests. "
                f"Is it a GoogleTest binary?\n{listed.excerpt}"
            )
        text = listing.read_text(encoding="utf-8", errors="replace")
    suites = json.loads(text, object_hook=_without_value)["testsuites"]
    return json.dumps(
        [
            (f"{suite['name']}.{test['name']}", test.get("type_param"), test.get("file"), test.get("line"))
            for suite in suites
            for test in suite["testsuite"]
        ]
    )


def read_cases(listed: str) -> list[Case]:
    return [Case(position, *fields) for position, fields in enumerate(json.loads(listed))]


def _without_value(entry: dict[str, Any]) -> dict[str, Any]:
    entry.pop("value_param", None)  # In ROCm's libraries, a kilobyte for each case.
    return entry
