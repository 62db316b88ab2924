"""The start of a supervised pytest process, and its share in xdist."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from gfxmatrix.contract import events
from gfxmatrix.contract.outcomes import ProblemKind
from gfxmatrix.contract.variables import STACKS_SIGNAL
from gfxmatrix.plugin.link import Link, now
from gfxmatrix.processes.output import safe_text

_START_STUB = "import sys; sys.path.append(sys.argv[1]); from gfxmatrix.processes.stub import main; main()"
_MODES_THAT_REPLACE_WORKERS = ("no", "load", "worksteal")


def set_options(config: pytest.Config, link: Link) -> None:
    """The supervisor decides when to stop, and how many workers there are unless it leaves that open."""
    option = config.option
    if option.maxfail:
        link.send(events.MaxFailures(option.maxfail))
    option.maxfail = 0
    option.continue_on_collection_errors = True
    if link.orders.workers > 1 and not hasattr(option, "numprocesses"):
        message = "its Python has no pytest-xdist, so its tests ran in one process"
        link.send(events.ProblemFound(ProblemKind.SETTING, "", message))
    if hasattr(option, "numprocesses") and not hasattr(config, "workerinput"):
        set_workers(option, link)
        # xdist's other schedulers would run the fatal test again; there the supervisor starts a new round.
        option.maxworkerrestart = str(10**9 if option.dist in _MODES_THAT_REPLACE_WORKERS else 0)


def set_workers(option: Namespace, link: Link) -> None:
    if not hasattr(option, "numprocesses"):
        return
    workers, cpus = link.orders.workers, link.orders.cpus
    if workers > 1:
        option.numprocesses, option.maxprocesses = workers, None
    elif workers != events.AS_THE_SUITE_ASKS or not option.numprocesses:
        option.numprocesses, option.maxprocesses, option.dist = 0, None, "no"
    elif not isinstance(option.numprocesses, int):  # "auto" would take the other cells' CPUs too
        option.maxprocesses = min(option.maxprocesses or cpus, cpus)


class Lifecycle:
    def __init__(self, link: Link) -> None:
        self._link = link

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self) -> None:
        self._link.dump_stacks_to_supervisor()  # pytest's faulthandler plugin has taken the signals

    def pytest_collection_finish(self) -> None:
        if "multiprocessing" in sys.modules:  # It is slow to import.
            from gfxmatrix.plugin import spawned_stacks

            spawned_stacks.pass_on(
                Path(spawned_stacks.__file__).read_text(), self._link.stacks_file, STACKS_SIGNAL
            )

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, config: pytest.Config, specs: Sequence[Any]) -> None:
        """Workers start through the supervisor, which pins each to a GPU and forks it from the parent."""
        home = str(Path(__file__).parents[2])
        self._link.send(events.Controlling(now(), config.option.dist, len(specs)))
        for spec in specs:
            spec.python = shlex.join(
                [sys.executable, "-IS", "-c", _START_STUB, home, self._link.orders.socket]
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_report_to_serializable(self, report: pytest.TestReport) -> Generator[None, Any, Any]:
        """execnet fails on a lone surrogate, and takes the run with it."""
        data = yield
        return (
            _encodable(data)
            if report.longrepr or report.sections or getattr(report, "user_properties", None)
            else data
        )


def _encodable(value: Any) -> Any:
    if isinstance(value, str):
        return safe_text(value)
    if isinstance(value, dict):
        return {key: _encodable(each) for key, each in value.items()}
    return type(value)(map(_encodable, value)) if type(value) in (list, tuple) else value
