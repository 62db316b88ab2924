"""How many GPUs each of a suite's tests is shown, and which tests cannot have as many as they need."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from gfxmatrix.backends.protocol import GpuSupply
from gfxmatrix.contract.outcomes import Outcome, Phase
from gfxmatrix.contract.skip_reasons import Wish, wish_in
from gfxmatrix.results.model import TestResult
from gfxmatrix.wording import plural


class GpuCounts:
    def __init__(self, suite: str, asked: int, supply: GpuSupply | None, *, is_required: bool) -> None:
        """With no `supply`, GPUs play no part. `is_required`: a test that must go without fails the run."""
        self.usual = asked if supply and asked <= supply.most else 1
        """For collection, and for the tests that need no more."""
        self.now = self.usual
        """For each process of the present round."""
        self._suite = suite
        self._asked = asked
        self._supply = supply
        self._is_required = is_required
        self._larger: dict[str, int] = {}
        self._short: dict[str, int] = {}
        self._files: dict[str, int] = {}

    def of(self, test_id: str) -> int:
        return self._larger.get(test_id, self.usual)

    def fewest(self, ids: Collection[str]) -> int:
        return min(map(self.of, ids), default=self.usual)

    def declare(self, test_id: str, marked: int) -> TestResult | None:
        """The test's result, if it cannot have what it or its suite asks for."""
        needed = max(marked, self._asked)
        if not self._supply or needed == self.usual:
            return None
        if needed <= self._supply.most:
            self._larger[test_id] = needed
            return None
        reason = f"needs {needed} GPUs; {self._supply.description}"
        result = TestResult.unrun(self._suite, test_id, reason, Phase.COLLECT)
        if self._is_required:
            return result
        self._short[test_id] = needed
        return replace(result, outcome=Outcome.SKIPPED)

    def grant_more(self, result: TestResult) -> bool:
        """Whether the test skipped itself for want of GPUs, and is to run again with them."""
        if not (self._supply and (wish := self._wish_of(result))):
            return False
        granted = min(wish.gpus, self._supply.most) if wish.is_a_guess else wish.gpus
        if self.now < granted <= self._supply.most:
            self._larger[result.id] = granted
            return True
        self._short[result.id] = self.now + 1 if wish.is_a_guess else wish.gpus
        return False

    def note_file(self, result: TestResult) -> None:
        """A file that skips as a whole has no tests that could be run again."""
        if self._supply and (wish := self._wish_of(result)):
            (self._files if wish.gpus <= self._supply.most else self._short)[result.id] = wish.gpus

    def shortfalls(self) -> Iterator[tuple[str, str]]:
        """Where, and what is missing."""
        if self._supply and self._short:
            tests, most = plural(len(self._short), "test"), max(self._short.values())
            yield self._suite, f"{tests} skipped for want of {most} GPUs; {self._supply.description}"
        for file, count in self._files.items():
            advice = f"Put it in a suite with `gpus = {count}`"
            yield file, f"skipped as a whole for want of {count} GPUs, which are there. {advice}"

    def _wish_of(self, result: TestResult) -> Wish | None:
        is_own_skip = result.outcome is Outcome.SKIPPED and not result.rule
        return wish_in(result.message, self.now) if is_own_skip else None
