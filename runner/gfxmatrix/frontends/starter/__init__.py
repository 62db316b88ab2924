"""The files that `gfxmatrix init` writes."""
