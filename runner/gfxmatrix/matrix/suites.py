"""Checks of the suites that need no process."""

import json
import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from gfxmatrix.contract.suite_kinds import SuiteKind
from gfxmatrix.errors import ConfigError, suggest
from gfxmatrix.matrix.cells import SAFE_NAME, SAFE_NAME_ADVICE
from gfxmatrix.matrix.settings import FileSettings
from gfxmatrix.matrix.tables import join_key


def check_suites(settings: FileSettings, root: Path) -> None:
    if not settings.suites:
        raise ConfigError("suites", 'no suite is defined. Add [suites.NAME] with pytest = ["tests"].')
    for name, suite in settings.suites.items():
        key = join_key("suites", name)
        if not SAFE_NAME.fullmatch(name):
            raise ConfigError(key, f"is not a usable name. {SAFE_NAME_ADVICE}")
        if len(suite.kinds) != 1:
            raise ConfigError(key, f"needs exactly one of these keys: {', '.join(SuiteKind)}.")
        if suite.kind.is_foreign and not any(suite.target):
            raise ConfigError(f"{key}.{suite.kind}", "is empty. Name what to run.")
        for path in () if suite.kind.is_foreign else _leading_paths(suite.target):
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


def _leading_paths(arguments: Sequence[str]) -> list[str]:
    """Whatever follows the first option is for pytest to read."""
    leading = (
        () if "--pyargs" in arguments else takewhile(lambda word: not word.startswith(("-", "@")), arguments)
    )
    return [word.partition("::")[0] for word in leading if "{" not in word]
