"""Another kind of suite in place of Python files. Ids hold no build folder, so every cell has the same."""

from collections.abc import Callable, Generator, Iterable
from importlib import import_module

import pytest

from gfxmatrix.contract.description import SuiteDescription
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

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: object) -> object:
        return scheduler(config, log)
