"""How commands name the history's file."""

from pathlib import Path

import click

from gfxmatrix.errors import UsageError
from gfxmatrix.results.history_file import DEFAULT_PATH

history_option = click.option(
    "--history",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"The history.  [default: $GFXMATRIX_HISTORY, or {DEFAULT_PATH} beside the matrix]",
)


def existing(history: Path) -> Path:
    if not history.is_file():
        raise UsageError(f"there is no history in {history}. `gfxmatrix run` and `history import` fill it.")
    return history
