"""Another kind of suite in place of Python files. Ids hold no build folder, so every cell has the same."""

from collections.abc import Callable, Generator, Iterable
from importlib import import_module

import pytest

from gfxmatrix.contract.description import SuiteDescription
from gfxmatrix.plugin import link
from gfxmatrix.plugin.foreign.items import ForeignItem
from gfxmatrix.plugin.foreign.scheduling import scheduler

# Their hooks cost as much as a small case does.
_FOR_PYTHON_TESTS = ("logging-plugin", "warnings", "unraisableexception", "threadexception")
_Collectors = Callable[[pytest.Session, SuiteDescription], Iterable[pytest.Collector | pytest.Item]]


class ForeignSuite:
    def __init__(self, suite: SuiteDescription) -> None:
        self._suite = suite

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None, None, None]:
        yield
        plugins = session.config.pluginmanager
        for name in filter(plugins.has_plugin, _FOR_PYTHON_TESTS):
            plugins.unregister(name=name)
        collectors: _Collectors = import_module(f"{__package__}.{self._suite.kind.module}").collectors
        session.collect = lambda: iter(collectors(session, self._suite))  # type: ignore[method-assign]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: ForeignItem) -> bool | None:
        """pytest's three phases cost more than a small case does, so one that has passed is only reported."""
        is_unwatched = link.active and link.active.orders.terse
        is_marked = any(mark.name in ("skip", "xfail") for mark in item.iter_markers())
        if is_marked or not (is_unwatched and item.take_pass()):
            return None
        report = pytest.TestReport(item.nodeid, (item.nodeid, None, item.name), {}, "passed", None, "call")
        item.config.hook.pytest_runtest_logreport(report=report)
        return True

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: object) -> object:
        return scheduler(config, log)
