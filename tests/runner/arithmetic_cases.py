"""Checks single instructions against references that numpy or exact fractions compute."""

import atexit
import functools
import math
import shutil
import tempfile
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from real_toolchains import any_hip, hip
from tests.differential import inputs
from tests.differential.bench import Bench, Target
from tests.differential.instructions import run_instructions

COUNT = 512
NEAREST, UP, DOWN, TO_ZERO = range(4)


@functools.cache
def _bench_of(installed):
    folder = Path(tempfile.mkdtemp(prefix="gfxmatrix-bench-"))
    atexit.register(shutil.rmtree, folder)
    return Bench(installed, folder)


@functools.cache
def bench_for(arch):
    """The oldest toolchain's, or for an arch that it does not know, ROCm 7.2's."""
    oldest = _bench_of(any_hip())
    return oldest if oldest.knows(arch) else _bench_of(hip("rocm7.2"))


@dataclass
class Case:
    """`wanted` is the low end of v[8:9]: one array, or a tuple of the elements packed there."""

    assembly: str
    sources: tuple
    wanted: object
    units: int = 0  # How far off it may be, in the last place.


def samples(dtype, seed):
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return inputs.floats(random, COUNT, dtype)
    return inputs.integers(random, COUNT).astype(dtype)


def three(dtype):
    return tuple(samples(dtype, seed) for seed in range(3))


def packed(*elements):
    rows = np.stack(elements, axis=1)
    return rows.view(f"u{rows[0].nbytes}")[:, 0]


def with_mode(assembly, rounding=NEAREST, denormals=3, more=0):
    """`denormals`: bit 0 keeps those of sources, and bit 1 those of results."""
    mode = rounding * 0x05 + denormals * 0x50 + more
    return f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 24), {mode}; {assembly}"


def exactly(function, dtype, rounding, *sources):
    """`function` on fractions, rounded once. Zeros, infinities and NaNs are taken from float arithmetic."""
    info = np.finfo(dtype)
    results = function(*(source.astype(np.longdouble) for source in sources)).astype(dtype)
    for at, values in enumerate(zip(*(source.tolist() for source in sources), strict=True)):
        if not all(map(math.isfinite, values)):
            continue
        if not (exact := function(*map(Fraction, values))):
            if rounding == DOWN and len(values) > 1:  # Then a sum of opposites is -0.
                results[at] = -function(-values[0], *values[1:-1], -values[-1])
            continue
        exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
        unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
        rounded = (round, math.ceil, math.floor, math.trunc)[rounding](exact / unit) * unit
        if abs(rounded) > Fraction(float(info.max)):
            rounded = math.inf if rounding in (NEAREST, UP if exact > 0 else DOWN) else info.max
        results[at] = math.copysign(rounded, -1 if exact < 0 else 1)
    return results


def wrong_places(got, wanted, units=0):
    """Any NaN does for a NaN."""
    apart = abs(inputs.words(got).astype(object) - inputs.words(wanted).astype(object))
    return np.flatnonzero((apart > units) & ~((got != got) & (wanted != wanted)))


def check(arch, make_cases, wave=None):
    target = Target(arch, wave or (64 if arch.startswith("gfx9") else 32))
    bench = bench_for(arch)
    with np.errstate(all="ignore"):
        cases = list(make_cases())
        results = run_instructions(bench, target, [(case.assembly, case.sources) for case in cases])
        wrong = []
        for case, result in zip(cases, results, strict=True):
            for index, wanted in enumerate(case.wanted if isinstance(case.wanted, tuple) else (case.wanted,)):
                got = result.view(wanted.dtype).reshape(COUNT, -1)[:, index]
                for at in wrong_places(got, wanted, case.units)[:1]:
                    sources = ", ".join(str(source[at]) for source in case.sources)
                    wrong.append(f"{case.assembly} of {sources} gives {got[at]}, not {wanted[at]}")
    assert not wrong, "\n".join(wrong)
