"""Collection in a cell: apply the decisions, and under a supervisor let it choose what runs."""

import gc
from collections import Counter
from collections.abc import Generator, Sequence

import pytest

from gfxmatrix.contract import events
from gfxmatrix.contract.decisions import RUN, Action
from gfxmatrix.contract.description import Selection
from gfxmatrix.contract.outcomes import Outcome, Phase
from gfxmatrix.plugin.arguments import Narrowing
from gfxmatrix.plugin.cell import RunningCell, current_cell, description
from gfxmatrix.plugin.link import Link, now
from gfxmatrix.plugin.outcomes import describe_failure, skip_reason
from gfxmatrix.plugin.seeds import seed_test
from gfxmatrix.plugin.selection import DECISION, NARROWED, Selector
from gfxmatrix.plugin.sharing.handover import Handover
from gfxmatrix.plugin.subtests import ExpectedFailures
from gfxmatrix.processes.output import safe_text

TEST_ID = pytest.StashKey[str]()
_ITEMS_WORTH_FREEZING = 5000


class CellCollection:
    """Without a supervisor, as in `gfxmatrix shell`, decisions become pytest's own marks."""

    def __init__(self, cell: RunningCell, selection: Selection, paths: Sequence[str] = ()) -> None:
        self.cell = cell
        self.selector = Selector(cell, selection, paths)
        self._suite_paths = selection.suite_paths

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        self.note_all(items)
        yield  # after every other plugin has added its marks and deselected its tests
        for item in items:
            decision = item.stash[DECISION] = self.selector.decide(item, self._suite_of(item))
            if decision.action is Action.XFAIL:
                item.add_marker(pytest.mark.xfail(reason=decision.reason, strict=True))
        if any(item.stash[DECISION].action is Action.XFAIL for item in items):
            config.pluginmanager.register(ExpectedFailures())
        kept = self.choose(items)
        if dropped := list(set(items).difference(kept)):
            config.hook.pytest_deselected(items=dropped)
        items[:] = kept

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        seed_test(self.cell, item)
        yield

    def note_all(self, items: Sequence[pytest.Item]) -> None:
        """Before any is deselected."""

    def choose(self, items: Sequence[pytest.Item]) -> list[pytest.Item]:
        for item in items:
            decision = item.stash[DECISION]
            if decision.action is Action.ERROR:
                raise pytest.UsageError(f"{item.nodeid}: {decision.reason}")
            if decision.action is Action.SKIP:
                item.add_marker(pytest.mark.skip(reason=decision.reason))
        return [item for item in items if item.stash[DECISION].action.has_result]

    def _suite_of(self, item: pytest.Item) -> str | None:
        if "suite" in self.cell.facts:
            return None
        suites = self._suite_paths
        owners = (
            name for name in suites if any(item.path.is_relative_to(self.cell.root / p) for p in suites[name])
        )
        return next(owners, None)


class SupervisedCollection(CellCollection):
    def __init__(
        self,
        cell: RunningCell,
        selection: Selection,
        narrowing: Narrowing,
        link: Link,
        handover: Handover | None,
    ) -> None:
        super().__init__(cell, selection, narrowing.paths)
        self._link = link
        self._handover = handover
        self._paths = narrowing.paths
        self._unreadable: list[str] = []
        self._ended_files: list[pytest.CollectReport] = []
        self._ignored = set(link.orders.ignore)
        self._ignores_files = narrowing.ignores_files
        self._is_empty = not narrowing.ignores_files

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_make_collect_report")
    def pytest_announce_collector(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        self._link.send_to_each_round(events.Collecting(now(), _collector_id(collector)))
        report = yield
        self._link.end_fork(ImportError(report.longreprtext) if report.failed else None)
        self._link.cap_captured_output()
        self._link.send_to_each_round(events.Collecting(now(), ""))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """A file that hung or crashed an earlier process has its outcome already."""
        unwanted = isinstance(collector, pytest.Module) and self.selector.leaves_out(collector.path)
        if unwanted or _collector_id(collector) in self._ignored:
            self._is_empty = False
            if not unwanted:
                self._unreadable.append(collector.nodeid)
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._is_empty = False
            self._unreadable.append(report.nodeid)
            self._ended_files.append(report)

    def _settle_in_cell(self, tests: int) -> None:
        """Up to here nothing has depended on the cell, so that this process could become another's."""
        if self._handover:
            self._handover.offer_collected(tests)
            cell, described = current_cell(), description()
            assert cell and described
            self.cell, self.selector = cell, Selector(cell, described.selection, self._paths)
        for collector_id in self._unreadable:
            self.selector.note_unreadable(collector_id)
        for report in self._ended_files:
            self._end_file(report)

    def _end_file(self, report: pytest.CollectReport) -> None:
        decision = self.selector.decide_file(report.nodeid)
        if report.skipped or decision.action is Action.SKIP:
            message = decision.reason or skip_reason(report)
            summary = events.Summary(Outcome.SKIPPED, Phase.COLLECT, message, rule=decision.rule)
        else:
            summary = describe_failure(report, Outcome.ERROR, self.cell.root)
        self._link.send(events.FileEnded(safe_text(report.nodeid or "."), summary))

    def note_all(self, items: Sequence[pytest.Item]) -> None:
        self._settle_in_cell(len(items))
        self._is_empty &= not items
        self.selector.note_tests(items)
        is_narrowed = self._ignores_files or (items and items[0].session.stash.get(NARROWED, False))
        if not is_narrowed and (by_rule := self.selector.unmatched_entries(items)):
            self._link.send(events.EntriesUnmatched(by_rule))

    def choose(self, items: Sequence[pytest.Item]) -> list[pytest.Item]:
        seen: Counter[str] = Counter()
        by_id = {}
        for item in items:
            name = safe_text(item.nodeid)
            seen[name] += 1
            item.stash[TEST_ID] = name if seen[name] == 1 else f"{name} #{seen[name]}"
            by_id[item.stash[TEST_ID]] = item
        decisions = {
            test_id: decision._replace(reason=safe_text(decision.reason))
            for test_id, item in by_id.items()
            if (decision := item.stash[DECISION]) != RUN
        }
        asked = {safe_text(path): found for path, found in self.selector.found.items()}
        collected = events.Collected(now(), list(by_id), decisions, self._is_empty and not items, asked)
        share = self._link.ask(collected, events.Share)
        self._link.always_ask = share.always_ask
        if len(items) > _ITEMS_WORTH_FREEZING:
            gc.freeze()  # they live to the end, and every full collection would walk them
        return [by_id[test_id] for test_id in share.run if test_id in by_id]


def _collector_id(collector: pytest.Collector) -> str:
    if isinstance(collector, pytest.Session):
        return ""
    return safe_text(collector.nodeid or collector.name)
