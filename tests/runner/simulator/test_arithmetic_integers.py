"""Integer instructions that only builtins and inline assembly reach, and the dot products."""

import operator

import ml_dtypes
import numpy as np
import pytest

from arithmetic_cases import Case, check, packed, samples, three


def elements(words, bits, signed=False):
    """One column for each element of the 32-bit words."""
    fields = words.astype(np.int64)[:, None] >> np.arange(0, 32, bits) & (1 << bits) - 1
    return fields - signed * (fields >> bits - 1 << bits)


def clamped(values, dtype):
    return np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def bytes_and_fields():
    a, b, c = sources = three(np.uint32)
    x, y = elements(a, 8), elements(b, 8)
    for name, wanted in {
        "sad_u8": abs(x - y).sum(1) + c,
        "sad_hi_u8": (abs(x - y).sum(1) << 16) + c,
        "msad_u8": (abs(x - y) * (y != 0)).sum(1) + c,
        "sad_u16": abs(elements(a, 16) - elements(b, 16)).sum(1) + c,
        "lerp_u8": packed(*((x + y + elements(c, 8) % 2) // 2).astype(np.uint8).T),
        "alignbyte_b32": packed(b, a) >> c % 4 * 8,
    }.items():
        yield Case(f"v_{name} v8, v2, v4, v6", sources, wanted.astype(np.uint32))

    both = np.hstack([y, x])
    choices = np.hstack([both, both[:, 1::2] // 128 * 255, np.broadcast_to([0, 255, 255, 255], x.shape)])
    permuted = np.take_along_axis(choices, elements(c & 0x0F0F0F0F, 8), 1).astype(np.uint8)
    yield Case("v_perm_b32 v8, v2, v4, v6", (a, b, c & 0x0F0F0F0F), packed(*permuted.T))
    leading = [31 - (~value if value < 0 else value).bit_length() + 1 for value in a.view(np.int32).tolist()]
    yield Case("v_ffbh_i32 v8, v2", (a,), np.int32([-1 if count == 32 else count for count in leading]))
    yield Case(
        "v_cvt_pk_i16_i32 v8, v2, v4",
        (a, b),
        tuple(clamped(each.view(np.int32), np.int16) for each in (a, b)),
    )
    sums = elements(a, 16, True) * elements(b, 16, True) + elements(c, 16, True)
    yield Case("v_pk_mad_i16 v8, v2, v4, v6 clamp", sources, tuple(clamped(sums, np.int16).T))


def bit_64_of_products():
    for name, half, whole in (("u64_u32", np.uint32, np.uint64), ("i64_i32", np.int32, np.int64)):
        a, b, c = samples(half, 0), samples(half, 1), samples(whole, 2)
        exact = a.astype(object) * b.astype(object) + c.astype(object)
        assembly = f"v_mad_{name} v[8:9], vcc, v2, v4, v[6:7]; v_cndmask_b32 v8, 0, 1, vcc"
        yield Case(assembly, (a, b, c), (exact >> 64 & 1).astype(np.uint32))


def on_64_bits():
    a, b, shift = samples(np.uint64, 0), samples(np.uint64, 1), samples(np.uint8, 2)
    yield Case("v_lshlrev_b64 v[8:9], v2, v[4:5]", (shift, a), a << shift % 64)
    yield Case("v_lshrrev_b64 v[8:9], v2, v[4:5]", (shift, a), a >> shift % 64)
    yield Case("v_ashrrev_i64 v[8:9], v2, v[4:5]", (shift, a), a.view(np.int64) >> shift % 64)
    yield Case("v_lshl_add_u64 v[8:9], v[2:3], v4, v[6:7]", (a, shift % 5, b), (a << shift % 5) + b)
    for kind, dtype in (("u64", np.uint64), ("i64", np.int64)):
        for relation in ("lt", "le", "eq", "ne", "ge", "gt"):
            wanted = getattr(operator, relation)(a.view(dtype), b.view(dtype)).astype(np.uint32)
            yield Case(
                f"v_cmp_{relation}_{kind} vcc, v[2:3], v[4:5]; v_cndmask_b32 v8, 0, 1, vcc", (a, b), wanted
            )


def truth_tables():
    a, b, c = sources = three(np.uint32)
    for table, wanted in {0x96: a ^ b ^ c, 0xCA: a & b | ~a & c, 0x02: ~a & ~b & c, 0xF4: a | b & ~c}.items():
        yield Case(f"v_bitop3_b32 v8, v2, v4, v6 bitop3:{table}", sources, wanted)
        yield Case(f"v_bitop3_b16 v8, v2, v4, v6 bitop3:{table}", sources, wanted.astype(np.uint16))


def integer_dot(name, bits, signs, modifiers=""):
    a, b, c = three(np.uint32)
    dtype = np.uint32 if "_u32_" in name else np.int32
    exact = (elements(a, bits, signs[0]) * elements(b, bits, signs[1])).sum(1) + c.view(dtype)
    yield Case(f"{name} v8, v2, v4, v6 {modifiers}", (a, b, c), exact.astype(dtype))
    yield Case(f"{name} v8, v2, v4, v6 {modifiers} clamp", (a, b, c), clamped(exact, dtype))


def float_dot(assembly, first, second, result=np.float32):
    """Of small whole numbers, so that no rounding, which AMD leaves open, comes into it."""
    count = 4 // np.dtype(first).itemsize
    a, b = ([samples(np.uint8, seed + at) % 9 - 4.0 for at in range(count)] for seed in (0, 10))
    c = (samples(np.uint8, 20) + 100.0).astype(result) // 2
    wanted = (sum(x * y for x, y in zip(a, b, strict=True)) + c).astype(result)
    return Case(assembly, (packed(*np.array(a, first)), packed(*np.array(b, second)), c, c), wanted)


def dots_of_gfx9_and_gfx10():
    for count, bits in ((2, 16), (4, 8), (8, 4)):
        yield from integer_dot(f"v_dot{count}_u32_u{bits}", bits, (False, False))
        yield from integer_dot(f"v_dot{count}_i32_i{bits}", bits, (True, True))
    a, b, c = three(np.int32)
    wanted = (elements(a, 8, True) * elements(b, 8, True)).sum(1) + c
    yield Case("v_dot4c_i32_i8 v8, v2, v4", (a, b, c, c), wanted.astype(np.int32))
    yield float_dot("v_dot2_f32_f16 v8, v2, v4, v6", np.float16, np.float16)
    yield float_dot("v_dot2c_f32_f16 v8, v2, v4", np.float16, np.float16)


def dots_of_gfx11():
    for signs in ((0, 0), (0, 1), (1, 0), (1, 1)):
        modifier = f"neg_lo:[{signs[0]},{signs[1]},0]"
        yield from integer_dot("v_dot4_i32_iu8", 8, signs, modifier)
        yield from integer_dot("v_dot8_i32_iu4", 4, signs, modifier)
    bf16 = ml_dtypes.bfloat16
    yield float_dot("v_dot2_f32_bf16 v8, v2, v4, v6", bf16, bf16)
    yield float_dot("v_dot2_bf16_bf16 v8, v2, v4, v6", bf16, bf16, bf16)
    yield float_dot("v_dot2_f16_f16 v8, v2, v4, v6", np.float16, np.float16, np.float16)
    yield float_dot("v_dot2acc_f32_f16 v8, v2, v4", np.float16, np.float16)


def dots_of_gfx12():
    formats = {"fp8": ml_dtypes.float8_e4m3fn, "bf8": ml_dtypes.float8_e5m2}
    for first in formats:
        for second in formats:
            yield float_dot(f"v_dot4_f32_{first}_{second} v8, v2, v4, v6", formats[first], formats[second])


@pytest.mark.parametrize(
    ("cases", "arch"),
    [
        (bytes_and_fields, "gfx1030"),
        (bit_64_of_products, "gfx90a"),
        (on_64_bits, "gfx942"),
        (truth_tables, "gfx950"),
        (dots_of_gfx9_and_gfx10, "gfx90a"),
        (dots_of_gfx9_and_gfx10, "gfx1030"),
        (dots_of_gfx11, "gfx1100"),
        (dots_of_gfx12, "gfx1201"),
    ],
)
def test_instructions(cases, arch):
    check(arch, cases)
