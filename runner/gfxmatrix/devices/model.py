"""One GPU, and what was found on the host."""

import re
from dataclasses import dataclass, field

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.matrix.archs import Arch

# Which processors run the code of LLVM's generic targets.
_GENERIC_TARGETS = {
    "gfx9-generic": "gfx90[02469c]",
    "gfx9-4-generic": "gfx942|gfx950",
    "gfx10-1-generic": "gfx101.",
    "gfx10-3-generic": "gfx103.",
    "gfx11-generic": "gfx11[05].",
    "gfx12-generic": "gfx120.",
}


@dataclass(frozen=True, kw_only=True)
class Gpu:
    id: str
    """Unique on the host, and the same under any mask."""
    kind: Vendor
    arch: Arch
    name: str
    memory: int | None = None
    driver: str = ""
    mask: dict[str, str | None] = field(default_factory=dict, compare=False)
    """The variables that pin a child to this GPU alone. None means unset."""
    render_minor: int | None = None
    """The N of an AMD GPU's /dev/dri/renderDN."""
    pci_slot: int | None = None
    """An AMD GPU's bus times 32, plus its device number."""

    def suits(self, arch: Arch) -> bool:
        """Whether a pass here is a pass on `arch`. sm_80 code may run on sm_86, but that is another GPU."""
        if arch.kind != self.kind:
            return False
        if arch.kind == Vendor.CUDA:
            return arch.processor.rstrip("af") == self.arch.processor
        processors = _GENERIC_TARGETS.get(arch.processor, arch.processor)
        same_processor = re.fullmatch(processors, self.arch.processor) is not None
        return same_processor and set(arch.features) <= set(self.arch.features)


@dataclass(frozen=True)
class Inventory:
    gpus: tuple[Gpu, ...] = ()
    notes: tuple[str, ...] = ()
    """Why a GPU may be missing from the list: a mask, a denied device, a probe that hung."""
