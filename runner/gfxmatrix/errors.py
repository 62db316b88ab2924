"""Every fatal error, with its exit code. A message says what happened, then what to do."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNAVAILABLE = 3
    INTERRUPTED = 130


class GfxmatrixError(Exception):
    """Shown as one message, without a traceback."""

    exit_code = ExitCode.FAILED


class UsageError(GfxmatrixError):
    """A bad argument, or a bad input file other than the matrix."""

    exit_code = ExitCode.USAGE


class ConfigError(UsageError):
    """A bad value in the matrix file, with the path of its key."""

    def __init__(self, key: str, problem: str, file: str = "") -> None:
        super().__init__(": ".join(part for part in (file, key, problem) if part))
        self.key = key
        self.problem = problem


class UnavailableError(GfxmatrixError):
    """A needed toolchain, environment or device is missing."""

    exit_code = ExitCode.UNAVAILABLE


def suggest(typed: str, known: Iterable[str]) -> str:
    """The closing sentence of an "unknown name" message."""
    choices = list(dict.fromkeys(known))
    if close := get_close_matches(typed.lower(), choices, n=1):
        return f"Did you mean {close[0]!r}?"
    if not choices:
        return "None is defined."
    return f"Choose from: {', '.join(choices[:24])}{', ...' if len(choices) > 24 else ''}."
