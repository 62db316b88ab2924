"""What the tests of `on_gpu` leave for the runner to judge. Standard library only."""

import json
from pathlib import Path
from typing import NamedTuple, TypeVar

FOLDER_VARIABLE = "GFXMATRIX_OBSERVATIONS"
DEADLINE, SPIN_SECONDS = 3, 10
COMPARED = {
    "integer": "integer",
    "floating_point": "floating-point",
    "cross_lane": "cross-lane",
    "lds": "LDS",
    "atomics": "atomics",
}
"""The title of each kernel."""


class SeenDevice(NamedTuple):
    """Device 0, as a test's process sees it."""

    visible: int
    arch: str
    uuid: str
    """Its 16 bytes, in hexadecimal."""
    pci_slot: int


class Computed(NamedTuple):
    library: str
    """A digest of the binary."""
    words: list[int]


_Seen = TypeVar("_Seen", SeenDevice, Computed)


def save(folder: Path, cell: str, name: str, seen: SeenDevice | Computed) -> None:
    (folder / f"{cell}.{name}.json").write_text(json.dumps(seen))


def load(folder: Path, cell: str, name: str, kind: type[_Seen]) -> _Seen:
    return kind(*json.loads((folder / f"{cell}.{name}.json").read_text()))
