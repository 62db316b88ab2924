"""A CTest folder and its tests, as pytest sees them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import pytest

from gfxmatrix.contract.description import SuiteDescription
from gfxmatrix.contract.suite_kinds import SuiteKind
from gfxmatrix.plugin.foreign import catch2
from gfxmatrix.plugin.foreign.binaries import BinaryCollector
from gfxmatrix.plugin.foreign.ctest.tests import Test, list_tests
from gfxmatrix.plugin.foreign.dtypes import dtypes_in_template_case
from gfxmatrix.plugin.foreign.googletest.binary import Binary
from gfxmatrix.plugin.foreign.googletest.cases import Case
from gfxmatrix.plugin.foreign.googletest.nodes import GoogleTestBinary, GoogleTestItem
from gfxmatrix.plugin.foreign.invocation import Invocation
from gfxmatrix.plugin.foreign.items import ForeignItem, cell_of_suite
from gfxmatrix.plugin.foreign.program import Excerpt, Program
from gfxmatrix.plugin.outcomes import Crashed, TimedOut

_OF_ONE_CASE = ("--gtest_filter=", "--gtest_output=")
_ONE_CASE = re.compile(r"--gtest_filter=([^*?:-]+)")
_Node = pytest.Item | pytest.Collector


def collectors(session: pytest.Session, suite: SuiteDescription) -> list[pytest.Collector]:
    ctest = Invocation(("ctest", *suite.args), cell_of_suite().root / suite.target[0])
    return [CTestFolder.from_parent(session, name="ctest", nodeid="ctest", ctest=ctest)]


class CTestFolder(pytest.Collector):
    def __init__(self, *, ctest: Invocation, **node: Any) -> None:
        super().__init__(**node)
        self.ctest = ctest
        self._googletests: dict[str, tuple[Binary, dict[str, Case]] | None] = {}
        self._catch2s: dict[str, tuple[catch2.Binary, dict[str, catch2.Case]] | None] = {}

    def collect(self) -> Iterator[_Node]:
        tests = list_tests(self.ctest)
        serving = [test for test in tests if test.fixtures_served]
        for test in tests:
            # Each run of ctest stands alone, so a set-up comes with its clean-up, and the reverse.
            beside = [each.name for each in serving if each.fixtures_served & test.fixtures_served]
            node = self._opened(test) or CTestItem.from_parent(
                self, name=test.name, ctest=self.ctest, beside=beside
            )
            node.extra_keyword_matches.update(test.properties.get("LABELS", ()))
            for marker in test.markers(run_by_ctest=isinstance(node, CTestItem)):
                node.add_marker(marker)
            yield node

    def _opened(self, test: Test) -> _Node | None:
        if not ((framework := test.framework) and (invocation := test.invocation(self.ctest))):
            return None
        is_googletest = framework is SuiteKind.GTEST
        one_case = self._googletest_case if is_googletest else self._catch2_case
        whole = _GoogleTestInCTest if is_googletest else _Catch2InCTest
        return one_case(test.name, invocation) or whole.from_parent(
            self, name=test.name, invocation=invocation, ctest=self.ctest
        )

    def _googletest_case(self, name: str, invocation: Invocation) -> _Node | None:
        """gtest_discover_tests makes a test of each case. Those that are started alike share batches."""
        filters = [found[1] for word in invocation.argv if (found := _ONE_CASE.fullmatch(word))]
        if len(filters) != 1:
            return None
        argv = tuple(word for word in invocation.argv if not word.startswith(_OF_ONE_CASE))
        common = replace(invocation, argv=argv).extended(GTEST_FILTER=None)
        if (key := repr(common)) not in self._googletests:
            self._googletests[key] = None
            with suppress(self.CollectError):
                binary = Binary(common, f"{self.nodeid}::{os.path.relpath(argv[0], self.ctest.cwd)}")
                self.config.add_cleanup(binary.close)
                self._googletests[key] = binary, {case.name: case for case in binary.cases}
        if not (known := self._googletests[key]) or known[0].flags.shard or filters[0] not in known[1]:
            return None
        return GoogleTestItem.from_parent(self, name=name, binary=known[0], case=known[1][filters[0]])

    def _catch2_case(self, name: str, invocation: Invocation) -> _Node | None:
        """catch_discover_tests makes a test of each case, whose escaped name is the first argument."""
        program, *words = invocation.argv
        if not words or words[0].startswith(("-", "[", "~")):
            return None
        common = replace(invocation, argv=(program, *words[1:]))
        if (key := repr(common)) not in self._catch2s:
            self._catch2s[key] = None
            with suppress(self.CollectError):
                binary = catch2.Binary(common)
                self._catch2s[key] = binary, {case.name: case for case in binary.cases}
        case = re.sub(r"\\(.)", r"\1", words[0])
        if not (known := self._catch2s[key]) or case not in known[1]:
            return None
        return catch2.Catch2Item.from_parent(self, name=name, binary=known[0], case=known[1][case])


class _BinaryInCTest(BinaryCollector):
    def __init__(self, *, ctest: Invocation, **node: Any) -> None:
        super().__init__(**node)
        self.ctest = ctest

    def collect(self) -> Iterator[pytest.Item]:
        """A program may link a framework and yet have no cases to list. It is still a test."""
        cases = []
        with suppress(self.CollectError):
            cases = list(self.cases())
        yield from cases or [
            CTestItem.from_parent(self, name=self.name, nodeid=self.nodeid, ctest=self.ctest)
        ]


class _GoogleTestInCTest(_BinaryInCTest, GoogleTestBinary):
    pass


class _Catch2InCTest(_BinaryInCTest, catch2.Catch2Binary):
    pass


class CTestItem(ForeignItem):
    def __init__(self, *, ctest: Invocation, beside: Sequence[str] = (), **node: Any) -> None:
        super().__init__(**node)
        self.ctest = ctest
        self._chosen = dict.fromkeys([self.name, *beside])

    @cached_property
    def dtype_names(self) -> tuple[str, ...]:
        return dtypes_in_template_case(self.name)

    def runtest(self) -> None:
        names = "|".join(re.sub(r"[][\\^$.|?*+()]", r"\\\g<0>", name) for name in self._chosen)
        result = re.compile(rf".*Test +#\d+: {re.escape(self.name)} \.* *(?:\*\*\*)?(.+?) *[\d.]+ sec")
        status, said = None, Excerpt()
        with Program(self.ctest.extended("--verbose", "--tests-regex", f"^({names})$")) as program:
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
