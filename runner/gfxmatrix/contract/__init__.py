"""The words that every part of gfxmatrix shares. Standard library only, since the plugin imports them too."""
