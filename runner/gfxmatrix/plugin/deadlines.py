"""A test's time limit. pytest-timeout, if it is there, has the settings; the supervisor times it."""

import os
import signal
import threading
from collections.abc import Generator
from typing import Any

import pytest

_SETTINGS = pytest.StashKey[Any]()


class Deadlines:
    """A limit of 0 is none."""

    def __init__(
        self, config: pytest.Config, matrix_limit: float | None, default: float, *, off: bool
    ) -> None:
        """To be made before pytest-timeout reads its option."""
        # Before 2.1, pytest-timeout has no such hook, and keeps its own time beside the supervisor's.
        hook = getattr(config.pluginmanager.hook, "pytest_timeout_set_timer", None)
        self._has_plugin = bool(hook and hook.has_spec())
        self._default = matrix_limit or default
        self._off = off
        self._is_in_test = False
        if threading.current_thread() is threading.main_thread():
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
        return True

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_cancel_timer(self) -> bool:
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, Any]:
        self._is_in_test = True
        try:
            return (yield)
        finally:
            self._is_in_test = False

    def _fail_from_within(self, *_: object) -> None:
        __tracebackhide__ = True
        if self._is_in_test:
            pytest.fail("Timeout: it was sent SIGALRM")
