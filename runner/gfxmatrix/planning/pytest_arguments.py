"""The arguments after `--`. Most go to pytest as they are; these few concern the runner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.errors import UsageError
from gfxmatrix.planning.pytest_grammar import read_command_line

_DEBUGS = {"usepdb", "trace"}
_WANTS_OUTPUT = {
    *("capture", "reportchars", "help", "collectonly", "showfixtures", "markers", "durations"),
    *("setupshow", "setupplan", "setuponly", "log_cli_level"),
}


@dataclass(frozen=True, kw_only=True)
class PytestArguments:
    options: tuple[str, ...]
    paths: tuple[str, ...]
    """Files, folders and ids, as typed. They narrow each suite, where pytest would add them."""
    workers: int | None
    debugging: bool
    show_output: bool

    @classmethod
    def parse(cls, arguments: Sequence[str], root: Path) -> "PytestArguments":
        line = read_command_line(list(_with_files_read(arguments, root)))
        settings = {name: value for each in line.options for name, value in (each.settings or {}).items()}
        passed_on = (each for each in line.options if set(each.settings or ()) != {"numprocesses"})
        options = tuple(word for each in passed_on for word in each.words)
        workers = settings.get("numprocesses")
        return cls(
            options=options,
            paths=tuple(line.paths),
            workers=max(workers, 1) if isinstance(workers, int) else None,
            debugging=not _DEBUGS.isdisjoint(settings),
            show_output=not _WANTS_OUTPUT.isdisjoint(settings) or settings.get("verbose", 0) > 0,
        )


def _with_files_read(arguments: Sequence[str], root: Path) -> Iterator[str]:
    """pytest takes `@FILE` for the file's lines, and paths among those must narrow too."""
    for argument in arguments:
        if not argument.startswith("@"):
            yield argument
            continue
        file = Path(argument[1:])
        try:
            text = (file if file.exists() else root / file).read_text("utf-8-sig")
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot read pytest's arguments from {file}: {error}") from None
        yield from filter(None, text.splitlines())
