"""Conversions to and from floats of 8 bits and fewer, against ml_dtypes."""

import functools

import ml_dtypes
import numpy as np
import pytest

from arithmetic_cases import COUNT, Case, bench_for, check, packed, samples, with_mode
from tests.differential.bench import Target
from tests.differential.instructions import LANES, run_bare

FNUZ = {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz}
OCP = {"fp8": ml_dtypes.float8_e4m3fn, "bf8": ml_dtypes.float8_e5m2}
WIDE = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
CODES = np.resize(np.arange(256, dtype=np.uint8), COUNT)
OLD = samples(np.uint8, 9)  # What the rest of the destination holds, and must keep.
BEFORE = packed(OLD, OLD, OLD, OLD)
SCALE = (2.0 ** (samples(np.uint8, 8) % 9 - 4.0)).astype(np.float32)


def near_values_of(dtype, seed):
    """Every value, and ties, other numbers and the specials among them."""
    values = CODES.view(dtype).astype(np.float32)
    ties = (values + np.roll(values, 1)) / 2
    return np.choose(
        np.random.default_rng(seed).integers(0, 4, COUNT), [values, ties, ties, samples(np.float32, seed)]
    )


def conversions(formats, third_byte, high_half, to_byte_2):
    for name, dtype in formats.items():
        values, reverse = CODES.view(dtype).astype(np.float32), CODES[::-1]
        word = packed(OLD, OLD, CODES, reverse)
        yield Case(f"v_cvt_f32_{name}{third_byte}", (word,), values)
        yield Case(f"v_cvt_pk_f32_{name}{high_half}", (word,), (values, values[::-1]))
        a, b = near_values_of(dtype, 0), near_values_of(dtype, 1)
        assembly = f"v_cvt_pk_{name}_f32 v8, v2, v4"
        yield Case(assembly, (a, b, a, BEFORE), (a.astype(dtype), b.astype(dtype), OLD, OLD))
        yield Case(
            f"{assembly} op_sel:[0,0,1]", (a, b, a, BEFORE), (OLD, OLD, a.astype(dtype), b.astype(dtype))
        )
        top = float(ml_dtypes.finfo(dtype).max)
        limited = np.where(np.isfinite(a), np.clip(a, -top, top), a).astype(dtype)
        yield Case(with_mode(assembly, more=1 << 23), (a, b), limited)

        # A quarter of the way to the next value, a number goes there for a quarter of the random words.
        codes, random = CODES % 0x70, samples(np.uint32, 2)
        between = np.average([(codes + step).view(dtype).astype(np.float32) for step in (0, 1)], 0, (3, 1))
        wanted = codes + (random >= 0xC0000000)
        sources = (between.astype(np.float32), random, random, BEFORE)
        yield Case(f"v_cvt_sr_{name}_f32 v8, v2, v4 {to_byte_2}", sources, (OLD, OLD, wanted, OLD))


ON_GFX9 = ("_sdwa v8, v2 src0_sel:BYTE_2", "_sdwa v[8:9], v2 src0_sel:WORD_1", "op_sel:[0,0,0,1]")
ON_GFX12 = ("_e64 v8, v2 byte_sel:2", "_e64 v[8:9], v2 op_sel:[1,0]", "byte_sel:2")


@pytest.mark.parametrize(
    ("arch", "formats", "spelling"),
    [("gfx942", FNUZ, ON_GFX9), ("gfx950", OCP, ON_GFX9), ("gfx1201", OCP, ON_GFX12)],
)
def test_fp8(arch, formats, spelling):
    check(arch, functools.partial(conversions, formats, *spelling))


def scaled_conversions():
    scale = SCALE * np.float32(1.75)  # Only its exponent counts.
    a, b = samples(np.float32, 0), samples(np.float32, 1)
    for name in ("f16", "bf16"):
        yield Case(f"v_cvt_pk_{name}_f32 v8, v2, v4", (a, b), (a.astype(WIDE[name]), b.astype(WIDE[name])))
    for name, dtype in OCP.items():
        values, word = CODES.view(dtype).astype(np.float32) * SCALE, packed(OLD, OLD, CODES, CODES)
        yield Case(f"v_cvt_scalef32_f32_{name} v8, v2, v4 op_sel:[0,1,0]", (word, scale), values)
        for wide, wide_type in WIDE.items():
            result = "v[8:9]" if wide == "f32" else "v8"
            assembly = f"v_cvt_scalef32_pk_{wide}_{name} {result}, v2, v4 op_sel:[1,0,0]"
            yield Case(assembly, (word, scale), (values.astype(wide_type),) * 2)
        a, b = near_values_of(dtype, 0) * SCALE, near_values_of(dtype, 1) * SCALE
        wanted = (OLD, OLD, (a / SCALE).astype(dtype), (-b / SCALE).astype(dtype))
        yield Case(
            f"v_cvt_scalef32_pk_{name}_f32 v8, v2, -v4, v6 op_sel:[0,0,0,1]", (a, b, scale, BEFORE), wanted
        )
    fp4 = ml_dtypes.float4_e2m1fn
    halves = tuple(
        (nibble.view(fp4).astype(np.float32) * SCALE).astype(np.float16)
        for nibble in (CODES & 15, CODES >> 4)
    )
    yield Case("v_cvt_scalef32_pk_f16_fp4 v8, v2, v4 op_sel:[1,0,0]", (packed(OLD, CODES), scale), halves)
    sources = (packed(*halves), scale, scale, BEFORE)
    yield Case("v_cvt_scalef32_pk_fp4_f16 v8, v2, v4 op_sel:[0,0,1,0]", sources, (OLD, CODES, OLD, OLD))


def test_scaled_conversions():
    check("gfx950", scaled_conversions)


@pytest.mark.parametrize(
    ("name", "dtype"), [("fp6", ml_dtypes.float6_e2m3fn), ("bf6", ml_dtypes.float6_e3m2fn)]
)
def test_32_floats_go_to_6_bits_and_back(name, dtype):
    values = np.random.default_rng(0).normal(0, 16, (LANES, 2, 16)).astype(np.float32)
    body = f"""
        auto* halves = (const Registers<16>*)in + 2 * AT; Registers<6> narrow; Registers<32> wide;
        asm("v_cvt_scalef32_2xpk16_{name}_f32 %0, %1, %2, 4.0"
            : "=&v"(narrow) : "v"(halves[0]), "v"(halves[1]));
        asm("v_cvt_scalef32_pk32_f32_{name} %0, %1, 2.0" : "=&v"(wide) : "v"(narrow));
        ((Registers<32>*)out)[AT] = wide;
    """
    wanted = (values.transpose(0, 2, 1) / 4).astype(dtype).astype(np.float32) * 2
    (got,) = run_bare(bench_for("gfx950"), Target("gfx950", 64), [body], values, wanted)
    np.testing.assert_array_equal(got, wanted)
