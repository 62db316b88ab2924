"""`{arch}`, `{build_dir}` and the like, in the words of a project's commands and suites."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from gfxmatrix.errors import ConfigError, UnavailableError, suggest
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.toolchains.discovery import Installed, find_toolchain
from gfxmatrix.toolchains.environments import interpreter_for

# Neither a shell's ${NAME} nor a brace that holds no name is a placeholder.
_PLACEHOLDER = re.compile(r"\{(?P<escaped>\{\w+\})\}|(?<!\$)\{(?P<name>[A-Za-z_]\w*)\}")

Values = Mapping[str, Callable[[], str]]


def cell_values(matrix: Matrix, cell: Cell, installed: Installed | None) -> Values:
    """Each is worked out only if it is used: `{python}` may have to make an environment."""

    def of_toolchain(name: str) -> str:
        # A host cell that builds nothing has not looked for its compiler.
        if not (found := installed or find_toolchain(matrix, cell.toolchain)):
            raise UnavailableError(
                f"{cell.toolchain.title} is not installed, so its {name} cannot be filled in."
            )
        return str(getattr(found, name) or found.compiler_version)

    plain = {
        **dict(cell.axes),
        "source_dir": matrix.root,
        "toolchain": cell.toolchain.name,
        "arch": cell.arch.name,
        "wavefront": cell.arch.wavefront,
        **({"dtype": cell.dtype.name} if cell.dtype.name else {}),
        "capability": cell.arch.processor.removeprefix("sm_"),
    }
    attributes = {"compiler": "compiler", "rocm_root": "root", "toolchain_root": "root", "version": "version"}
    return {
        **{name: functools.partial(str, value) for name, value in plain.items()},
        **{name: functools.partial(of_toolchain, attribute) for name, attribute in attributes.items()},
        "python": lambda: str(interpreter_for(matrix, cell.toolchain).executable),
    }


def names_in(words: Sequence[str]) -> set[str]:
    return {found["name"] for word in words for found in _PLACEHOLDER.finditer(word) if found["name"]}


def check_names(words: Sequence[str], known: Sequence[str], matrix: Matrix, key: str) -> None:
    for name in sorted(names_in(words).difference(known)):
        hint = f"{suggest(name, known)} For the text itself, write {{{{{name}}}}}."
        raise ConfigError(key, f"unknown placeholder {{{name}}}. {hint}", str(matrix.path))


def fill(word: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: found["escaped"] or values[found["name"]], word)


def suite_words(
    matrix: Matrix,
    cell: Cell,
    installed: Installed | None,
    build_dir: Path | None,
    words: Sequence[str],
    key: str,
) -> list[str]:
    """A suite's `gtest`, `ctest`, `command` or `args`, filled in. `key` names them in an error."""
    values = cell_values(matrix, cell, installed)
    check_names(words, [*values, "build_dir"], matrix, key)
    used = names_in(words)
    if "build_dir" in used and not build_dir:
        if not installed:
            raise UnavailableError(
                f"{cell.toolchain.title} is not installed, so nothing was built for {key}."
            )
        raise ConfigError(
            key, "{build_dir} is used, but [build] makes nothing for this cell.", str(matrix.path)
        )
    filled = {name: values[name]() for name in used - {"build_dir"}} | {"build_dir": str(build_dir)}
    return [fill(word, filled) for word in words]
