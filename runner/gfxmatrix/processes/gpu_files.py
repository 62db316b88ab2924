"""Whether a process has started a GPU's runtime, which then holds the kernel driver open."""

import os

WSL = "/dev/dxg"  # Its one file for every vendor's GPUs.
AMD = ("/dev/kfd", WSL)
ANY = (*AMD, "/dev/nvidia")


def holds_open(prefixes: tuple[str, ...], descriptors: str = "/proc/self/fd") -> bool:
    with os.scandir(descriptors) as entries:
        return any(os.path.realpath(entry).startswith(prefixes) for entry in entries)
