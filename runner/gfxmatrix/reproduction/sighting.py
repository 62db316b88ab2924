"""Whether a try showed the recorded failure."""

from dataclasses import dataclass
from enum import Enum

from gfxmatrix.contract.outcomes import Outcome, Phase, ProblemKind
from gfxmatrix.errors import ExitCode
from gfxmatrix.reporting.text import first_line
from gfxmatrix.reproduction.failure import Failure, went_wrong
from gfxmatrix.reproduction.rerun import Try
from gfxmatrix.results.model import CellResult, Problem, TestResult


class Sight(Enum):
    """In the order in which they decide a try's verdict."""

    BACK = ("came back", ExitCode.FAILED)
    OTHERWISE = ("fails in another way", ExitCode.FAILED)
    BLOCKED = ("was not tried", ExitCode.FAILED)
    ABSENT = ("was not collected", ExitCode.USAGE)
    UNAVAILABLE = ("cannot be tried here", ExitCode.UNAVAILABLE)
    GONE = ("did not come back", ExitCode.OK)

    def __init__(self, words: str, exit_code: ExitCode) -> None:
        self.words = words
        self.exit_code = exit_code


@dataclass(frozen=True)
class Observation:
    recorded: TestResult | Problem
    sight: Sight
    detail: str = ""

    @property
    def subject(self) -> str:
        recorded = self.recorded
        return recorded.id if isinstance(recorded, TestResult) else f"{recorded.kind} in {recorded.where}"


def observe(failure: Failure, attempt: Try) -> list[Observation]:
    return [
        *(_of_test(test, attempt) for test in failure.tests),
        *(_of_problem(problem, failure.result, attempt.result) for problem in failure.problems),
    ]


def verdict_of(observations: list[Observation]) -> Sight:
    sights = {each.sight for each in observations}
    return next(sight for sight in Sight if sight in sights)


def _of_test(recorded: TestResult, attempt: Try) -> Observation:
    now = attempt.test(recorded)
    if now is None or now.outcome == Outcome.NOT_RUN:
        if obstacle := _obstacle(recorded, attempt.result):
            return obstacle
        # The recorded failure was the file's own, in collection.
        if recorded.phase == Phase.COLLECT and "::" not in recorded.id:
            return Observation(recorded, Sight.GONE)
        return Observation(recorded, Sight.ABSENT, "this checkout has no such test in this cell and tier")
    detail = f"{now.outcome}: {first_line(now.message)}"
    if now.outcome == Outcome.SKIPPED:
        return Observation(recorded, Sight.UNAVAILABLE, detail)
    if recorded.fails_by_finding and not attempt.result.was_to_sanitize and not went_wrong(now):
        return Observation(recorded, Sight.UNAVAILABLE, "only --sanitize can show a finding")
    if not went_wrong(now):
        return Observation(recorded, Sight.GONE)
    first = recorded.attempts[0] if recorded.outcome == Outcome.FLAKY and recorded.attempts else recorded
    if first_line(first.message) != first_line(now.message):
        detail += f" (recorded {first.outcome}: {first_line(first.message)})"
    is_same = now.outcome == first.outcome and _error_type(now.message) == _error_type(first.message)
    if recorded.fails_by_finding:
        is_same = not _identities(recorded).isdisjoint(_identities(now))
    return Observation(recorded, Sight.BACK if is_same else Sight.OTHERWISE, detail)


def _identities(test: TestResult) -> set[str]:
    return {each.identity for each in test.findings if not each.accepted_by}


def _error_type(message: str) -> str:
    """Numbers, addresses and paths in the rest of a message vary between machines."""
    name = message.partition(":")[0]
    return name if name.replace(".", "_").isidentifier() and name != "AssertionError" else ""


def _of_problem(problem: Problem, recorded: CellResult, result: CellResult) -> Observation:
    if alike := [each for each in result.problems if each.kind == problem.kind]:
        same = next((each for each in alike if each.where == problem.where), None)
        return Observation(
            problem, Sight.BACK if same else Sight.OTHERWISE, first_line((same or alike[0]).message)
        )
    if obstacle := _obstacle(problem, result):
        return obstacle
    if problem.kind == ProblemKind.BUILD and recorded.toolchain.found and not result.toolchain.found:
        return Observation(problem, Sight.UNAVAILABLE, f"{recorded.toolchain.requested} is not installed")
    return Observation(problem, Sight.GONE)


def _obstacle(recorded: TestResult | Problem, result: CellResult) -> Observation | None:
    if problem := next((each for each in result.problems if each.fails_run), None):
        sight = Sight.UNAVAILABLE if problem.kind == ProblemKind.UNAVAILABLE else Sight.BLOCKED
        return Observation(recorded, sight, f"{problem.kind}: {first_line(problem.message)}")
    if not result.provenance:  # The cell was skipped before it started.
        return Observation(recorded, Sight.UNAVAILABLE, result.note)
    return None
