"""The kinds of suite. Each is a key of `[suites.NAME]`, whose value says what to run."""

from gfxmatrix.contract.words import Word

_WORDS = tuple[str, ...]


class SuiteKind(Word):
    PYTEST = "pytest", _WORDS
    """pytest's arguments. With no path, your pytest configuration chooses."""
    GTEST = "gtest", _WORDS, "googletest.nodes"
    """GoogleTest binaries, by path or glob."""
    CATCH2 = "catch2", _WORDS, "catch2"
    """Catch2 binaries, by path or glob."""
    CTEST = "ctest", str, "ctest.nodes", True
    """A CMake build folder."""
    COMMAND = "command", _WORDS, "command"
    """One command, as one test."""

    def __init__(self, spelling: str, value_type: object, module: str = "", in_order: bool = False) -> None:
        self.value_type = value_type
        self.module = module
        """In `plugin.foreign`. Its `collectors(session, suite)` gives the suite's nodes."""
        self.is_foreign = bool(module)
        self.in_order = in_order
        """Whether its tests must run one after another."""
