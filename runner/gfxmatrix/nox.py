"""nox sessions for a matrix. A project's whole noxfile can be:

    from gfxmatrix.nox import register_sessions
    register_sessions()

The sessions make no environments of their own: the engine does, one for each distinct set of requirements.
They run in nox's process, so that all the sessions of one command share a warm parent and a reports folder.
"""

import inspect
import os
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import nox

from gfxmatrix.errors import ExitCode, GfxmatrixError
from gfxmatrix.matrix.load import DEFAULT_FILE, load_matrix
from gfxmatrix.matrix.model import Cell, Matrix

__all__ = ["register_sessions"]

_MEANINGS = {
    ExitCode.USAGE: "bad usage or configuration",
    ExitCode.UNAVAILABLE: "a toolchain or device is missing",
}


def register_sessions(config: str | os.PathLike[str] = DEFAULT_FILE) -> None:
    """`config` is relative to the noxfile."""
    try:
        matrix = load_matrix(Path(inspect.currentframe().f_back.f_code.co_filename).parent / config)  # type: ignore[union-attr]
    except GfxmatrixError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    default = f"the {matrix.run.tier} tier" if matrix.run.tier else "every cell"
    _register(matrix, "matrix", [], f"Run {default}, side by side.", default=True)
    for name, tier in matrix.tiers.items():
        description = (
            f"The {name} tier{': ' if tier.settings.description else ''}{tier.settings.description}."
        )
        _register(matrix, f"tier-{name}", ["--tier", name], description)
    groups: dict[str, list[Cell]] = {}
    for cell in matrix.cells:
        groups.setdefault(cell.group, []).append(cell)
    for group, cells in groups.items():
        first, archs = cells[0], ", ".join(dict.fromkeys(cell.arch.name for cell in cells))
        _register(matrix, group, [group], f"{first.group_title}, on {archs}.")
    for cell in matrix.cells:
        _register(matrix, cell.name, [cell.name], f"{cell.title}.", tags=_tags(matrix, cell))


def _tags(matrix: Matrix, cell: Cell) -> list[str]:
    """Only cells have tags, or `nox -t fp16` would run each twice."""
    tiers = (name for name, tier in matrix.tiers.items() if tier.has_cell(cell))
    axes = (
        cell.toolchain.slug,
        cell.toolchain.kind,
        cell.arch.slug,
        f"wave{cell.arch.wavefront}",
        cell.dtype.name,
    )
    return list(dict.fromkeys(filter(None, (*axes, *cell.axis_slugs, *tiers))))


def _register(
    matrix: Matrix,
    name: str,
    arguments: Sequence[str],
    description: str,
    *,
    tags: Iterable[str] = (),
    default: bool = False,
) -> None:
    def run(session: nox.Session) -> None:
        from gfxmatrix.frontends.cli import run_command_line

        tier = [] if "--tier" in arguments else _tier_from_tags(session, matrix)
        reports = [] if os.environ.get("GFXMATRIX_REPORTS") else ["--reports", str(_reports_folder(matrix))]
        code = run_command_line(
            ["run", "--config", str(matrix.path), *arguments, *tier, *reports, "--", *session.posargs]
        )
        if code == ExitCode.INTERRUPTED:
            raise KeyboardInterrupt
        if code:
            session.error(_MEANINGS.get(ExitCode(code), "see the summary above"))

    run.__doc__ = description
    nox.session(name=name, venv_backend="none", tags=list(tags), default=default)(run)


def _tier_from_tags(session: nox.Session, matrix: Matrix) -> list[str]:
    """`nox -t nightly` means that tier's tests as well as its cells."""
    tiers = [tag for tag in session._runner.global_config.tags or () if tag in matrix.tiers]
    return ["--tier", tiers[0]] if len(tiers) == 1 else []


@cache
def _reports_folder(matrix: Matrix) -> Path:
    from gfxmatrix.results.run_folder import make_folder, new_run_id

    return make_folder(matrix.root, None, new_run_id())
