"""Runs single instructions, or C expressions, on arrays. Without HIP's headers they compile at once."""

import hashlib

import numpy as np

from tests.differential.inputs import words

LANES = 64

_HEAD = f"""
#define KERNEL extern "C" __attribute__((global)) void
#define AT (__builtin_amdgcn_workgroup_id_x() * {LANES} + __builtin_amdgcn_workitem_id_x())
using u32 = unsigned;
using u64 = unsigned long long;
template <int count> using Registers = u32 __attribute__((ext_vector_type(count)));
"""


def run_bare(bench, target, bodies, inputs, like, *flags, threads=LANES, blocks=1):
    """The output of each body, which is that of a kernel(const u32* in, u32* out)."""
    kernels = {f"kernel{number}": body for number, body in enumerate(bodies)}
    text = _HEAD + "\n".join(
        f"KERNEL {name}(const u32* in, u32* out) {{ {body} }}" for name, body in kernels.items()
    )
    (path := bench.folder / f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.hip").write_text(text)
    code = bench.code_object(path, target, "-nogpuinc", "-nogpulib", *flags)
    return list(bench.run(code, target, kernels, inputs, like=like, threads=threads, blocks=blocks).values())


def run_instructions(bench, target, cases):
    """Each case is assembly and its arrays, which it finds in v[2:3], v[4:5], v[6:7] and v[8:9].

    Its result is the words that it leaves in v[8:9]. All arrays have one length, a multiple of LANES.
    """
    count = len(cases[0][1][0])
    table = np.zeros((len(cases), 4, count), np.uint64)
    bodies = []
    for number, (assembly, arrays) in enumerate(cases):
        table[number, : len(arrays)] = [words(array) for array in arrays]
        lines = assembly.replace("; ", "\\n")
        bodies.append(
            f"const u64* at = (const u64*)in + {4 * number * count} + AT; u64 result = at[{3 * count}];"
            f' asm volatile("{lines}" : "+{{v[8:9]}}"(result)'
            f' : "{{v[2:3]}}"(at[0]), "{{v[4:5]}}"(at[{count}]), "{{v[6:7]}}"(at[{2 * count}]) : "vcc");'
            " ((u64*)out)[AT] = result;"
        )
    return run_bare(bench, target, bodies, table, table[0, 0], blocks=count // LANES)
