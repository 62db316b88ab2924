"""What source can tell about a cell while it compiles. Cells that are alike in this share a build."""

from collections.abc import Sequence
from dataclasses import dataclass

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.matrix.archs import Fp8
from gfxmatrix.matrix.model import Cell

_NEWEST_HIP, _NEWEST_CUDA = (7, 2), (13, 0)


@dataclass(frozen=True)
class Dialect:
    vendor: Vendor
    """A host cell has no vendor to agree with, and takes all that any version of HIP declares."""
    version: tuple[int, int]
    wavefront: int
    fp8: Fp8 | None = None

    @classmethod
    def of(cls, cell: Cell, sources: Sequence[str] = ()) -> "Dialect":
        arch = cell.arch
        if not cell.toolchain.version:
            is_cuda = any(source.endswith(".cu") for source in sources)  # which takes HIP too, as nvcc does
            return cls(
                *((Vendor.CUDA, _NEWEST_CUDA) if is_cuda else (Vendor.HOST, _NEWEST_HIP)), arch.wavefront
            )
        major, minor, *_ = cell.toolchain.version.release
        # Only fp8 cells pay for a build of their family's own.
        fp8 = arch.fp8 if cell.dtype.name.startswith("float8") else None
        return cls(cell.toolchain.kind, (major, minor), arch.wavefront, fp8)

    @property
    def name_parts(self) -> list[str]:
        major, minor = self.version
        language = [] if self.vendor is Vendor.HOST else [f"{self.vendor}{major}{minor}"]
        return [*language, f"wave{self.wavefront}", *([self.fp8.name.lower()] if self.fp8 else [])]

    @property
    def title(self) -> str:
        major, minor = self.version
        language = "" if self.vendor is Vendor.HOST else f" as {self.vendor.platform} {major}.{minor}"
        return f"wave{self.wavefront}{language}{f' with {self.fp8.name} fp8' if self.fp8 else ''}"

    @property
    def macros(self) -> dict[str, int]:
        major, minor = self.version
        macros = {
            "GFXMATRIX_WAVEFRONT": self.wavefront,
            "GFXEMU_AMD": int(self.vendor is Vendor.ROCM),
            "GFXEMU_CUDA": int(self.vendor is Vendor.CUDA),
            "GFXEMU_MAJOR": major,
            "GFXEMU_MINOR": minor,
        }
        if self.fp8:
            macros[self.fp8.macro] = 1
        if self.vendor is Vendor.CUDA:
            versions = {"__CUDACC_VER_MAJOR__": major, "__CUDACC_VER_MINOR__": minor}
            return macros | {"__CUDACC__": 1, "__NVCC__": 1} | versions
        if self.vendor is Vendor.HOST or self.version < (7, 2):
            macros |= dict.fromkeys(["__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"], self.wavefront)
        return macros | {"__HIP__": 1, "__HIPCC__": 1, "__HIP_PLATFORM_AMD__": 1}
