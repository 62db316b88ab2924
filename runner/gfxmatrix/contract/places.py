"""Where work ran, and what a pass there is evidence of."""

from enum import Flag, auto

from gfxmatrix.contract.words import Word


class Shows(Flag):
    NOTHING = 0
    KERNEL_SOURCE = auto()
    COMPILER = auto()
    """And the toolchain's libraries."""
    ARCH = auto()
    """Its instructions and limits."""
    GPU = auto()
    """And its driver and runtime."""


_MACHINE_CODE = Shows.KERNEL_SOURCE | Shows.COMPILER | Shows.ARCH


class Place(Word):
    DEVICE = "device", "on a device", "a device", _MACHINE_CODE | Shows.GPU
    SIMULATOR = "simulator", "simulated", "the simulator", _MACHINE_CODE
    EMULATOR = "emulator", "emulated", "the emulator", Shows.KERNEL_SOURCE
    CPU = "cpu", "on the CPU", "the CPU", Shows.NOTHING
    NONE = "none", "did not run", "nothing", Shows.NOTHING

    def __init__(self, spelling: str, manner: str, noun: str, shows: Shows) -> None:
        self.manner = manner
        """As in "3 cells emulated"."""
        self.noun = noun
        """As in "it passed on the emulator"."""
        self.shows = shows
        self.is_substitute = Shows.KERNEL_SOURCE in shows and Shows.GPU not in shows
        """Whether kernels ran here in a GPU's place."""

    def speaks_for(self, other: "Place") -> bool:
        """Whether a pass here shows all that a pass there would."""
        return other.shows in self.shows
