"""MFMA and WMMA against plain matrix products, with the elements placed as AMD documents."""

import re
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest

from arithmetic_cases import bench_for
from tests.differential.bench import FailedError, Target
from tests.differential.instructions import run_bare

TYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "xf32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "i32": np.int32,
    "i8": np.int8,
    "iu8": np.int8,
    "iu4": ml_dtypes.int4,
    "fp8": ml_dtypes.float8_e4m3fn,
    "bf8": ml_dtypes.float8_e5m2,
    "fp6": ml_dtypes.float6_e2m3fn,
    "bf6": ml_dtypes.float6_e3m2fn,
    "fp4": ml_dtypes.float4_e2m1fn,
}
FNUZ = {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz}
MOST_REGISTERS = 32


@dataclass
class Product:
    """An instruction with random whole numbers, which no way of summing rounds."""

    target: Target
    assembly: str
    blocks: int = 1

    def __post_init__(self):
        name, _, self.modifiers = self.assembly.partition(" ")
        result, side, depth, rest = re.fullmatch(r"v_\w+?_(\w+?)_(\d+)x\d+x(\d+)(.*)", name).groups()
        self.name, self.side, self.depth = name, int(side), int(depth)
        sources = re.findall(r"(?:iu|i|x?f|bf|fp)\d+", rest)
        if "f8f6f4" in name:
            sources = [("fp8", "bf8", "fp6", "bf6", "fp4")[self.number(each)] for each in ("cbsz", "blgp")]
        types = TYPES | (FNUZ if self.target.arch == "gfx942" else {})
        self.types = types[sources[0]], types[sources[-1]], types[result]
        random = np.random.default_rng(0)
        self.a, self.b = random.integers(-3, 4, (2, self.blocks, self.side, self.depth))  # B by its columns.
        self.c = random.integers(-50, 50, (self.blocks, self.side, self.side))

    def number(self, modifier):
        return int(found[1]) if (found := re.search(rf"{modifier}:(\d)", self.modifiers)) else 0

    def source_in_lanes(self, matrix):
        """A list of elements for each lane."""
        if self.target.arch == "gfx1100":
            return np.tile(matrix[0], (self.target.wave // 16, 1))
        parts = self.target.wave // (self.blocks * self.side)
        if self.name.endswith("x16_iu4"):
            return np.resize(np.vstack(np.split(matrix[0], 2, axis=1)), (self.target.wave, 8))
        return np.concatenate(np.split(matrix, parts, axis=2)).reshape(self.target.wave, -1)

    def result_in_lanes(self, matrix):
        block, i, j = np.indices(matrix.shape)
        wave, side = self.target.wave, self.side
        if self.target.arch == "gfx1100":
            lane, item = 16 * i % wave + j, i // (wave // 16)
        elif self.target.arch == "gfx1201":
            lane, item = (
                (i // 8 * 16 + j, i % 8) if wave == 32 else (i // 4 % 2 * 32 + i // 8 * 16 + j, i % 4)
            )
        elif self.types[2] == np.float64:
            lane, item = 16 * (i % 4) + 4 * block + j, i // 4
        elif side == 4:
            lane, item = 4 * block + j, i
        else:
            lane, item = (
                side * (i // 4) % 64 + j,
                side * side // 64 * block + i % 4 + (side == 32) * (i // 8 * 4),
            )
        lanes = np.zeros((wave, matrix.size // wave), int)
        lanes[lane, item] = matrix
        if self.target.arch == "gfx1100" and np.dtype(self.types[2]).itemsize == 2:
            halves = (lanes, np.zeros_like(lanes))
            return np.stack(halves[::-1] if "op_sel" in self.modifiers else halves, axis=2).reshape(wave, -1)
        return lanes

    def operands(self):
        """The registers of A, B and C, a row for each lane."""
        lists = self.source_in_lanes(self.a), self.source_in_lanes(self.b), self.result_in_lanes(self.c)
        return [registers(values, dtype) for values, dtype in zip(lists, self.types, strict=True)]

    def wanted(self):
        a, b, c = self.a, self.b, self.c
        if "iu" in self.name and "neg_lo:[1,1" not in self.modifiers:
            b = b % (1 << int(self.name[-1]))
        if "neg:[1,0,1]" in self.modifiers:
            a, c = -a, -c
        if "neg_lo:[1,0,0] neg_hi:[1,0,1]" in self.modifiers:
            a, c = -a, abs(c)
        if self.blocks > 1:
            block = np.arange(self.blocks)
            a = a[(block >> self.number("cbsz") << self.number("cbsz")) + self.number("abid")]
            b = b[
                [block, block % 2, block % 2 + 2, (block + 1) % 4, *np.indices((4, 4))[0]][
                    self.number("blgp")
                ]
            ]
        return self.result_in_lanes(a @ b.transpose(0, 2, 1) + c)


def registers(values, dtype):
    """Elements narrower than a byte lie end to end too."""
    codes = np.ascontiguousarray(values.astype(dtype)).view(np.uint8)
    width = min(8, (ml_dtypes.iinfo if "int" in np.dtype(dtype).name else ml_dtypes.finfo)(dtype).bits)
    bits = np.unpackbits(codes[..., None], axis=2, count=width, bitorder="little")
    return np.packbits(bits.reshape(len(codes), -1), axis=1, bitorder="little").view(np.uint32)


def run(bench, target, products):
    table = np.zeros((len(products), target.wave, 3, MOST_REGISTERS), np.uint32)
    bodies, accumulator = [], "a" if target.arch in ("gfx908", "gfx942") else "v"
    for number, product in enumerate(products):
        body = f"in += {number * table[0].size} + AT * {3 * MOST_REGISTERS};"
        for index, (name, values) in enumerate(zip("abc", product.operands(), strict=True)):
            table[number, :, index, : values.shape[1]] = values
            kind = f"Registers<{values.shape[1]}>" if values.shape[1] > 1 else "u32"
            body += f" auto {name} = *(const {kind}*)(in + {index * MOST_REGISTERS});"
        bodies.append(
            f'{body} asm("{product.name} %0, %1, %2, %0 {product.modifiers}"'
            f' : "+{accumulator}"(c) : "v"(a), "v"(b));'
            f" *(decltype(c)*)(out + AT * {MOST_REGISTERS}) = c;"
        )
    return run_bare(bench, target, bodies, table, table[0, :, 0], threads=target.wave)


def mfma(result, suffix, shapes):
    """`shapes` has the number of blocks after a colon."""
    for shape in shapes.split():
        sizes, _, blocks = shape.partition(":")
        yield f"v_mfma_{result}_{sizes}{suffix}", int(blocks or 1)


GFX908 = [
    *mfma("f32", "f32", "32x32x1:2 16x16x1:4 4x4x1:16 32x32x2 16x16x4"),
    *mfma("f32", "f16", "32x32x4:2 16x16x4:4 4x4x4:16 32x32x8 16x16x16"),
    *mfma("f32", "bf16", "32x32x2:2 16x16x2:4 4x4x2:16 32x32x4 16x16x8"),
    *mfma("i32", "i8", "32x32x4:2 16x16x4:4 4x4x4:16 32x32x8 16x16x16"),
    ("v_mfma_f32_4x4x1f32 cbsz:2 abid:3", 16),
    ("v_mfma_f32_32x32x4f16 cbsz:1 abid:1", 2),
    *((f"v_mfma_f32_16x16x4f16 blgp:{pattern}", 4) for pattern in range(1, 8)),
]
GFX90A = [*mfma("f32", "bf16_1k", "32x32x4:2 4x4x4:16 16x16x16"), *mfma("f64", "f64", "16x16x4 4x4x4:4")]
FP8_PAIRS = ("_fp8_fp8", "_fp8_bf8", "_bf8_fp8", "_bf8_bf8")
GFX942 = [
    *mfma("f32", "_f16", "32x32x4_2b:2 4x4x4_16b:16 16x16x16"),
    *mfma("f32", "_xf32", "32x32x4 16x16x8"),
    *mfma("i32", "_i8", "32x32x16 16x16x32"),
    *(each for pair in FP8_PAIRS for each in mfma("f32", pair, "32x32x16 16x16x32")),
    *mfma("f64", "_f64 neg:[1,0,1]", "16x16x4 4x4x4_4b:4"),
]
GFX950 = [
    *(each for source in ("_f16", "_bf16", "_fp8_bf8") for each in mfma("f32", source, "32x32x16 16x16x32")),
    *mfma("i32", "_i8", "32x32x32 16x16x64"),
    *mfma("f32", "_f8f6f4 blgp:1", "32x32x64 16x16x128"),
    *mfma("f32", "_f8f6f4 cbsz:2 blgp:3", "32x32x64"),
    *mfma("f32", "_f8f6f4 cbsz:4 blgp:2", "16x16x128"),
]
WMMA = [
    *(f"v_wmma_{result}_16x16x16_{source}" for source in ("f16", "bf16") for result in ("f32", source)),
    *(f"v_wmma_i32_16x16x16_{source} neg_lo:[1,{b},0]" for source in ("iu8", "iu4") for b in (0, 1)),
    "v_wmma_f32_16x16x16_f16 neg_lo:[1,0,0] neg_hi:[1,0,1]",
]
GFX11 = [(each, 1) for each in (*WMMA, "v_wmma_f16_16x16x16_f16 op_sel:[0,0,1]")]
GFX12 = [
    (each, 1)
    for each in (
        *WMMA,
        "v_wmma_i32_16x16x32_iu4 neg_lo:[1,1,0]",
        *(f"v_wmma_f32_16x16x16{pair}" for pair in FP8_PAIRS),
    )
]
INSTRUCTIONS = {
    Target("gfx908", 64): GFX908,
    Target("gfx90a", 64): GFX90A,
    Target("gfx942", 64): GFX942,
    Target("gfx950", 64): GFX950,
    **{Target("gfx1100", wave): GFX11 for wave in (32, 64)},
    **{Target("gfx1201", wave): GFX12 for wave in (32, 64)},
}


@pytest.mark.parametrize("target", INSTRUCTIONS, ids=str)
def test_products(target):
    products = [Product(target, *each) for each in INSTRUCTIONS[target]]
    for product, result in zip(products, run(bench_for(target.arch), target, products), strict=True):
        wanted = product.wanted()
        got = result.view(product.types[2])[:, : wanted.shape[1]].astype(float)
        np.testing.assert_array_equal(got, wanted, err_msg=product.assembly)


def test_sharing_among_more_blocks_than_there_are_is_refused():
    target = Target("gfx90a", 64)
    with pytest.raises(FailedError, match="cbsz, abid or blgp beyond"):
        run(bench_for("gfx90a"), target, [Product(target, "v_mfma_f32_16x16x4f32 cbsz:1")])
