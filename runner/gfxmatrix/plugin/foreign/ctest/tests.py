"""The tests that ctest lists, and which of them can be opened up."""

import functools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from gfxmatrix.contract.suite_kinds import SuiteKind
from gfxmatrix.plugin.foreign.binaries import has_text
from gfxmatrix.plugin.foreign.ctest.resources import allocation
from gfxmatrix.plugin.foreign.invocation import Invocation
from gfxmatrix.plugin.foreign.program import run_quietly

# With one of these, the outcome is not the framework's to decide, or there is more to do than to run it.
_LEFT_TO_CTEST = re.compile(
    r"WILL_FAIL|(PASS|FAIL|SKIP)_REGULAR_EXPRESSION|SKIP_RETURN_CODE|FIXTURES_\w+|REQUIRED_FILES"
    r"|ENVIRONMENT_MODIFICATION|TIMEOUT_AFTER_MATCH|DISABLED"
)
# These only teach ctest the framework's own way to skip.
_OWN_SKIPS: dict[SuiteKind, list[tuple[str, object]]] = {
    SuiteKind.GTEST: [("SKIP_REGULAR_EXPRESSION", [r"\[  SKIPPED \]"])],
    SuiteKind.CATCH2: [("SKIP_RETURN_CODE", 4), ("SKIP_REGULAR_EXPRESSION", ["HIP_SKIP_THIS_TEST"])],
}
# A symbol, or a text that a stripped static binary still has.
_SIGNS = {
    SuiteKind.GTEST: (b"_ZN7testing", b"GTEST_TOTAL_SHARDS"),
    SuiteKind.CATCH2: (b"_ZN5Catch", b"--filenames-as-tags"),
}
_CTEST_GRACE = 10


@dataclass(frozen=True)
class Test:
    name: str
    command: tuple[str, ...]
    properties: dict[str, Any]

    @property
    def framework(self) -> SuiteKind | None:
        """If that alone decides the outcome."""
        special = [each for each in self.properties.items() if each[1] and _LEFT_TO_CTEST.fullmatch(each[0])]
        kind = _framework_of(self.command[0]) if self.command else None
        return kind if kind and all(each in _OWN_SKIPS[kind] for each in special) else None

    @property
    def fixtures_served(self) -> set[str]:
        return {*self.properties.get("FIXTURES_SETUP", ()), *self.properties.get("FIXTURES_CLEANUP", ())}

    def invocation(self, ctest: Invocation) -> Invocation | None:
        """None if its resources cannot be had."""
        if (resources := allocation(ctest, self.properties.get("RESOURCE_GROUPS", ()))) is None:
            return None
        pairs = (entry.partition("=") for entry in self.properties.get("ENVIRONMENT", ()))
        cwd = Path(self.properties.get("WORKING_DIRECTORY", ctest.cwd))
        return Invocation(self.command, cwd, {name: value for name, _, value in pairs} | resources)

    def markers(self, *, run_by_ctest: bool) -> Iterator[pytest.MarkDecorator]:
        # ctest keeps the time itself, and the time of a test's fixtures is not the test's.
        with_others = self.fixtures_served or "FIXTURES_REQUIRED" in self.properties
        if (seconds := self.properties.get("TIMEOUT")) and not with_others:
            yield pytest.mark.timeout(seconds + _CTEST_GRACE * run_by_ctest)
        if self.properties.get("DISABLED"):
            yield pytest.mark.skip(reason="disabled in CTest (DISABLED)")


def list_tests(ctest: Invocation) -> list[Test]:
    if not (ctest.cwd / "CTestTestfile.cmake").is_file():
        raise pytest.Collector.CollectError(
            f"{ctest.cwd} has no CTestTestfile.cmake. Does the project call enable_testing()?"
        )
    listed = run_quietly(ctest.extended("--show-only=json-v1"))
    if listed.code or not (start := re.search(r"^\{", listed.output, re.MULTILINE)):
        raise pytest.Collector.CollectError(
            f"ctest {listed.ending} and gave no list of tests:\n{listed.excerpt}"
        )
    tests = [
        Test(
            test["name"],
            tuple(test.get("command", ())),
            {each["name"]: each["value"] for each in test.get("properties", ())},
        )
        for test in json.JSONDecoder().raw_decode(listed.output, start.start())[0]["tests"]
    ]
    return _in_order(tests)


def _in_order(tests: Sequence[Test]) -> list[Test]:
    """As listed, but each after those that it DEPENDS on."""
    left = dict(enumerate(tests))
    positions = {test.name: position for position, test in left.items()}

    def with_needs(position: int | None) -> Iterator[Test]:
        if position is not None and (test := left.pop(position, None)):
            for name in test.properties.get("DEPENDS", ()):
                yield from with_needs(positions.get(name))
            yield test

    return [test for position in range(len(tests)) for test in with_needs(position)]


@functools.cache
def _framework_of(program: str) -> SuiteKind | None:
    return next((kind for kind, signs in _SIGNS.items() if has_text(program, *signs)), None)
