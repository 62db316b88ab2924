from gfxmatrix.nox import register_sessions

register_sessions()
