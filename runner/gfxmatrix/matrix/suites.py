"""Checks of the suites that need no process."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from gfxmatrix.errors import ConfigError, suggest
from gfxmatrix.matrix.cells import SAFE_NAME, SAFE_NAME_ADVICE
from gfxmatrix.matrix.settings import FileSettings
from gfxmatrix.matrix.tables import join_key

SUITE_KINDS = ("pytest", "gtest", "ctest", "command")
_FLAGS_WITHOUT_VALUE = ("-q", "-v", "-vv", "-x", "-s", "-l", "--strict-markers", "--doctest-modules")


def check_suites(settings: FileSettings, root: Path) -> None:
    if not settings.suites:
        raise ConfigError("suites", 'no suite is defined. Add [suites.NAME] with pytest = ["tests"].')
    for name, suite in settings.suites.items():
        key = join_key("suites", name)
        if not SAFE_NAME.fullmatch(name):
            raise ConfigError(key, f"is not a usable name. {SAFE_NAME_ADVICE}")
        kinds = [kind for kind in SUITE_KINDS if getattr(suite, kind) is not None]
        if len(kinds) != 1:
            raise ConfigError(key, f"needs exactly one of these keys: {', '.join(SUITE_KINDS)}.")
        if kinds != ["pytest"] and not getattr(suite, kinds[0]):
            raise ConfigError(f"{key}.{kinds[0]}", "is empty. Name what to run.")
        for path in _paths(suite.pytest or ()):
            if not os.access(root / path, os.F_OK):
                raise ConfigError(
                    f"{key}.pytest", f"{path!r} does not exist in {root}. {_advice(root, path)}"
                )


def _advice(root: Path, missing: str) -> str:
    if " " in missing and os.access(root / missing.split(" ")[0], os.F_OK):
        return f"Give each argument on its own: {json.dumps(missing.split(), ensure_ascii=False)}."
    if missing == "pytest":
        return "List only pytest's arguments."
    if missing.startswith(("~", "$")):
        return "No shell expands it: give a path relative to this file."
    if "*" in missing:
        return "No shell expands it: name the folder."
    path = Path(missing.replace("\\", "/"))
    found = next(each for each in (*path.parents, Path()) if os.access(root / each, os.F_OK))
    rest = path.parts[len(found.parts) + 1 :]
    return suggest(
        missing, sorted(str(found.joinpath(each.name, *rest)) for each in (root / found).glob("[!.]*"))
    )


def _paths(arguments: Sequence[str]) -> Iterator[str]:
    """The arguments that are surely paths. One that may be an option's value is left to pytest."""
    if "--pyargs" in arguments:
        return
    for previous, argument in zip(("", *arguments), arguments, strict=False):
        may_be_value = (
            previous.startswith("-") and "=" not in previous and previous not in _FLAGS_WITHOUT_VALUE
        )
        if not (may_be_value or argument.startswith(("-", "@")) or "{" in argument):
            yield argument.partition("::")[0]
