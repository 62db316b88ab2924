"""A binary and its cases, as pytest sees them."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.plugin.foreign.binaries import BinaryCollector
from gfxmatrix.plugin.foreign.dtypes import dtypes_in_name, dtypes_in_type
from gfxmatrix.plugin.foreign.googletest.binary import Binary
from gfxmatrix.plugin.foreign.googletest.cases import Case
from gfxmatrix.plugin.foreign.items import ForeignItem, cell_of_suite
from gfxmatrix.plugin.foreign.scheduling import upcoming
from gfxmatrix.plugin.foreign.verdict import Verdict
from gfxmatrix.plugin.selection import NARROWED

_TIME_TO_KILL = 10


class GoogleTestItem(ForeignItem):
    def __init__(self, *, binary: Binary, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.binary = binary
        self.case = case
        self._verdict: Verdict | None = None
        if case.disabled and not binary.flags.also_disabled:
            self.add_marker(pytest.mark.skip(reason="disabled in GoogleTest (DISABLED_)"))

    @cached_property
    def dtype_names(self) -> tuple[str, ...]:
        return dtypes_in_type(self.case.type_param) + dtypes_in_name(self.case.name)

    def take_pass(self) -> bool:
        return self.binary.take_pass(self.case)

    def setup(self) -> None:
        with self.binary.stopped_on_error():
            self._verdict = self.binary.begin(self.case, self._later_cases)
        if self._verdict and self._verdict.outcome is Outcome.ERROR:
            self._verdict.deliver()

    def runtest(self) -> None:
        with self.binary.stopped_on_error():
            verdict = self._verdict or self.binary.finish(self.case, self._later_cases)
        verdict.deliver()

    @property
    def teardown_limit(self) -> float | None:
        """The wait for the binary's exit is not the case's own time."""
        return cell_of_suite().exit_timeout + _TIME_TO_KILL if self.binary.is_due_to_exit else None

    def teardown(self) -> None:
        self.binary.after(self.case)

    def reportinfo(self) -> tuple[Path | str, int | None, str]:
        return self.case.file or self.path, self.case.line and self.case.line - 1, self.name

    def _later_cases(self) -> Iterator[Case]:
        """Those that can share this one's process. A binary runs its cases in its own order."""
        last = self.case
        for item in upcoming(self):
            if not isinstance(item, GoogleTestItem) or item.binary is not self.binary:
                return
            if item.case.position <= last.position:
                return
            if not item.get_closest_marker("skip"):
                last = item.case
                yield last


class GoogleTestBinary(BinaryCollector):
    def cases(self) -> Iterator[pytest.Item]:
        binary = Binary(self.invocation, self.nodeid)
        self.config.add_cleanup(binary.close)
        if binary.flags.is_narrowed:
            self.session.stash[NARROWED] = True
        for case in _own_shard(binary):
            yield GoogleTestItem.from_parent(self, name=case.name, binary=binary, case=case)


def _own_shard(binary: Binary) -> list[Case]:
    """GoogleTest deals out the cases that it would run. The first shard tells of the disabled ones."""
    index, total = binary.flags.shard or (0, 1)
    runnable = [case for case in binary.cases if binary.flags.also_disabled or not case.disabled]
    others = {case.position for turn, case in enumerate(runnable) if turn % total != index}
    return runnable[index::total] if index else [case for case in binary.cases if case.position not in others]


collectors = GoogleTestBinary.for_each_program
