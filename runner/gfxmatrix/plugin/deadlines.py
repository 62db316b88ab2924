"""A test's time limit. pytest-timeout has the settings and the gentle attempt; the supervisor times it."""

import os
import signal
import threading
from importlib import import_module
from typing import Any

import pytest

_SETTINGS = pytest.StashKey[Any]()


class Deadlines:
    """A limit of 0 is none."""

    def __init__(
        self, config: pytest.Config, matrix_limit: float | None, default: float, *, off: bool
    ) -> None:
        """To be made before pytest-timeout reads its option."""
        self._has_plugin = hasattr(config.option, "timeout")
        self._default = matrix_limit or default
        self._off = off
        self._timed: pytest.Item | None = None
        if self._has_plugin and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGALRM, self._fail_from_within)
        if self._has_plugin and config.option.timeout is None and not os.environ.get("PYTEST_TIMEOUT"):
            ini = config.getini("timeout")
            if not ini or matrix_limit:
                config.option.timeout = min(self._default, float(ini or 0) or self._default)

    def whole_test(self, item: pytest.Item) -> float:
        if self._off:
            return 0
        if not self._has_plugin:
            mark = item.get_closest_marker("timeout")
            return (
                float(mark.args[0] if mark.args else mark.kwargs.get("timeout", 0)) if mark else self._default
            )
        if settings := item.stash.get(_SETTINGS, None):
            return float(settings.timeout)
        # The limit is off, or func_only defers it. Fixtures stay under the matrix's limit in the second case.
        mark = item.get_closest_marker("timeout")
        deferred = item.config.getini("timeout_func_only") or (mark and mark.kwargs.get("func_only"))
        return self._default if deferred else 0

    def call_only(self, item: pytest.Item) -> float | None:
        settings = item.stash.get(_SETTINGS, None)
        return float(settings.timeout) if settings and settings.func_only and not self._off else None

    def teardown_only(self, item: pytest.Item) -> float | None:
        if (limit := getattr(item, "teardown_limit", None)) and not self._off:
            return float(limit)  # a GoogleTest case that awaits its binary's exit
        return self._default if self.call_only(item) else None

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> bool:
        """No timer is set. The supervisor sends the signal, once it has the stacks."""
        item.stash[_SETTINGS] = settings
        self._timed = item
        return True

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_cancel_timer(self) -> bool:
        self._timed = None
        return True

    def _fail_from_within(self, *_: object) -> None:
        __tracebackhide__ = True
        if self._timed:
            import_module("pytest_timeout").timeout_sigalrm(self._timed, self._timed.stash[_SETTINGS])
