"""GPU architectures: AMD target ids, NVIDIA compute capabilities, and the CPU."""

import json
import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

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
# As TheRock groups them: data centre, discrete and integrated. Its `dcgpu-all` alone leaves out gfx906.
_BY_MARKET = {
    "dcgpu": "gfx906 gfx908 gfx90a gfx942 gfx950",
    "dgpu": "gfx906 gfx1010 gfx1011 gfx1012 gfx1030 gfx1031 gfx1032 gfx1034 gfx1100 gfx1101 gfx1102 "
    "gfx1200 gfx1201",
    "igpu": "gfx1033 gfx1035 gfx1036 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153",
}
_FIRST_WAVE32_GENERATION = 10

Family = Literal["gfx908", "gfx90a", "gfx942", "gfx950", "gfx10", "gfx11", "gfx12"]


@dataclass(frozen=True)
class Limits:
    """An AMD processor as HIP reports it, taking the sizes of one product that has it."""

    family: Family  # Processors of one family share an instruction set.
    generic_target: str | None
    compute_units: int  # HIP's multiprocessors: on RDNA, each is a pair of compute units.
    memory_gib: int
    l2_mib: int
    lds_bytes: int = 64 << 10  # For one workgroup, static and dynamic together.
    threads_per_compute_unit: int = 2048
    threads_per_workgroup: int = 1024
    scratch_bytes_per_lane: int = (128 << 10) - 16
    default_features: tuple[str, ...] = ()


_INSTINCT = ("sramecc+", "xnack-")
LIMITS = {
    "gfx908": Limits("gfx908", None, 120, 32, 8, threads_per_compute_unit=2560, default_features=_INSTINCT),
    "gfx90a": Limits("gfx90a", None, 104, 64, 8, default_features=_INSTINCT),
    "gfx942": Limits("gfx942", "gfx9-4-generic", 304, 192, 4, default_features=_INSTINCT),
    "gfx950": Limits("gfx950", "gfx9-4-generic", 256, 288, 4, 160 << 10, default_features=_INSTINCT),
    "gfx1030": Limits("gfx10", "gfx10-3-generic", 30, 32, 4),
    "gfx1100": Limits("gfx11", "gfx11-generic", 48, 24, 6),
    "gfx1101": Limits("gfx11", "gfx11-generic", 30, 16, 4),
    "gfx1102": Limits("gfx11", "gfx11-generic", 16, 8, 2),
    "gfx1103": Limits("gfx11", "gfx11-generic", 6, 8, 2),
    "gfx1200": Limits("gfx12", "gfx12-generic", 16, 16, 4),
    "gfx1201": Limits("gfx12", "gfx12-generic", 32, 16, 8),
}

# The most shared memory that a block may ask for, by compute capability. Any other has the default.
_NVIDIA_SHARED_KIB = {70: 96, 75: 64, 80: 163, 86: 99, 87: 163, 89: 99, 90: 227, 100: 227, 103: 227, 120: 99}
_NVIDIA_DEFAULT_SHARED_KIB = 48
_FIRST_NVIDIA_WITH_FP8 = 89


class Fp8(Enum):
    """The two families of 8-bit floats. No GPU has both."""

    OCP = auto()
    FNUZ = auto()

    @property
    def macro(self) -> str:
        return f"GFXMATRIX_FP8_{self.name}"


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
    def limits(self) -> Limits | None:
        return LIMITS.get(self.processor)

    @property
    def all_features(self) -> tuple[str, ...]:
        """Those that it names, and its product's defaults for the rest."""
        defaults = (self.limits or Limits).default_features
        return tuple({each[:-1]: each for each in (*defaults, *self.features)}.values())

    @property
    def capability(self) -> int:
        """NVIDIA's compute capability, such as 90. Any other arch has 0."""
        return int(self.processor.removeprefix("sm_").rstrip("af")) if self.kind is Vendor.CUDA else 0

    @property
    def shared_bytes(self) -> int:
        """The most that one workgroup can have, static and dynamic together."""
        if self.kind is Vendor.CUDA:
            return _NVIDIA_SHARED_KIB.get(self.capability, _NVIDIA_DEFAULT_SHARED_KIB) << 10
        return (self.limits or Limits).lds_bytes

    @property
    def fp8(self) -> Fp8 | None:
        """The family that its instructions convert."""
        if self.processor in ("gfx940", "gfx941", "gfx942"):
            return Fp8.FNUZ
        has_ocp = self.processor.startswith(("gfx950", "gfx12")) or self.capability >= _FIRST_NVIDIA_WITH_FP8
        return Fp8.OCP if has_ocp else None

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


def parse_archs(text: str) -> list[Arch]:
    """An arch, one of TheRock's families, or a list of such as CMake and PyTorch's builds take them."""
    words = re.split(r"\s*[;,]\s*|(?<=[\w+-])(?<!\bsm)\s+(?=gfx|sm|\d)", text.strip().lower())
    names = (name for word in words if word for name in _members(word) or [word])
    if len(words) > 1 and all(capabilities := list(map(_capability, words))):
        raise ValueError(f"{text!r} is a list of compute capabilities. Write {json.dumps(capabilities)}.")
    return list(dict.fromkeys(map(parse_arch, names))) or [parse_arch(text)]


def _members(family: str) -> list[str]:
    """Of `gfx94x-dcgpu`, `gfx110x-all`, `gfx110x` or `dcgpu-all`. Empty for anything else."""
    found = re.fullmatch(
        r"(gfx\d{2,3}x)|(gfx\d{2,3}[\da-fx])-(all|dcgpu|dgpu|igpu)|(dcgpu|dgpu|igpu)-all", family
    )
    if not found:
        return []
    prefix, market = (found[1] or found[2] or "").removesuffix("x"), found[3] or found[4] or "all"
    members = {
        name for each, names in _BY_MARKET.items() if market in (each, "all") for name in names.split()
    }
    if market == "dcgpu" and not prefix:
        members.remove("gfx906")
    chosen = (name for name in members if not prefix or prefix in (name, name[:-1]))
    return sorted(chosen, key=lambda name: (len(name), name))


def _capability(typed: str) -> str | None:
    """From NVIDIA's arch as CMake, PyTorch or nvcc write it."""
    found = re.fullmatch(r"(?:compute_)?(\d{1,2})\.?(\d[af]?)(?:\+ptx|-real|-virtual)?", typed)
    return f"sm_{found[1]}{found[2]}" if found else None


def _advice(typed: str) -> str:
    if capability := _capability(typed):
        return f"Did you mean {capability!r}?"
    if members := _members(typed):
        return f"That is a family. Name one of its processors here: {', '.join(members)}."
    if prefix := re.match(r"gfx\d+(?=x)", typed):
        return f"That is a family whose members are not known. Name each, such as '{prefix[0]}0'."
    if typed in ("all", "all-major", "native", "auto"):
        return (
            "The cells are the same on every machine, so name each arch. `gfxmatrix doctor` shows this one's."
        )
    if inside := _AMD.search(typed):
        return f"Did you mean {':'.join([inside[0], *re.findall('xnack[+-]|sramecc[+-]', typed)])!r}?"
    return suggest(
        next((arch for name, arch in _OTHER_NAMES.items() if typed.startswith(name)), typed), _EXAMPLES
    )
