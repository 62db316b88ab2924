"""What a pytest process tells the supervisor, and the answers that it waits for.

`at` is a time on the monotonic clock. A limit is in seconds, and 0 is none.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gfxmatrix.contract.decisions import Decision
from gfxmatrix.contract.findings import Reported
from gfxmatrix.contract.outcomes import Outcome, Phase, ProblemKind
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.sharing import Assignment, Terms, Ties

BirthMark = tuple[int, int]
"""A clock tick and a pid. Any process born later has a greater pair."""
TEST_PHASES = (Phase.SETUP, Phase.CALL, Phase.TEARDOWN)
"""The running test's is told by the offset of a file that both sides hold: a message costs more."""
AS_THE_SUITE_ASKS = 0
"""As many workers as an `-n` of the suite's own says, and else one."""


class Summary(NamedTuple):
    """The part of a test's result that is known inside pytest."""

    outcome: Outcome
    phase: Phase | None
    message: str
    ran_on: Place = Place.NONE
    duration: float = 0
    details: str = ""
    output: str = ""
    file: str = ""
    line: int = 0
    rule: str = ""
    strict: bool = False
    margin: float | None = None
    properties: Sequence[tuple[str, Any]] = ()


class Controlling(NamedTuple):
    """This process runs no tests itself: it is xdist's controller."""

    at: float
    dist: str
    workers: int


class MaxFailures(NamedTuple):
    most: int


class JunitWanted(NamedTuple):
    """pytest was to write its own JUnit here, and writes into the folder of `Orders.outputs` instead."""

    path: str
    prefix: str


class CoverageWanted(NamedTuple):
    """What pytest-cov was to do with its data, which it now only leaves in that folder."""

    config: str
    reports: Mapping[str, str | None]
    fail_under: float | None
    precision: int | None
    append: bool


class Collecting(NamedTuple):
    at: float
    id: str
    """Empty between files."""


class FileEnded(NamedTuple):
    """It failed or skipped as a whole."""

    id: str
    summary: Summary


class Imported(NamedTuple):
    """The process could stand by as it is now. Answered by `Stay`."""

    seconds: float
    """That a new one would need to get here."""
    tests: int | None
    """None while it is still collecting."""
    ties: Ties


class Used(NamedTuple):
    """pytest is done, and the process could stand by for another cell. Answered by `Stay`."""

    ties: Ties


class Collected(NamedTuple):
    """Answered by `Share`."""

    at: float
    ids: Sequence[str]
    decisions: Mapping[str, Decision]
    """For those that do not simply run."""
    is_empty: bool
    """There was nothing at all, not even a test to deselect."""
    asked: Mapping[str, bool]
    """For each path or id that the user named, whether this suite has it."""


class EntriesUnmatched(NamedTuple):
    """By rule, those that name no test of this suite in this cell."""

    by_rule: Mapping[str, Sequence[str]]


class RoomWanted(NamedTuple):
    """Answered by `Admitted`."""

    at: float
    id: str


class Started(NamedTuple):
    at: float
    id: str
    limit: float
    ran_on: Place
    born: BirthMark


class LimitChanged(NamedTuple):
    at: float
    limit: float


class Ended(NamedTuple):
    summary: Summary
    waits: bool
    """For `GoOn`, since fail-fast must not let the next test start."""


class Postponed(NamedTuple):
    """In place of `Ended`: the test was on a list that has proved out of date."""


class Retiring(NamedTuple):
    """The test overran before the supervisor noticed, or left the device or the process unusable."""

    summary: Summary
    late_in: Phase | None


class MemoryKept(NamedTuple):
    """Too little of a GPU is left for the next test. Sizes are in bytes."""

    test: str
    """The one that kept most."""
    device: int
    by_test: int
    by_all: int
    used: int
    """By all processes."""
    total: int


class SharedFixtureBegan(NamedTuple):
    key: str
    """Equal in every process for one fixture, scope and parameter."""
    name: str


class SharedFixtureMade(NamedTuple):
    before: BirthMark
    after: BirthMark


class LeftThread(NamedTuple):
    test: str | None
    name: str


class ThreadsLeft(NamedTuple):
    threads: Sequence[LeftThread]
    block_exit: bool


class Abandoned(NamedTuple):
    """By KeyboardInterrupt, `pytest.exit` or an error in a hook."""

    cause: str


class ProblemFound(NamedTuple):
    kind: ProblemKind
    where: str
    message: str
    output: str = ""


class FoundInTest(NamedTuple):
    """By the sanitizer, in the running test."""

    reported: Reported


class FoundElsewhere(NamedTuple):
    where: str
    reported: Reported


class TestsOver(NamedTuple):
    """pytest has counted failures. Answered by `Standing`."""


class Finishing(NamedTuple):
    at: float


class Finished(NamedTuple):
    status: int | None
    """What pytest is about to exit with. None if its session never began."""
    by_plugin: bool
    """The status is a failure, for another reason than the tests' outcomes."""


Event = (
    Controlling
    | MaxFailures
    | JunitWanted
    | CoverageWanted
    | Collecting
    | FileEnded
    | Imported
    | Used
    | Collected
    | EntriesUnmatched
    | RoomWanted
    | Started
    | LimitChanged
    | Ended
    | Postponed
    | Retiring
    | MemoryKept
    | SharedFixtureBegan
    | SharedFixtureMade
    | ThreadsLeft
    | Abandoned
    | ProblemFound
    | FoundInTest
    | FoundElsewhere
    | TestsOver
    | Finishing
    | Finished
)


class Orders(NamedTuple):
    ignore: Sequence[str]
    """Files not to import."""
    hanging_fixtures: Mapping[str, float]
    """By key, the limit that each has overrun. Only a test with a longer one may try it again."""
    workers: int
    """Or `AS_THE_SUITE_ASKS`."""
    cpus: int
    """The cell's share."""
    socket: str
    timeout: float | None
    """The matrix's, if it sets one."""
    default_timeout: float
    outputs: str
    """A folder for the files that the run gathers. Empty for an xdist worker, whose controller has it."""
    own_name: str
    """The cell's, if there are others whose files its own must be kept apart from."""
    debugging: bool
    terse: bool
    sharing: Terms | None
    others_memory: Sequence[int] = (0,)
    """For each GPU of the process, the bytes that others are known to use."""


class Share(NamedTuple):
    run: Sequence[str]
    always_ask: bool
    """Whether every test must ask for room."""


class Admitted(NamedTuple):
    refusal: str | None


class Stay(NamedTuple):
    stays: bool
    """Then it waits for an `Assignment`."""


class GoOn(NamedTuple):
    pass


class Standing(NamedTuple):
    has_failure: bool
    """Of this round, that neither a rule nor a retry can excuse."""


Answer = Orders | Share | Admitted | GoOn | Standing | Stay | Assignment
