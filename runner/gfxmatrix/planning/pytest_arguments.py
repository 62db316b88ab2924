"""The arguments after `--`. Most go to pytest as they are; these few concern the runner."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.errors import UsageError

_DEBUGS = ("--pdb", "--trace")
_WANTS_OUTPUT = re.compile(
    r"-[xlq]*[sv][svxlq]*|-r\w+|-h|--(help|verbose|capture=(no|tee-sys)|co|collect-only|setup-(show|plan|only)"
    r"|fixtures|markers|durations(=.*)?|log-cli-level(=.*)?|cov(=.*)?)"
)
_TAKES_NO_VALUE = re.compile(
    r"-[svxlq]+|--(pdb|trace|co|collect-only|verbose|exitfirst|showlocals|full-trace)|-[a-z]\S+"
)
_WORKERS = re.compile(r"(?:-n=?|--numprocesses=?)(.*)")


@dataclass(frozen=True, kw_only=True)
class PytestArguments:
    options: tuple[str, ...]
    paths: tuple[str, ...]
    """Files, folders and ids, relative to the matrix. They narrow each suite, where pytest would add them."""
    workers: int | None
    debugging: bool
    show_output: bool

    @classmethod
    def parse(cls, arguments: Sequence[str], root: Path) -> "PytestArguments":
        options, paths, workers = [], [], None
        rest = iter(arguments)
        previous = ""
        for argument in rest:
            is_value = (
                previous.startswith("-") and "=" not in previous and not _TAKES_NO_VALUE.fullmatch(previous)
            )
            if not is_value and (count := _WORKERS.fullmatch(argument)):
                workers = _worker_count(count[1] or next(rest, ""))
                argument = ""
            elif not is_value and not argument.startswith("-") and (path := _as_path(argument, root)):
                paths.append(path)
            else:
                options.append(argument)
            previous = argument
        return cls(
            options=tuple(options),
            paths=tuple(paths),
            workers=workers,
            debugging=any(each in _DEBUGS for each in options),
            show_output=any(map(_WANTS_OUTPUT.fullmatch, options)),
        )


def _worker_count(text: str) -> int | None:
    if text in ("auto", "logical"):
        return None
    if not text.isdecimal():
        raise UsageError(f"-n takes a number of workers or 'auto', not {text!r}.")
    return max(int(text), 1)


def _as_path(argument: str, root: Path) -> str | None:
    file, colons, names = argument.partition("::")
    for base in (Path.cwd(), root):
        if os.path.exists(base / file):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            return os.path.relpath(base / file, root) + colons + names
    return argument if colons else None
