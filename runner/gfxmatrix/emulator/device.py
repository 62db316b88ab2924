"""A cell's arch, as native/device.cpp reads it. One build serves several archs, so this comes at run time."""

from enum import IntFlag, auto

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.matrix.archs import Arch, Fp8, Limits


class _Feature(IntFlag):
    """As in native/include/gfxemu/launch.h."""

    FP8_OCP = auto()
    FP8_FNUZ = auto()
    SIGNED_DOT = auto()
    MIXED_SIGN_DOT = auto()


def describe_device(arch: Arch) -> str:
    major, minor = _capability(arch)
    values = {
        "arch": ":".join((arch.processor, *arch.all_features)),
        "major": major,
        "minor": minor,
        "shared_bytes": arch.shared_bytes,
        "threads_per_compute_unit": (arch.limits or Limits).threads_per_compute_unit,
        "l2_bytes": arch.limits.l2_mib << 20 if arch.limits else 0,
        "lacks": _lacking(arch).value,
    }
    return " ".join(f"{name}={value}" for name, value in values.items())


def _capability(arch: Arch) -> tuple[int, int]:
    digits = arch.processor.removeprefix("gfx")[:-1]
    return divmod(int(digits) if digits.isdigit() else arch.capability, 10)


def _lacking(arch: Arch) -> _Feature:
    lacking = _Feature(0)
    if arch.kind is Vendor.ROCM:
        is_rdna3_or_later = arch.processor.startswith(("gfx11", "gfx12"))
        lacking |= _Feature.SIGNED_DOT if is_rdna3_or_later else _Feature.MIXED_SIGN_DOT
    if arch.fp8:  # Without the instructions, HIP has both families in software.
        lacking |= _Feature.FP8_OCP if arch.fp8 is Fp8.FNUZ else _Feature.FP8_FNUZ
    return lacking
