"""The path under which `gfxmatrix.nox` was first released."""

from gfxmatrix.nox import register_sessions

__all__ = ["register_sessions"]
