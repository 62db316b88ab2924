"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from gfxmatrix.matrix import DEFAULT_FILE

config_option = click.option(
    "--config",
    "-c",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help=f"The matrix file.  [default: {DEFAULT_FILE}]",
)
tier_option = click.option(
    "--tier", envvar="GFXMATRIX_TIER", metavar="NAME", help="Use this tier's cells and tests."
)
ignore_rules_option = click.option(
    "--ignore-rules", is_flag=True, help="Run what rules and gfx markers skip or expect to fail."
)
sanitize_option = click.option(
    "--sanitize/--no-sanitize",
    envvar="GFXMATRIX_SANITIZE",
    default=None,
    help="Check the kernels for races, bad accesses and leaks.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 2), metavar="N", help="Reseed before every test."
)


def given_config(given: Path | None) -> Path | None:
    """`--config` may stand before or after the command's name."""
    return given or click.get_current_context().find_root().params.get("config")


def config_path(given: Path | None) -> Path:
    return given_config(given) or Path(DEFAULT_FILE)


def pass_matrix(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--config`, and pass the loaded matrix as the first argument."""
    from gfxmatrix.matrix.load import load_matrix  # `simulate` has no matrix, and must start quickly.

    @wraps(function)
    def with_matrix(*arguments: Any, config: Path | None, **options: Any) -> Any:
        return function(load_matrix(config_path(config)), *arguments, **options)

    return config_option(with_matrix)
