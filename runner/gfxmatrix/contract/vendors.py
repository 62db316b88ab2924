"""Whose toolchains and processors a cell uses."""

from gfxmatrix.contract.words import Word


class Vendor(Word):
    ROCM = "rocm", "ROCm"
    CUDA = "cuda", "CUDA"
    HOST = "host", "the host"

    def __init__(self, spelling: str, platform: str) -> None:
        self.platform = platform


GPU_VENDORS = (Vendor.ROCM, Vendor.CUDA)
