"""Offer this process to the supervisor, stand by, and go on as the worker of whichever round it is given to.

It offers itself after a slow import, when it has collected, and, where the suite allows, after its tests.
"""

import atexit
import gc
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TextIO

import pytest

from gfxmatrix.contract import events
from gfxmatrix.contract.sharing import Terms, Ties
from gfxmatrix.plugin import cell, outputs, substitutes
from gfxmatrix.plugin.kept_memory import share_in_use
from gfxmatrix.plugin.link import Link, now
from gfxmatrix.plugin.sharing.quick_exit import spare_the_libraries
from gfxmatrix.plugin.sharing.random_state import RandomState
from gfxmatrix.plugin.sharing.watch import Watch
from gfxmatrix.processes import forking
from gfxmatrix.processes.channel import Channel
from gfxmatrix.processes.keeper import STOP_SIGNALS, keep
from gfxmatrix.processes.output import head_and_tail
from gfxmatrix.processes.tree import reap_children

_SLOW_IMPORT = 0.5
_MOST_OF_A_GPU_FOR_A_SPARE = 0.05
_MOST_OF_A_GPU_FOR_AN_HEIR = 0.15


class Handover:
    def __init__(self, config: pytest.Config, link: Link, terms: Terms) -> None:
        """To be made while pytest captures, before any conftest."""
        self.is_heir = False
        """Whether this process has run another cell's tests."""
        self._config = config
        self._link = link
        self._terms = terms
        self._log = forking.identity(terms.log)
        self._obstacle = outputs.obstacle_to_sharing(config.known_args_namespace)
        self._random = RandomState()
        self._since = now()
        self._slow_import = _SLOW_IMPORT
        self._variables: Mapping[str, str] = {}
        self._streams = _kept_open() if terms.whole_process and link.is_capturing else ()
        self._is_copy = False
        atexit.register(self._exit)  # Now, so that it follows the suite's own.
        self._watch = Watch(terms.variables, self._import)

    def begin_again(self, config: pytest.Config, link: Link) -> None:
        """For the session of another cell. What modules write to the first one's streams is captured anew."""
        self._config, self._link = config, link
        for descriptor, stream in enumerate(self._streams, start=1):
            os.dup2(descriptor, stream.fileno(), inheritable=False)

    def offer_collected(self, tests: int) -> None:
        if not self.is_heir:
            self._offer(tests)
            self._watch.end_of_imports()
        self._variables = dict(os.environ)
        if not self._terms.whole_process:
            self._watch.stop()

    def offer_used(self) -> bool:
        """Once pytest is done. True if it is to begin again, for another cell."""
        if not (self._terms.whole_process and self._variables):
            return False
        variables, self._variables = self._variables, {}
        with self._watch.paused():
            _set_variables({**dict.fromkeys(os.environ), **variables})
            ties = self._ties()
            if any(not each.daemon for each in threading.enumerate() if each is not threading.main_thread()):
                ties = ties._replace(no_heir=ties.no_heir or "it left a thread running")
            if not self._link.ask(events.Used(ties), events.Stay).stays:
                return False
            _flush()
            self._stand_by(printed=b"")
            self._link.close()
        self.is_heir = True
        gc.freeze()  # or every session would end by walking all that was imported
        return True

    def _exit(self) -> None:
        if self._is_copy or self.is_heir:
            spare_the_libraries()

    def _import(self, carry_out: Callable[[], object]) -> None:
        """The next line may open a GPU, after which no copy can be made."""
        __tracebackhide__ = True
        started = now()
        carry_out()
        is_slow = now() - max(started, self._since) >= self._slow_import
        if is_slow and threading.current_thread() is threading.main_thread():
            self._slow_import *= 2  # Few copies, however many such imports there are.
            self._offer(tests=None)

    def _offer(self, tests: int | None) -> None:
        with self._watch.paused():
            if self._random.was_drawn_from():
                self._watch.tie_to_cell("its import drew random numbers")
            imported = events.Imported(now() - self._since, tests, self._ties())
            stays = self._link.ask(imported, events.Stay).stays
            if tests is None and (stays or self._terms.whole_process):
                gc.freeze()  # or each cell would walk the library's objects, and a fork would copy them
            if stays:
                _flush()
                with self._random.carried_over():
                    self._stand_by(printed=self._printed())
                self._link.reconnect()
                outputs.divert_again(self._config, self._link)
                self._since = now()

    def _ties(self) -> Ties:
        ties = self._watch.ties({self._log, *self._link.own_files()})
        if getattr(getattr(self._config, "_tmp_path_factory", None), "_basetemp", None):
            ties = ties._replace(no_copy=ties.no_copy or "pytest has made its temporary folder")
        running = cell.current_cell()
        in_use = share_in_use(running, len(self._link.orders.others_memory)) if running else 0
        crowded = f"{in_use:.0%} of the GPU's memory stays in use"
        if in_use > _MOST_OF_A_GPU_FOR_A_SPARE:
            ties = ties._replace(no_twin=ties.no_twin or crowded)
        if in_use > _MOST_OF_A_GPU_FOR_AN_HEIR:
            ties = ties._replace(no_heir=ties.no_heir or crowded)
        obstacle = self._obstacle
        return ties._replace(no_copy=obstacle, no_twin=obstacle, no_heir=obstacle) if obstacle else ties

    def _printed(self) -> bytes:
        return head_and_tail(next(fd for fd, each in forking.open_files().items() if each == self._log))

    def _stand_by(self, printed: bytes) -> None:
        """Returns in the process that was given to a round: a fork, or this one."""
        on_child = signal.getsignal(signal.SIGCHLD)
        # A cancelled job signals every process, and the forks would die with this one.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        while True:
            assignment, (log, *keeper) = self._link.await_assignment()
            if not keeper:
                break
            reap_children({})
            if os.fork() == 0:
                self._link.hang_up()
                self._is_copy = True
                keep(Channel(socket.socket(fileno=keeper[0])))
                signal.signal(signal.SIGCHLD, on_child or signal.SIG_DFL)
                break
            for file in (log, *keeper):
                os.close(file)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if forking.identity(log) != self._log:
            os.write(log, printed)
            forking.redirect(self._log, log)
            self._log = forking.identity(log)
        os.close(log)
        _set_variables(assignment.variables)
        if "TMPDIR" in assignment.variables:
            tempfile.tempdir = None
        self._watch.moved()
        cell.forget()
        substitutes.follow_variables()


def _set_variables(changes: Mapping[str, str | None]) -> None:
    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(Exception):
            stream.flush()  # type: ignore[union-attr]


def _kept_open() -> Sequence[TextIO]:
    """pytest closes them with its session, while a module's logger may hold one for good."""
    for stream in (sys.stdout, sys.stderr):
        stream.close = stream.flush  # type: ignore[method-assign]
    return sys.stdout, sys.stderr
