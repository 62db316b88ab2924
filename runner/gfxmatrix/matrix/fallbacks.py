"""What `[run] without_gpu` may ask of a cell whose GPU or toolchain is missing."""

from gfxmatrix.contract.words import Word


class Fallback(Word):
    SIMULATE = "simulate", False
    EMULATE = "emulate", False
    BUILD = "build", False
    SKIP = "skip", True
    FAIL = "fail", True

    def __init__(self, spelling: str, is_final: bool) -> None:
        self.is_final = is_final
        """It can always be done, so nothing after it in a list would be tried."""
