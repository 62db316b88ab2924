"""Float instructions where random programs do not go: other modes, NaNs, and the ends of the range."""

from fractions import Fraction

import numpy as np
import pytest

from arithmetic_cases import (
    COUNT,
    DOWN,
    NEAREST,
    TO_ZERO,
    UP,
    Case,
    bench_for,
    check,
    exactly,
    packed,
    samples,
    three,
    with_mode,
    wrong_places,
)
from tests.differential import inputs
from tests.differential.bench import Target
from tests.differential.instructions import LANES, run_bare

TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64}
IEEE_MODE, SATURATE_F16 = 1 << 9, 1 << 23


def instruction(stem, kind, sources):
    registers = [f"v[{first}:{first + 1}]" if kind == "f64" else f"v{first}" for first in (8, 2, 4, 6)]
    return f"v_{stem}_{kind} {', '.join(registers[: 1 + sources])}"


def flushed(values):
    return np.where(abs(values) < np.finfo(values.dtype).tiny, np.copysign(0, values), values).astype(
        values.dtype
    )


def rounding_modes():
    for rounding in (NEAREST, UP, DOWN, TO_ZERO):
        for kind, dtype in TYPES.items():
            a, b, c = three(dtype)
            for stem, sources, function in (
                ("add", (a, b), lambda a, b: a + b),
                ("fma", (a, b, c), lambda a, b, c: a * b + c),
            ):
                wanted = exactly(function, dtype, rounding, *sources)
                yield Case(with_mode(instruction(stem, kind, len(sources)), rounding), sources, wanted)
            yield Case(with_mode(instruction("rndne", kind, 1), rounding), (a,), np.rint(a))
        for assembly, source, dtype in (
            ("v_cvt_f16_f32 v8, v2", samples(np.float32, 3), np.float16),
            ("v_cvt_f32_f64 v8, v[2:3]", samples(np.float64, 3), np.float32),
            ("v_cvt_f32_u32 v8, v2", samples(np.uint32, 3) | 1, np.float32),
        ):
            wanted = exactly(lambda a: a, dtype, rounding, source)
            yield Case(with_mode(assembly, rounding), (source,), wanted)


def denormal_modes():
    for kind, dtype in TYPES.items():
        a, b, _ = three(dtype)
        a[::2] = np.finfo(dtype).tiny * samples(np.int8, 4)[::2] / 64
        for denormals in range(4):
            product = a * b if denormals & 1 else flushed(a) * flushed(b)
            assembly = with_mode(instruction("mul", kind, 2), denormals=denormals)
            yield Case(assembly, (a, b), product if denormals & 2 else flushed(product))
    a, b, c = three(np.float32)
    yield Case("v_mad_f32 v8, v2, v4, v6", (a, b, c), flushed(flushed(flushed(a) * flushed(b)) + flushed(c)))
    yield Case("v_rcp_f32 v8, v2", (a,), flushed(1 / flushed(a)))
    yield Case("v_mul_legacy_f32 v8, v2, v4", (a, b), np.where((a == 0) | (b == 0), 0, a * b))
    limited = np.where(np.isfinite(a), np.clip(a, -65504, 65504), a).astype(np.float16)
    yield Case(with_mode("v_cvt_f16_f32 v8, v2", more=SATURATE_F16), (a,), limited)


QUIET, SIGNALLING, QUIETED, INVALID = 0x7FC00001, 0x7F800002, 0x7FC00002, 0xFFC00000
ONE, INFINITY, MINUS_ZERO = 0x3F800000, 0x7F800000, 0x80000000


def to_the_bit(assembly, *rows):
    *sources, wanted = (np.resize(np.uint32(column), COUNT) for column in zip(*rows, strict=True))
    return Case(assembly, sources, wanted)


def nans_before_gfx12():
    yield to_the_bit(
        "v_sub_f32 v8, v2, v4",
        (INFINITY, INFINITY, INVALID),
        (QUIET, SIGNALLING, QUIET),
        (ONE, SIGNALLING, QUIETED),
    )
    numbers = [(QUIET, ONE, ONE), (ONE, QUIET, ONE), (0, MINUS_ZERO, MINUS_ZERO), (MINUS_ZERO, 0, MINUS_ZERO)]
    yield to_the_bit(with_mode("v_min_f32 v8, v2, v4", more=IEEE_MODE), *numbers, (ONE, SIGNALLING, QUIETED))
    yield to_the_bit(with_mode("v_min_f32 v8, v2, v4"), *numbers, (ONE, SIGNALLING, ONE))
    yield to_the_bit("v_med3_f32 v8, v2, v4, v6", (INFINITY, 0, ONE, ONE), (ONE, QUIET, INFINITY, ONE))
    yield to_the_bit("v_cvt_i32_f32 v8, v2", (QUIET, 0), (INFINITY, 0x7FFFFFFF), (0xFF800000, 0x80000000))
    yield to_the_bit("v_cvt_u32_f32 v8, v2", (QUIET, 0), (INFINITY, 0xFFFFFFFF), (0xFF800000, 0))
    classes = (SIGNALLING, QUIET, 0xFF800000, 0xBF800000, 0x80000001, MINUS_ZERO, 0, 1, ONE, INFINITY)
    yield to_the_bit(
        "v_cmp_class_f32 vcc, v2, v4; v_cndmask_b32 v8, 0, 1, vcc",
        *((value, 1 << bit, bit == its) for its, value in enumerate(classes) for bit in range(10)),
    )


def nans_on_gfx12():
    yield to_the_bit(
        "v_max_num_f32 v8, v2, v4", (ONE, SIGNALLING, ONE), (SIGNALLING, QUIET, QUIETED), (MINUS_ZERO, 0, 0)
    )
    yield to_the_bit(
        "v_maximum_f32 v8, v2, v4", (ONE, QUIET, QUIET), (QUIET, SIGNALLING, QUIETED), (MINUS_ZERO, 0, 0)
    )
    a, b, c = (each + np.float16(0) for each in three(np.float16))
    yield Case("v_minimummaximum_f16 v8, v2, v4, v6", (a, b, c), np.maximum(np.minimum(a, b), c))
    yield Case("v_min3_num_f16 v8, v2, v4, v6", (a, b, c), np.fmin(np.fmin(a, b), c))


def functions_of_one_source():
    turn = 8 * np.arctan(np.longdouble(1))
    for kind, dtype in TYPES.items():
        a = samples(dtype, 5)
        significand, exponent = np.frexp(a)
        yield Case(instruction("frexp_mant", kind, 1), (a,), significand)
        yield Case(
            instruction("fract", kind, 1), (a,), np.minimum(a - np.floor(a), np.nextafter(dtype(1), dtype(0)))
        )
        by = (samples(np.int16, 6) % (5 * np.finfo(dtype).maxexp) - 2.5 * np.finfo(dtype).maxexp).astype(
            np.int32
        )
        yield Case(instruction("ldexp", kind, 1) + ", v4", (a, by), np.ldexp(a, by))
        if kind == "f64":
            yield Case("v_frexp_exp_i32_f64 v8, v[2:3]", (a,), np.where(np.isfinite(a), exponent, 0))
            continue
        flush = flushed if kind == "f32" else np.asarray
        for stem, function in {
            "exp": np.exp2,
            "log": np.log2,
            "sqrt": np.sqrt,
            "rsq": lambda x: 1 / np.sqrt(x),
        }.items():
            wanted = flush(function(flush(a).astype(np.longdouble)).astype(dtype))
            yield Case(instruction(stem, kind, 1), (a,), wanted, units=1)
        angle = np.where(np.fmod(a, 0.25) == 0, dtype(0.3), a)
        for stem, function in {"sin": np.sin, "cos": np.cos}.items():
            wanted = function(turn * np.fmod(angle, 1).astype(np.longdouble)).astype(dtype)
            yield Case(instruction(stem, kind, 1), (angle,), wanted, units=1)


def packing():
    a, b, _ = three(np.float32)
    halves = tuple(exactly(lambda x: x, np.float16, TO_ZERO, x) for x in (a, b))
    yield Case("v_cvt_pkrtz_f16_f32 v8, v2, v4", (a, b), halves)
    normalised = tuple(
        np.rint(np.clip(np.nan_to_num(x), -1, 1).astype(float) * 32767).astype(np.int16) for x in (a, b)
    )
    yield Case("v_cvt_pknorm_i16_f32 v8, v2, v4", (a, b), normalised)
    x, y, z = three(np.float16)
    wanted = exactly(lambda a, b, c: a * b + c, np.float32, NEAREST, y, -a, abs(z))
    assembly = "v_fma_mix_f32 v8, v2, -v4, |v6| op_sel:[1,0,0] op_sel_hi:[1,0,1]"
    yield Case(assembly, (packed(x, y), a, z), wanted)


def inline_constants():
    for kind, dtype in TYPES.items():
        a = samples(dtype, 0)
        for constant in (-4.0, 0.5, 1 / (2 * np.pi)):
            # The double that the hardware has for 1/(2 pi) is one below the nearest.
            value = np.nextafter(constant, 0) if kind == "f64" and constant % 0.5 else constant
            yield Case(f"{instruction('mul', kind, 1)}, {value}", (a,), a * dtype(value))


def cube_maps():
    directions = [(3, 1, 2), (-3, 1, 2), (1, 3, 2), (1, -3, 2), (1, 2, 3), (1, 2, -3)]
    sources = [np.resize(np.float32(column), COUNT) for column in zip(*directions, strict=True)]
    for name, wanted in {
        "id": range(6),
        "sc": (-2, 2, 1, 1, 1, -1),
        "tc": (-1, -1, 2, -2, -2, -2),
        "ma": (6, -6),
    }.items():
        yield Case(f"v_cube{name}_f32 v8, v2, v4, v6", sources, np.resize(np.float32(wanted), COUNT))


@pytest.mark.parametrize(
    ("cases", "arch"),
    [
        (rounding_modes, "gfx90a"),
        (denormal_modes, "gfx908"),
        (nans_before_gfx12, "gfx942"),
        (nans_on_gfx12, "gfx1201"),
        (functions_of_one_source, "gfx1100"),
        (packing, "gfx1030"),
        (inline_constants, "gfx90a"),
        (cube_maps, "gfx1030"),
    ],
)
def test_instructions(cases, arch):
    check(arch, cases)


def hard_quotients(dtype, count):
    """All exponents, and quotients at or beside the ties among the denormals and at the edge of overflow."""
    random, info = np.random.default_rng(0), np.finfo(dtype)
    denominators = inputs.floats(random, count, dtype)
    ties = (
        random.integers(0, 1 << random.integers(1, info.nmant + 2, count)) + np.longdouble(0.5)
    ) * info.smallest_subnormal
    large = np.ldexp(random.uniform(1, 2, count), random.integers(0, info.maxexp, count)).astype(dtype)
    any_bits = random.integers(0, 1 << 64, (2, count), np.uint64).astype(f"u{info.bits // 8}").view(dtype)
    pairs = [
        (inputs.floats(random, count, dtype), denominators),
        ((ties * large).astype(dtype), large),
        (info.max * denominators, denominators),
        any_bits,
    ]
    return np.hstack(pairs)


@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("double", np.float64)])
@pytest.mark.parametrize("target", [Target("gfx90a", 64), Target("gfx1100", 32)], ids=str)
@np.errstate(all="ignore")
def test_division_is_exact(target, name, dtype):
    a, b = both = hard_quotients(dtype, 1 << 14)
    body = f"auto* a = (const {name}*)in + AT; (({name}*)out)[AT] = a[0] / a[{len(a)}];"
    (got,) = run_bare(bench_for(target.arch), target, [body], both, a, blocks=len(a) // LANES)
    wrong = [(a[at], b[at], got[at]) for at in wrong_places(got, a / b)]
    # The sequence for doubles is one refinement shorter, and may miss an exact tie between denormals.
    ties = (
        [each for each in wrong if Fraction(each[0]) / Fraction(each[1]) * 2**1075 % 2 == 1]
        if name == "double"
        else []
    )
    assert wrong == ties
    assert not wrong_places(got, a / b, units=1).size
