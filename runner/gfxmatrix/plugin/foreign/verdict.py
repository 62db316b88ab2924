"""How a case of another framework ended, and how its item says so to pytest."""

from dataclasses import dataclass

import pytest

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.plugin.outcomes import Crashed, TimedOut


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    message: str = ""

    def deliver(self) -> None:
        if self.outcome is Outcome.SKIPPED:
            pytest.skip(self.message.strip() or "skipped by the test")
        if self.outcome is Outcome.CRASHED:
            raise Crashed(self.message)
        if self.outcome is Outcome.TIMEOUT:
            raise TimedOut(self.message)
        if self.outcome is not Outcome.PASSED:
            pytest.fail(self.message, pytrace=False)
