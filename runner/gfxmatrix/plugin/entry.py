"""The pytest plugin: `-p gfxmatrix.plugin.entry`. It has no entry point, so other pytest runs never see it.

PYTEST_DONT_REWRITE: a warm parent imports this module before pytest starts.
"""

import os
from collections.abc import Generator
from typing import Any

import pytest

from gfxmatrix.contract.variables import SOCKET_VARIABLE
from gfxmatrix.plugin import fixtures, link, outputs
from gfxmatrix.plugin.arguments import Narrowing
from gfxmatrix.plugin.cell import current_cell, description
from gfxmatrix.plugin.collecting import CellCollection, SupervisedCollection
from gfxmatrix.plugin.deadlines import Deadlines
from gfxmatrix.plugin.exit_status import ExitStatus
from gfxmatrix.plugin.findings import inspector
from gfxmatrix.plugin.kept_memory import watch_memory
from gfxmatrix.plugin.leaks import ThreadLeaks
from gfxmatrix.plugin.lifecycle import Lifecycle, set_options, set_workers
from gfxmatrix.plugin.markers import MARKERS
from gfxmatrix.plugin.running import TestReporter
from gfxmatrix.plugin.seeds import seed_process, seed_pytest_randomly
from gfxmatrix.plugin.shared_fixtures import SharedFixtures
from gfxmatrix.plugin.sharing.handover import Handover
from gfxmatrix.plugin.terse import Terse

_LINK = pytest.StashKey[link.Link]()
_NARROWING = pytest.StashKey[Narrowing]()
_handover: Handover | None = None
"""It lasts as long as the process, which may have a session for each of several cells."""


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    # Before any conftest, so that a suite's own fixtures override these.
    pluginmanager.register(fixtures)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    if not (described := description()):
        return (yield)
    seed_process(described.cell)
    if SOCKET_VARIABLE not in os.environ:
        return (yield)
    link.active = early_config.stash[_LINK] = link.Link()
    set_workers(early_config.known_args_namespace, link.active)  # pytest-cov looks this early
    outputs.divert_early(early_config.known_args_namespace, link.active)
    narrowing = Narrowing(described.request, described.suite, described.cell.root)
    early_config.stash[_NARROWING] = narrowing
    _prepare_handover(early_config, link.active)
    with narrowing.around_conftests(early_config, parser, args):
        return (yield)


def _prepare_handover(config: pytest.Config, supervisor: link.Link) -> None:
    global _handover
    if _handover:
        _handover.begin_again(config, supervisor)
    elif (terms := supervisor.orders.sharing) and not getattr(config.known_args_namespace, "numprocesses", 0):
        _handover = Handover(config, supervisor, terms)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, Any]:
    if supervisor := config.stash.get(_LINK, None):
        set_options(config, supervisor)
        outputs.divert_files(config.option, supervisor)
        config.stash[_NARROWING].join_expressions(config)
    status = yield
    if supervisor and _handover and not _handover.is_heir:
        while _handover.offer_used():
            status = pytest.main(list(config.invocation_params.args))
    return status


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", name + meaning)
    cell, described = current_cell(), description()
    if not (cell and described):
        return
    seed_pytest_randomly(cell, config.option)
    register = config.pluginmanager.register
    if described.suite and described.suite.kind.is_foreign:
        from gfxmatrix.plugin.foreign.collection import ForeignSuite

        register(ForeignSuite(described.suite))
    if described.selection.try_own_skips is not None:
        from gfxmatrix.plugin.own_skips import OwnSkips

        register(OwnSkips(described.selection.try_own_skips))
    if not (supervisor := config.stash.get(_LINK, None)):
        register(CellCollection(cell, described.selection))
        return
    register(Lifecycle(supervisor))
    register(ExitStatus(supervisor))
    if supervisor.orders.terse and config.option.verbose <= 0:
        register(Terse())
    if getattr(config.option, "numprocesses", 0) and not hasattr(config, "workerinput"):
        return
    orders = supervisor.orders
    deadlines = Deadlines(config, orders.timeout, orders.default_timeout, off=orders.debugging)
    threads = ThreadLeaks(supervisor)
    shared_fixtures = SharedFixtures(supervisor, threads)
    memory = watch_memory(cell, described.suite, supervisor)
    for plugin in (
        SupervisedCollection(cell, described.selection, config.stash[_NARROWING], supervisor, _handover),
        deadlines,
        shared_fixtures,
        TestReporter(cell, supervisor, deadlines, threads, shared_fixtures, memory),
        memory,
        inspector(),
    ):
        if plugin:
            register(plugin)
