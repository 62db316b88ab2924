"""The tests of a CTest folder.

GoogleTest binaries among them are opened up into cases, which run in batches. Every other test is run
by ctest itself, so that all its properties and fixtures mean just what they do there.
"""

import functools
import json
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pytest

from gfxmatrix.contract.description import SuiteDescription
from gfxmatrix.plugin.foreign.googletest import Binary, Case, GoogleTestBinary, GoogleTestItem, list_cases
from gfxmatrix.plugin.foreign.items import ForeignItem, cell_of_suite
from gfxmatrix.plugin.foreign.program import Excerpt, Invocation, Program
from gfxmatrix.plugin.outcomes import Crashed, TimedOut

# With one of these, the outcome is not GoogleTest's to decide, or there is more to do than to run it.
_LEFT_TO_CTEST = re.compile(
    r"WILL_FAIL|(PASS|FAIL)_REGULAR_EXPRESSION|SKIP_RETURN_CODE|FIXTURES_\w+|REQUIRED_FILES|RESOURCE_GROUPS"
    r"|ENVIRONMENT_MODIFICATION|TIMEOUT_AFTER_MATCH|DISABLED"
)
_GTEST_SKIP = [r"\[  SKIPPED \]"]  # gtest_discover_tests sets this on every case.
_CTEST_GRACE = 10
_OF_ONE_CASE = ("--gtest_filter=", "--gtest_output=")
_ONE_CASE = re.compile(r"--gtest_filter=([^*?:-]+)")


def collectors(session: pytest.Session, suite: SuiteDescription) -> list[pytest.Collector]:
    folder = cell_of_suite().root / suite.target[0]
    return [
        CTestFolder.from_parent(session, name="ctest", nodeid="ctest", folder=folder, arguments=suite.args)
    ]


@dataclass(frozen=True)
class _Test:
    name: str
    command: tuple[str, ...]
    properties: dict[str, Any]

    @property
    def is_plain_googletest(self) -> bool:
        special = any(value and _LEFT_TO_CTEST.fullmatch(name) for name, value in self.properties.items())
        special |= self.properties.get("SKIP_REGULAR_EXPRESSION", _GTEST_SKIP) != _GTEST_SKIP
        return not special and bool(self.command) and _uses_googletest(self.command[0])

    @property
    def fixtures_served(self) -> set[str]:
        return {*self.properties.get("FIXTURES_SETUP", ()), *self.properties.get("FIXTURES_CLEANUP", ())}

    def invocation(self, folder: Path) -> Invocation:
        pairs = (entry.partition("=") for entry in self.properties.get("ENVIRONMENT", ()))
        cwd = Path(self.properties.get("WORKING_DIRECTORY", folder))
        return Invocation(self.command, cwd, {name: value for name, _, value in pairs})

    def markers(self, *, run_by_ctest: bool) -> Iterator[pytest.MarkDecorator]:
        # ctest keeps the time itself, and the time of a test's fixtures is not the test's.
        with_others = self.fixtures_served or "FIXTURES_REQUIRED" in self.properties
        if (seconds := self.properties.get("TIMEOUT")) and not with_others:
            yield pytest.mark.timeout(seconds + _CTEST_GRACE * run_by_ctest)
        if self.properties.get("DISABLED"):
            yield pytest.mark.skip(reason="disabled in CTest (DISABLED)")


def _in_order(tests: Sequence[_Test]) -> list[_Test]:
    """As listed, but each after those that it DEPENDS on."""
    left = dict(enumerate(tests))
    positions = {test.name: position for position, test in left.items()}

    def with_needs(position: int | None) -> Iterator[_Test]:
        if position is not None and (test := left.pop(position, None)):
            for name in test.properties.get("DEPENDS", ()):
                yield from with_needs(positions.get(name))
            yield test

    return [test for position in range(len(tests)) for test in with_needs(position)]


@functools.cache
def _uses_googletest(program: str) -> bool:
    if not Path(program).is_file() or not Path(program).stat().st_size:
        return False
    with Path(program).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        # The symbol, or in a stripped static binary the variable that GoogleTest reads.
        return data[:4] == b"\x7fELF" and any(
            data.find(sign) >= 0 for sign in (b"_ZN7testing", b"GTEST_TOTAL_SHARDS")
        )


class CTestFolder(pytest.Collector):
    def __init__(self, *, folder: Path, arguments: Sequence[str], **node: Any) -> None:
        super().__init__(**node)
        self.ctest = Invocation(("ctest", *arguments), folder)

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        binaries: dict[str, tuple[Binary, dict[str, Case]]] = {}
        tests = _in_order(self._listed())
        serving = [test for test in tests if test.fixtures_served]
        for test in tests:
            node: pytest.Item | pytest.Collector
            if test.is_plain_googletest:
                node = self._one_case(test, binaries) or _BinaryInCTest.from_parent(
                    self, name=test.name, invocation=test.invocation(self.ctest.cwd), ctest=self.ctest
                )
            else:
                # Each run of ctest stands alone, so a set-up comes with its clean-up, and the reverse.
                beside = [each.name for each in serving if each.fixtures_served & test.fixtures_served]
                node = CTestItem.from_parent(self, name=test.name, ctest=self.ctest, beside=beside)
            node.extra_keyword_matches.update(test.properties.get("LABELS", ()))
            for marker in test.markers(run_by_ctest=isinstance(node, CTestItem)):
                node.add_marker(marker)
            yield node

    def _listed(self) -> list[_Test]:
        if not (self.ctest.cwd / "CTestTestfile.cmake").is_file():
            raise self.CollectError(
                f"{self.ctest.cwd} has no CTestTestfile.cmake. Does the project call enable_testing()?"
            )
        with Program(self.ctest, ["--show-only=json-v1"]) as program:
            output = "\n".join(iter(program.read_line, None))
        if program.process.returncode or not (start := re.search(r"^\{", output, re.MULTILINE)):
            raise self.CollectError(f"ctest {program.ending} and gave no list of tests:\n{output[-2000:]}")
        listed = json.JSONDecoder().raw_decode(output, start.start())[0]["tests"]
        return [
            _Test(
                test["name"],
                tuple(test.get("command", ())),
                {each["name"]: each["value"] for each in test.get("properties", ())},
            )
            for test in listed
        ]

    def _one_case(
        self, test: _Test, binaries: dict[str, tuple[Binary, dict[str, Case]]]
    ) -> GoogleTestItem | None:
        """gtest_discover_tests makes a test of each case. Those that are started alike share batches."""
        filters = [found for word in test.command if (found := _ONE_CASE.fullmatch(word))]
        if len(filters) != 1:
            return None
        argv = tuple(word for word in test.command if not word.startswith(_OF_ONE_CASE))
        invocation = replace(test.invocation(self.ctest.cwd), argv=argv)
        if (key := repr(invocation)) not in binaries:
            binary = Binary(invocation, f"{self.nodeid}::{os.path.relpath(argv[0], self.ctest.cwd)}")
            self.config.add_cleanup(binary.stop)
            binaries[key] = binary, {}
            with suppress(self.CollectError):
                binaries[key][1].update((case.name, case) for case in list_cases(invocation))
        binary, cases = binaries[key]
        if filters[0][1] not in cases:
            return None
        return GoogleTestItem.from_parent(self, name=test.name, binary=binary, case=cases[filters[0][1]])


class _BinaryInCTest(GoogleTestBinary):
    def __init__(self, *, ctest: Invocation, **node: Any) -> None:
        super().__init__(**node)
        self.ctest = ctest

    def collect(self) -> Iterator[pytest.Item]:
        """A program may link GoogleTest and yet have no cases to list. It is still a test."""
        cases = []
        with suppress(self.CollectError):
            cases = list(super().collect())
        yield from cases or [
            CTestItem.from_parent(self, name=self.name, nodeid=self.nodeid, ctest=self.ctest)
        ]


class CTestItem(ForeignItem):
    def __init__(self, *, ctest: Invocation, beside: Sequence[str] = (), **node: Any) -> None:
        super().__init__(**node)
        self.ctest = ctest
        self._chosen = dict.fromkeys([self.name, *beside])

    def runtest(self) -> None:
        names = "|".join(re.sub(r"[][\\^$.|?*+()]", r"\\\g<0>", name) for name in self._chosen)
        result = re.compile(rf".*Test +#\d+: {re.escape(self.name)} \.* *(?:\*\*\*)?(.+?) *[\d.]+ sec")
        status, said = None, Excerpt()
        with Program(self.ctest, ["--verbose", "--tests-regex", f"^({names})$"]) as program:
            for line in program.echoed_lines():
                if re.match(r"\d+: (?!Test command: |Working Directory: |Test timeout computed)", line):
                    said.add(line.partition(": ")[2])
                elif found := result.match(line):
                    status = found[1]
                elif not status and line.startswith(("Unable to find", "Failed test dependencies")):
                    said.add(line)
        message = f"CTest says: {status or f'nothing of this test; it {program.ending}'}\n{said}"
        if status == "Skipped":
            pytest.skip(f"skipped by CTest's skip properties: {''.join(str(said).splitlines()[-1:])}")
        if status == "Timeout":
            raise TimedOut(message)
        if status and "Exception" in status:
            raise Crashed(message)
        if status != "Passed":
            pytest.fail(message, pytrace=False)
