"""GPU architectures: AMD target ids, NVIDIA compute capabilities, and the CPU."""

import re
from dataclasses import dataclass

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import suggest

_AMD = re.compile(r"gfx([0-9]{1,2})(?:[0-9][0-9a-f]|(?:-[0-9])?-generic)")
_NVIDIA = re.compile(r"sm[-_ ]?([0-9]{2,3}[af]?)")
_FEATURES = ("sramecc+", "sramecc-", "xnack+", "xnack-")
_EXAMPLES = ("gfx90a", "gfx908", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "sm_80", "sm_90", "cpu")
_OTHER_NAMES = {
    "mi1": "gfx908",
    "mi2": "gfx90a",
    "mi35": "gfx950",
    "mi3": "gfx942",
    "a100": "sm_80",
    "h100": "sm_90",
    "h200": "sm_90",
    "host": "cpu",
    "x86": "cpu",
}
_FIRST_WAVE32_GENERATION = 10


@dataclass(frozen=True)
class Arch:
    processor: str
    kind: Vendor
    wavefront: int
    features: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ":".join((self.processor, *self.features))

    @property
    def slug(self) -> str:
        words = (feature[:-1] + ("_on" if feature[-1] == "+" else "_off") for feature in self.features)
        return "_".join((self.processor.replace("sm_", "sm").replace("-", "_"), *words))


def parse_arch(text: str) -> Arch:
    processor, *features = (part.strip() for part in text.lower().split(":"))
    if amd := _AMD.fullmatch(processor):
        for feature in features:
            if feature not in _FEATURES:
                raise ValueError(f"unknown feature {feature!r} in {text!r}. {suggest(feature, _FEATURES)}")
        if len({feature[:-1] for feature in features}) < len(features):
            raise ValueError(f"{text!r} names a feature twice. Keep one setting of each.")
        wavefront = 32 if int(amd[1]) >= _FIRST_WAVE32_GENERATION else 64
        return Arch(processor, Vendor.ROCM, wavefront, tuple(sorted(features)))
    if (nvidia := _NVIDIA.fullmatch(processor)) and not features:
        return Arch(f"sm_{nvidia[1]}", Vendor.CUDA, 32)
    if processor == "cpu" and not features:
        return Arch("cpu", Vendor.HOST, 32)
    raise ValueError(f"unknown arch {text!r}. {_advice(processor)}")


def _advice(typed: str) -> str:
    if capability := re.fullmatch(
        r"(?:compute_)?([0-9]{1,2})\.([0-9])(?:\+ptx)?|compute_([0-9]{2,3})", typed
    ):
        return f"Did you mean 'sm_{''.join(capability.groups(''))}'?"
    if re.match(r"gfx[0-9]+x", typed):
        return "That is a family. Name each of its processors, such as 'gfx942'."
    if inside := _AMD.search(typed):
        return f"Did you mean {':'.join([inside[0], *re.findall('xnack[+-]|sramecc[+-]', typed)])!r}?"
    return suggest(
        next((arch for name, arch in _OTHER_NAMES.items() if typed.startswith(name)), typed), _EXAMPLES
    )
