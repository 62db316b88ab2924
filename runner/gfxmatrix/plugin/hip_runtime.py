"""Keep a process to one HIP runtime."""

import ctypes

from gfxmatrix.toolchains.survey import torch_runtime


def load_torchs_runtime() -> None:
    """A wheel of torch loads its own whatever is there, while a kernel library takes one of that soname.

    So with torch's first, all share it, whether a test imports torch earlier, later or never.
    """
    if runtime := torch_runtime():
        ctypes.CDLL(runtime)
