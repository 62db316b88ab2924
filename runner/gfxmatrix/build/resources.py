"""What each kernel takes of a compute unit, read from AMD code objects or from what ptxas printed."""

import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from gfxmatrix.processes.commands import run_command

# An ELF note: the name's size, the body's size, NT_AMDGPU_METADATA, the name. Its body is MessagePack.
_METADATA_NOTE = re.compile(rb"\x07\0\0\0(.{4})\x20\0\0\0AMDGPU\0\0", re.DOTALL)
_PTXAS_ENTRY = re.compile(
    r"Function properties for (?P<name>\S+)\n\s*(?P<scratch>\d+) bytes stack frame.*\n"
    r".*Used (?P<registers>\d+) registers(?:.*?(?P<shared>\d+) bytes smem)?"
)
_NAMES_PER_CALL = 200


@dataclass(frozen=True, kw_only=True)
class KernelResources:
    name: str
    vgprs: int  # Registers per thread, on NVIDIA.
    sgprs: int | None  # NVIDIA reports none.
    lds: int  # Static shared memory, in bytes per block.
    scratch: int  # Bytes per lane.


def read_resources(files: Iterable[Path]) -> tuple[KernelResources, ...]:
    """`files` are binaries that embed AMD code objects, or nvcc's saved output."""
    found = {
        kernel.name: kernel
        for file in files
        for kernel in (
            _from_ptxas(file.read_text()) if file.suffix == ".log" else _from_notes(file.read_bytes())
        )
    }
    named = (replace(found[symbol], name=name) for symbol, name in _demangled(list(found)))
    return tuple(sorted(named, key=lambda kernel: kernel.name))


def _from_notes(binary: bytes) -> Iterator[KernelResources]:
    for note in _METADATA_NOTE.finditer(binary):
        (size,) = struct.unpack("<I", note[1])
        for kernel in msgspec.msgpack.decode(binary[note.end() : note.end() + size]).get(
            "amdhsa.kernels", ()
        ):
            yield KernelResources(
                name=kernel[".name"],
                vgprs=kernel[".vgpr_count"],
                sgprs=kernel[".sgpr_count"],
                lds=kernel[".group_segment_fixed_size"],
                scratch=kernel[".private_segment_fixed_size"],
            )


def _from_ptxas(output: str) -> Iterator[KernelResources]:
    for entry in _PTXAS_ENTRY.finditer(output):
        yield KernelResources(
            name=entry["name"],
            vgprs=int(entry["registers"]),
            sgprs=None,
            lds=int(entry["shared"] or 0),
            scratch=int(entry["scratch"]),
        )


def _demangled(symbols: list[str]) -> Iterator[tuple[str, str]]:
    for start in range(0, len(symbols), _NAMES_PER_CALL):
        batch = symbols[start : start + _NAMES_PER_CALL]
        finished = run_command(["c++filt", "--no-params", *batch], timeout=60)
        yield from zip(batch, finished.output.splitlines() if finished.ok else batch, strict=True)
