"""Fixtures that outlive a test. What they start is no leak, and one that hangs need not hang every test."""

from collections.abc import Generator
from typing import Any, NoReturn

import pytest

from gfxmatrix.contract import events
from gfxmatrix.plugin.leaks import ThreadLeaks
from gfxmatrix.plugin.link import Link
from gfxmatrix.processes.output import safe_text


class SharedFixtures:
    def __init__(self, link: Link, threads: ThreadLeaks) -> None:
        self.limit: float = 0
        """The running test's."""
        self._link = link
        self._threads = threads

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[object]", request: Any
    ) -> Generator[None, Any, Any]:
        if fixturedef.scope == "function":
            return (yield)
        name = safe_text(fixturedef.argname)
        key = safe_text(f"{fixturedef.baseid} {name} {request.node.nodeid} {request.param_index}")
        function, hung_after = fixturedef.func, self._link.orders.hanging_fixtures.get(key, 0)

        def refuse(*_: object, **__: object) -> NoReturn:
            pytest.fail(f"the fixture {name} hung in earlier tests, and was not tried again", pytrace=False)

        before = self._link.birth_mark()
        self._link.send(events.SharedFixtureBegan(key, name))
        try:
            # Through its function, so that pytest remembers the failure as it does any other.
            fixturedef.func = refuse if 0 < self.limit <= hung_after else function  # type: ignore[misc]
            with self._threads.shared_fixture():
                return (yield)
        finally:
            fixturedef.func = function  # type: ignore[misc]
            self._link.send(events.SharedFixtureMade(before, self._link.birth_mark()))
