"""What pytest's own parser makes of a command line, without loading any code that the line names.

An option that only a plugin or a conftest defines stays undecided here. `plugin.arguments` settles it.
"""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pytest

_OUR_PLUGINS = ("xdist.plugin", "pytest_timeout")


class Option(NamedTuple):
    words: Sequence[str]
    settings: Mapping[str, Any] | None
    """What it changes, by pytest's names. None if it is undecided; its words may then end in paths."""


class CommandLine(NamedTuple):
    options: Sequence[Option]
    paths: Sequence[str]


def read_command_line(words: Sequence[str]) -> CommandLine:
    options: list[Option] = []
    paths: list[str] = []
    for run in _runs(words):
        if not run[0].startswith("-"):
            paths += run
            continue
        option = _leading_option(run)
        options.append(option)
        paths += run[len(option.words) :]
    return CommandLine(options, paths)


def _runs(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Cut before each word that may begin an option."""
    starts = [at for at, word in enumerate(words) if not at or word.startswith("-")]
    return (words[start:end] for start, end in zip(starts, [*starts[1:], len(words)], strict=False))


def _leading_option(run: Sequence[str]) -> Option:
    import pytest  # a run with no options does not pay for it

    parser, defaults = _parser()
    if any(word.startswith("@") for word in run):  # the parser would read that file
        return Option(run, None)
    try:
        parsed, unknown = parser.parse_known_and_unknown_args(list(run))
    except pytest.UsageError:  # for the real pytest to judge, in its own folder and version
        return Option(run, None)
    taken = len(run) - len(parsed.file_or_dir)
    if unknown or not taken:
        return Option(run, None)
    changed = {name: value for name, value in vars(parsed).items() if value != getattr(defaults, name, None)}
    changed.pop("file_or_dir", None)
    return Option(run[:taken], changed)


@cache
def _parser() -> tuple["pytest.Parser", Namespace]:
    from _pytest.config import get_config

    config = get_config()
    for plugin in _OUR_PLUGINS:
        config.pluginmanager.import_plugin(plugin)
    return config._parser, config._parser.parse_known_args([])
