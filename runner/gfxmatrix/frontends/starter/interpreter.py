"""The Python in which a project's suite passes, where gfxmatrix is installed in another."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

_MARKS_AN_ENVIRONMENT = ("conda-meta", "pyvenv.cfg")
_MARKS_A_TOOLS_OWN = ("pipx_metadata.json", "uv-receipt.toml")


def active_python() -> str | None:
    """Its name on PATH, so that the matrix serves on other machines too. None if gfxmatrix's own will do."""
    pytest = shutil.which("pytest")
    name = next(filter(shutil.which, ("python", "python3")), None)
    if not (pytest and name):
        return None
    prefix = Path(shutil.which(name) or "").parent.parent
    is_active = _has_any(prefix, _MARKS_AN_ENVIRONMENT) and Path(pytest).parent.parent == prefix
    is_other = not prefix.samefile(sys.prefix)
    return name if is_other and (is_active or _has_any(Path(sys.prefix), _MARKS_A_TOOLS_OWN)) else None


def _has_any(prefix: Path, names: Sequence[str]) -> bool:
    return any((prefix / name).exists() for name in names)
