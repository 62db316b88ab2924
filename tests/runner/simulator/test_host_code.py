"""Host code must do exactly what the steps' own handlers do. Random runs of instructions go through both."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

from arithmetic_cases import bench_for
from tests.differential import inputs
from tests.differential.bench import Target
from tests.differential.instructions import LANES, run_bare

RUNS, LENGTH = 250, 10
QUADS = (4, 60, 132, 200)  # Each is reached from another base register.
SCALARS = range(20, 28)
WORDS = 4 * len(QUADS) + 1

# d, v: a vector register. x: that, a scalar or a constant. n: that or a constant. Capitals have 64 bits.
# m: a mask. t: a scalar register. s: that or a constant.
VECTOR = {
    "d, x, n": "mul_lo_u32 and_b32 or_b32 xor_b32 min_u32 min_i32 max_u32 max_i32 lshlrev_b32 lshrrev_b32 "
    "ashrrev_i32 mul_u32_u24 add_f32 sub_f32 subrev_f32 mul_f32 fmac_f32 add#u32 sub#u32 subrev#u32",
    "d, n, x, n": "add3_u32 xad_u32 or3_b32 and_or_b32 min3_u32 max3_u32 min3_i32 max3_i32 mad_u32_u24 "
    "lshl_add_u32 lshl_or_b32 add_lshl_u32 bfe_u32 fma_f32",
    "d, x": "mov_b32 not_b32 bfrev_b32",
    "d, n, n, m": "cndmask_b32",
    "d, m, x, n": "add_co_u32 sub_co_u32 subrev_co_u32",
    "D, x, V": "lshlrev_b64 lshrrev_b64",
    "m, x, n": "cmp_{lt,le,eq,ne,gt,ge}_i32 cmp_{lt,le,eq,ne,gt,ge}_u32 "
    "cmp_{lt,le,eq,neq,nlt,nle,o,u,gt}_f32",
    "m, v, v": "cmp_{lt,le,eq,ne}_i16 cmp_{lt,le,eq,ne}_u16",
    "m, X, V": "cmp_{lt,le,eq,ne,gt}_i64 cmp_{lt,le,eq,ne,ge}_u64",
}
SCALAR = {
    "t, s, s": "{and,or,xor,andn2,orn2,cselect,lshl,lshr}_b32 {ashr,add,sub,mul}_i32 {add,sub,addc,subb}_u32",
    "T, S, S": "{and,or,xor,andn2,orn2,cselect}_b64",
    "T, S, s": "lshl_b64 lshr_b64 ashr_i64",
    "t, s": "mov_b32",
    "T, S": "mov_b64",
    "s, s": "cmp_{eq,lg,lt,le,gt,ge}_u32 cmp_{eq,lg,lt,le,gt,ge}_i32",
    "t, 0x8001": "movk_i32 cmpk_{eq,lt,ge}_u32 cmpk_{lg,le,gt}_i32",
    "m, m": "{and,or,xor,andn2,orn2}_saveexec_b@",
    "exec, exec, m": "{and,or,xor}_b@",
    "end": "cbranch_{scc0,scc1,vccz,vccnz,execz}",
}
GFX9 = {
    "d, m, n, n, m": "addc_co_u32 subb_co_u32 subbrev_co_u32",
    "d, x, v src0_sel:BYTE_1 src1_sel:WORD_1": "add_u32_sdwa",
    "d, sext(v), v src0_sel:BYTE_2 src1_sel:DWORD": "and_b32_sdwa",
    "m, v, v src0_sel:WORD_1 src1_sel:WORD_0": "cmp_lt_i16_sdwa cmp_le_u16_sdwa",
    "d, v, v row_shr:1 row_mask:0xb": "add_u32_dpp add_f32_dpp",
    "m, v, x": "cmpx_lt_u32",
    "D, X, V": "pk_mov_b32",
}
BY_ARCH = {
    "gfx90a": GFX9,
    "gfx942": GFX9 | {"D, V, n, X": "lshl_add_u64", "D, X": "mov_b64"},
    "gfx1030": {
        "d, m, n, x, m": "add_co_ci_u32 sub_co_ci_u32",
        "v, x": "cmpx_lt_u32",
        "d, v, x, v": "xor3_b32",
    },
}


def forms_of(prefix, table):
    for operands, names in table.items():
        for name in names.split():
            before, choices, after = re.fullmatch(r"([^{]*)(?:\{(.*)\})?(.*)", name).groups(default="")
            yield from (f"{prefix}{before}{choice}{after} {operands}" for choice in choices.split(","))


def instruction(form, chance, target):
    def operand(letter):
        vector, scalar = chance.choice(QUADS) + chance.randrange(4), chance.choice(SCALARS)
        pairs = [f"{file}[{at & ~1}:{at | 1}]" for file, at in (("v", vector), ("s", scalar))]
        v, s = pairs if letter.isupper() else (f"v{vector}", f"s{scalar}")
        constant = str(chance.choice([0, 1, -1, 2, 31, 32, 33, 63, 64, -16]))
        masks = ["vcc", pairs[1]] if target.wave == 64 else ["vcc_lo", f"s{scalar}"]
        choices = {"d": [v], "v": [v], "x": [v, s, constant], "n": [v, v, constant], "m": masks}
        return chance.choice((choices | {"t": [s], "s": [s, s, constant]})[letter.lower()])

    text = re.sub(r"\b[dvxnmtsDVXTS]\b", lambda letter: operand(letter[0]), form)
    text = text.replace("#", "_" if target.wave == 64 else "_nc_").replace("@", str(target.wave))
    return text.replace("exec,", "exec_lo,") if target.wave == 32 else text


def kernel(target, chance):
    forms = [*forms_of("v_", VECTOR), *forms_of("v_", BY_ARCH[target.arch]), *forms_of("s_", SCALAR)]
    turns = (each for _ in range(RUNS) for each in chance.sample(forms, len(forms)))
    all_lanes = "s_mov_b64 exec, -1" if target.wave == 64 else "s_mov_b32 exec_lo, -1"
    kept = [f"s{each}" for each in SCALARS] + ["vcc_lo", "vcc_hi"]
    start = [f"v_readlane_b32 {name}, v4, {lane}" for lane, name in enumerate(kept)] + [
        "s_cmp_lt_u32 s20, s21"
    ]
    end = ["s_cselect_b32 s28, 1, 0", "s_mov_b32 s29, exec_lo", all_lanes]
    end += [f"v_writelane_b32 v3, {name}, {lane}" for lane, name in enumerate([*kept, "s28", "s29"])]
    pinned = ", ".join(f'"+{{v[{first}:{first + 3}]}}"(r[{at}])' for at, first in enumerate(QUADS))
    clobbered = ", ".join(f'"s{each}"' for each in range(20, 30))
    cases = []
    for number in range(RUNS):
        lines = [
            instruction(next(turns), chance, target).replace(" end", f" end{number}") for _ in range(LENGTH)
        ]
        lines.insert(chance.randrange(LENGTH // 2, LENGTH), f"end{number}:")  # Enters a run in its middle,
        lines = [
            each for at, each in enumerate(lines) if "cbranch" not in each or at < LENGTH // 2
        ]  # from above.
        text = "\\n".join([*start, *lines, *end])
        operands = f'{pinned}, "+{{v3}}"(last) : : {clobbered}, "vcc", "scc"'
        cases.append(f'case {number}: asm volatile("{text}" : {operands}); break;')
    return f"""
        Registers<4> r[4]; u32 last = 0;
        __builtin_memcpy(r, in + AT * {WORDS}, sizeof r);
        switch (__builtin_amdgcn_workgroup_id_x() % {RUNS}) {{ {" ".join(cases)} }}
        __builtin_memcpy(out + AT * {WORDS}, r, sizeof r); out[AT * {WORDS} + {WORDS - 1}] = last;
    """


@pytest.mark.skipif("avx512dq" not in Path("/proc/cpuinfo").read_text(), reason="host code needs AVX-512")
@pytest.mark.parametrize("arch", BY_ARCH)
def test_host_code_gives_what_the_handlers_give(arch, monkeypatch):
    target, bench = Target(arch, 32 if arch == "gfx1030" else 64), bench_for(arch)
    numbers, shape = np.random.default_rng(0), (4 * RUNS, LANES, WORDS)
    count = np.prod(shape)
    words = inputs.integers(numbers, count).astype(np.uint32).reshape(shape)
    words[RUNS : 2 * RUNS] = (
        inputs.floats(numbers, count // 4, np.float32).view(np.uint32).reshape(-1, *shape[1:])
    )
    words[2 * RUNS : 3 * RUNS] = numbers.integers(-2, 3, (RUNS, *shape[1:])).astype(np.uint32)
    body = kernel(target, random.Random(0))

    (written,) = run_bare(bench, target, [body], words, words, blocks=len(words))
    monkeypatch.setenv("GFXMATRIX_SIMULATOR_NO_HOST_CODE", "1")
    (handled,) = run_bare(bench, target, [body], words, words, blocks=len(words))

    assert (handled[..., :-1] != words[..., :-1]).any(axis=(1, 2)).mean() > 0.8
    assert not {int(block) % RUNS for block in np.flatnonzero((written != handled).any(axis=(1, 2)))}
