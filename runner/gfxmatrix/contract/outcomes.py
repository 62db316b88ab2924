"""How a test ends, what else can go wrong in a cell, and the cell's status."""

from __future__ import annotations

from gfxmatrix.contract.words import Word


class Category(Word):
    """What sort of trouble something is, in the order in which reports tell it."""

    INFRASTRUCTURE = "infrastructure", "Infrastructure problems", True
    BUILD = "build", "Build failures", True
    HANG = "hang", "Hangs", True
    CRASH = "crash", "Crashes", True
    FINDING = "finding", "Sanitizer findings", True
    FAILURE = "failure", "Test failures", True
    NOT_RUN = "not_run", "Not run", True
    WARNING = "warning", "Warnings", False
    ACCEPTED = "accepted", "Accepted findings", False
    NOTICE = "notice", "Notices", False

    def __init__(self, spelling: str, heading: str, fails_run: bool) -> None:
        self.heading = heading
        self.fails_run = fails_run


class Outcome(Word):
    PASSED = "passed", ".", None
    FAILED = "failed", "F", Category.FAILURE
    ERROR = "error", "E", Category.FAILURE
    SKIPPED = "skipped", "s", None
    XFAILED = "xfailed", "x", None
    XPASSED = "xpassed", "X", None
    FLAKY = "flaky", "~", Category.WARNING
    TIMEOUT = "timeout", "T", Category.HANG
    CRASHED = "crashed", "C", Category.CRASH
    NOT_RUN = "not_run", "N", Category.NOT_RUN

    def __init__(self, spelling: str, sign: str, category: Category | None) -> None:
        self.sign = sign
        self.category = category
        self.is_failure = category is not None and category.fails_run
        self.ran = spelling not in ("skipped", "not_run")


class Phase(Word):
    COLLECT = "collect"
    SETUP = "setup"
    CALL = "call"
    TEARDOWN = "teardown"


class ProblemKind(Word):
    """What is not one test's outcome."""

    BUILD = "build", Category.BUILD
    COLLECTION_HANG = "collection_hang", Category.HANG
    COLLECTION_CRASH = "collection_crash", Category.CRASH
    EXIT_HANG = "exit_hang", Category.HANG
    EXIT_CRASH = "exit_crash", Category.CRASH
    LEAK = "leak", Category.WARNING
    TOO_FEW_GPUS = "too_few_gpus", Category.WARNING
    DEVICE_LOST = "device_lost", Category.INFRASTRUCTURE
    UNSIMULATED = "unsimulated", Category.INFRASTRUCTURE
    UNSANITIZED = "unsanitized", Category.INFRASTRUCTURE
    UNAVAILABLE = "unavailable", Category.INFRASTRUCTURE
    NO_TESTS = "no_tests", Category.NOT_RUN
    UNMET = "unmet", Category.NOT_RUN
    CELL_TIMEOUT = "cell_timeout", Category.HANG
    PYTEST = "pytest", Category.FAILURE
    FIXTURE = "fixture", Category.FAILURE
    FINDING = "finding", Category.FINDING
    ACCEPTED = "accepted", Category.ACCEPTED
    STORAGE = "storage", Category.INFRASTRUCTURE
    INTERRUPTED = "interrupted", Category.NOTICE
    UNCOVERED = "uncovered", Category.NOTICE
    UNMATCHED = "unmatched", Category.NOTICE
    SETTING = "setting", Category.NOTICE

    def __init__(self, spelling: str, category: Category) -> None:
        self.category = category


class Status(Word):
    """Of a cell, worst first."""

    INTERRUPTED = "interrupted", "STOP", True
    FAILED = "failed", "FAIL", True
    PASSED = "passed", "pass", False
    BUILT = "built", "built", False
    SKIPPED = "skipped", "skip", False

    def __init__(self, spelling: str, mark: str, is_red: bool) -> None:
        self.mark = mark
        self.is_red = is_red
