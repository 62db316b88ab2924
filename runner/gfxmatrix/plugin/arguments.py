"""What the user and the tier ask for narrows a suite, where pytest would add to it or replace it."""

import os
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pytest

from gfxmatrix.contract.description import Request, SuiteDescription

_EXPRESSIONS = ("markexpr", "keyword")


class _Typed(str):
    """One of the user's words. The parser hands a path back as the same object."""


class Narrowing:
    def __init__(self, request: Request, suite: SuiteDescription | None, root: Path) -> None:
        self.ignores_files = False
        """Whether the user has kept files from being collected."""
        self._request = request
        self._root = root
        self._own = [*suite.target, *suite.args] if suite and not suite.kind.is_foreign else []
        self._replaced: dict[str, str] = {}
        self.paths = [self._from_root(path) for path in request.paths]

    @contextmanager
    def around_conftests(
        self, config: pytest.Config, parser: pytest.Parser, args: list[str]
    ) -> Generator[None, None, None]:
        """Only once the conftests have added their options can a path be told from an option's value."""
        if not (options := self._request.options):
            yield
            return
        own, typed = parser.parse_known_args(self._own), parser.parse_known_args(options)
        self._replaced = {name: getattr(own, name) for name in _EXPRESSIONS if getattr(typed, name)}
        self.ignores_files = bool(typed.ignore or typed.ignore_glob or getattr(typed, "lf", False))
        before = args[: -len(options)]
        args[len(before) :] = map(_Typed, options)
        # Or the conftests beside the user's paths would be loaded into this suite.
        config.known_args_namespace.file_or_dir = parser.parse_known_args(before).file_or_dir
        yield
        known, left = parser.parse_known_and_unknown_args(args)  # pytest 8 leaves paths that follow an option
        paths = [each for each in (*known.file_or_dir, *left) if type(each) is _Typed and each[:1] != "-"]
        args[:] = _without(args, paths)
        self.paths += map(self._from_root, paths)

    def join_expressions(self, config: pytest.Config) -> None:
        for name in _EXPRESSIONS:
            by_tier = self._request.tier_markers if name == "markexpr" else ""
            parts = [
                each for each in (self._replaced.get(name), getattr(config.option, name), by_tier) if each
            ]
            joined = " and ".join(f"({each})" for each in parts) if len(parts) > 1 else "".join(parts)
            setattr(config.option, name, joined)

    def _from_root(self, argument: str) -> str:
        file, colons, names = argument.partition("::")
        for base in (self._request.folder, self._root):
            if os.path.exists(base / file):  # noqa: PTH110 (Path.exists raises on a name that is too long)
                return os.path.relpath(base / file, self._root) + colons + names
        return str(argument)


def _without(words: Sequence[str], paths: Sequence[str]) -> list[str]:
    """By identity, since an option's value may be spelt like one of the paths."""
    gone = set(map(id, paths))
    return [str(word) for word in words if id(word) not in gone]
