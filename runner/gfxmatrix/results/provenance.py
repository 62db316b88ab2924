"""The shape of a result's `provenance`: the checkout, the machine and the environment of a run."""

import msgspec
from msgspec import Struct

from gfxmatrix.errors import UsageError
from gfxmatrix.results.model import CellResult


class Provenance(Struct, frozen=True, kw_only=True, omit_defaults=True):
    commit: str | None = None
    """None outside a git checkout."""
    parents: tuple[str, ...] = ()
    branch: str = ""
    remote: str = ""
    dirty: bool = False
    """Whether tracked files differ from the commit."""
    changes: dict[str, str] = {}
    """Each changed file, with a digest of its change; the digest is empty where the file is withheld."""
    diff: str = ""
    withheld: tuple[str, ...] = ()
    """Changed files that `diff` leaves out: they are large, binary, or may hold a secret."""
    untracked: tuple[str, ...] = ()
    """Source files that git does not know. Only their names are recorded."""
    untracked_stamp: str = ""
    """A digest of their names, sizes and times, which changes when one of them does."""
    config: str = ""
    """The matrix file as `--config` would name it, unless it was the default."""

    host: str = ""
    os: str = ""
    kernel: str = ""
    machine: str = ""
    cpus: int = 0
    memory: int = 0
    image: str = ""
    runner: str = ""
    """gfxmatrix's version."""
    python: str = ""
    packages: dict[str, str] = {}

    variables: dict[str, str] = {}
    """Those that the run inherited and the allow-list names."""
    matrix_variables: dict[str, str] = {}
    job: dict[str, str] = {}
    """The CI or Slurm job: `system`, and any of `url`, `repository`, `run`, `ref`, `artifact` it has."""


def provenance_of(result: CellResult) -> Provenance:
    try:
        return msgspec.convert(result.provenance, Provenance)
    except msgspec.ValidationError as error:
        raise UsageError(f"The provenance in the result of {result.cell} is damaged: {error}") from None
