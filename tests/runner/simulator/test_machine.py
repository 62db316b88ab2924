"""The machine runs real compilers' code for each family, and each lane gets the value that it should."""

import functools
import operator
import struct

import pytest

THREADS = range(128)
WORD = 2**32 - 1
OLD = ("gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100")
NEW = ("gfx950", "gfx1201")
PRELOAD = ("-mllvm", "-amdgpu-kernarg-preload-count=8")
# A name, and its toolchain, the archs that are compiled together, and the flags.
BUILDS = {
    **dict.fromkeys(OLD, (None, OLD, ())),
    # ROCm 5.7 miscompiles divergent branches at -O0.
    **{f"{arch}-O0": ("rocm7.2", ("gfx90a", "gfx1100"), ("-O0",)) for arch in ("gfx90a", "gfx1100")},
    **dict.fromkeys(NEW, ("rocm7.2", NEW, PRELOAD)),
    "gfx1201-wave64": ("rocm7.2", ("gfx1201",), ("-mwavefrontsize64",)),
}


def value(t):
    return 7 * t + 1


def bits(form, number):
    return int.from_bytes(struct.pack(form, number), "little")


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def collatz_steps(n):
    return 0 if n == 1 else 1 + collatz_steps(3 * n + 1 if n % 2 else n // 2)


def scalar_arithmetic():
    wide = 0x123456789ABCDEF
    return (wide * wide % 2**64 >> 7) + wide.bit_count() + 7 + int(f"{wide & WORD:032b}"[::-1], 2)


def cells_after_atomics():
    values = [value(t) for t in THREADS]
    wide, double = sum(values) << 28, bits("d", 32)
    least, xor = (5 - max(values)) & WORD, functools.reduce(operator.xor, values)
    narrow = [sum(values), least, max(values), xor, 128 % 10, bits("f", 64), 77, 1]
    return [*narrow, wide & WORD, wide >> 32, double & WORD, double >> 32]


def probes(wave):
    def lanes_with(t):
        return range(t - t % wave, t - t % wave + wave)

    def flat_pointers(t):
        return sum((value(t) * (space + 1) + (t % 3 == space)) * 10000**space for space in range(3))

    return {
        "wave_size": lambda t: wave,
        "lane_number": lambda t: t % wave,
        "ballot": lambda t: sum(1 << u % wave for u in lanes_with(t) if u % 3 == 0),
        "rank_among_active": lambda t: sum(u % 3 == 0 for u in lanes_with(t) if u < t),
        "shuffle": lambda t: value(t ^ 5),
        "shuffle_from_inactive": lambda t: (9, 0, value(t ^ 1), value(t ^ 1))[t % 4],
        "push": lambda t: value(t ^ 3),
        "swizzle_masks": lambda t: value((t & ~3 | 1) ^ 8),
        "swizzle_quads": lambda t: value(t ^ 3),
        "read_lane": lambda t: value(lanes_with(t)[17]),
        "first_active_lane": lambda t: value(lanes_with(t)[5]) if t % 32 > 4 else 0,
        "row_shift_keeps": lambda t: value(t - 3) if t % 16 >= 3 else 5,
        "row_shift_zeroes": lambda t: value(t + 2) if t % 16 < 14 else 0,
        "row_rotate_masked": lambda t: value(t - 1) if 4 <= t % 32 < 12 else 5,
        "row_mirror_added": lambda t: t + value(t ^ 15),
        "quads_from_inactive": lambda t: (9, 5, value(t ^ 1), value(t ^ 1))[t % 4],
        "last_of_other_row": lambda t: value(t ^ 16 | 15) if t & 16 else 0,
        "eights_reversed": lambda t: value(t ^ 7),
        "rows_swapped": lambda t: value(t ^ 16),
        "recursion": lambda t: fibonacci(t % 11),
        "function_pointers": lambda t: value(t) ** 2 if t % 2 else 2 * value(t),
        "divergent_loop": lambda t: collatz_steps(value(t)),
        "indexed_registers": lambda t: 1 + 20 * value(t),
        "scalar_arithmetic": lambda t: scalar_arithmetic(),
        "rounding_mode": lambda t: bits("f", 1) + 1,
        "flushing_mode": lambda t: 2 * value(t),
        "clock_advances": lambda t: 1,
        "lds_signed_bytes": lambda t: ((value(127 - t) + 128) % 256 - 128) & WORD,
        "lds_shorts": lambda t: value(127 - t) * 100 % 2**16,
        "lds_wide": lambda t: 127 - t + value(127 - t) * 1000 + (2 * (127 - t) + 3 << 32),
        "lds_two_addresses": lambda t: value(t * 5 % 128) * 10001 + 2,
        "barrier_after_some_ended": lambda t: value(63 - t) if t < 64 else 0,
        "neighbouring_bytes": lambda t: (
            (struct.pack("h", -value((t ^ 6) // 2))[t % 2] - value(t // 3)) & WORD
        ),
        "misaligned_words": lambda t: value(t ^ 1) + (value(t ^ 64) << 30),
        "lds_void": lambda t: 0,
        "load_straight_into_lds": lambda t: value(t ^ 9),
        "scratch_array": lambda t: (value(t) + t) % 256 + (value(t) << t % 20),
        "flat_pointers": flat_pointers,
        "global_atomics": lambda t: cells_after_atomics()[t % 12],
        "lds_atomics": lambda t: cells_after_atomics()[t % 12],
        "spin_between_waves": lambda t: 42,
        "compare_into_exec_and_registers": lambda t: 0x22222222,
        "buffer_offset_of_minus_one": lambda t: 0 if t % 2 else value(t) + (value(t + 1) << 32),
        "buffer_range": lambda t: value(t) if t < 100 else 0,
        "buffer_range_behind_a_scalar_offset": lambda t: value(t + 10) if t < 90 else 0,
    }


class Build:
    def __init__(self, simulator_for, default, name):
        toolchain, archs, flags = BUILDS[name]
        self.simulator = simulator_for(toolchain) if toolchain else default
        self.program = self.simulator.compile("machine/main.hip", list(archs), *flags)
        self.arch = name.partition("-")[0]
        self.wave = 64 if self.arch.startswith("gfx9") or "-mwavefrontsize64" in flags else 32

    def printed(self, *scene, **options):
        lines = self.simulator.output(self.program, self.arch, *scene, **options).splitlines()
        return {name: [int(each) for each in values] for name, *values in map(str.split, lines)}

    def problem(self, scene):
        done = self.simulator.run(self.program, self.arch, scene)
        assert done.returncode != 0
        assert done.stdout == ""
        (problem,) = done.problems
        return problem


@pytest.fixture(params=BUILDS)
def build(request, simulator_for, simulator):
    return Build(simulator_for, simulator, request.param)


some_builds = pytest.mark.parametrize("build", ["gfx90a", "gfx1100"], indirect=True)


def test_every_lane_gets_its_value(build):
    expected = {name: [probe(t) for t in THREADS] for name, probe in probes(build.wave).items()}
    assert build.printed() == expected


def test_a_wave_starts_with_its_place_in_three_dimensions(build):
    places = [x + 100 * y + 10000 * z for z in range(28) for y in range(9) for x in range(10)]
    assert build.printed("three_dimensions") == {"places": places}


def test_a_workgroup_can_wait_for_one_that_starts_later(build):
    assert build.printed("wait_for_later_workgroups", threads=2) == {"counts": list(range(100, 0, -1))}


@some_builds
def test_the_seed_alone_decides_who_gets_a_lock_first(build):
    def order(seed, threads):
        return build.printed("spin_lock", seed=seed, threads=threads)["order"]

    orders = [order(seed, threads=1) for seed in range(3)]
    assert all(sorted(each) == list(range(400)) for each in orders)
    assert len({tuple(each) for each in orders}) == 3
    assert [order(seed, threads=2 + seed) for seed in range(3)] == orders


@some_builds
def test_addresses_reach_past_four_gibibytes(build):
    assert build.printed("far_into_large_allocation") == {"copied": [0x01010101]}


@some_builds
@pytest.mark.parametrize(
    ("scene", "words", "workgroup", "thread"),
    [
        ("read_past_end", ["reads 4 bytes", "0 bytes past the end of a device allocation of 1300"], 2, 69),
        ("write_past_end", ["writes 4 bytes", "0 bytes past the end of a device allocation of 1532"], 2, 127),
        ("read_null", ["reads 4 bytes at 0x8, outside every allocation"], 0, 0),
        ("write_past_lds", ["writes 4 bytes of LDS at 0x200, outside the workgroup's 512 bytes"], 0, 127),
        ("overrun_stack", ["of scratch", "outside the lane's stack"], 0, 0),
    ],
)
def test_a_bad_access_names_its_lane_and_its_allocation(build, scene, words, workgroup, thread):
    problem = build.problem(scene)
    place = [f"workgroup ({workgroup}, 0, 0)", f"wave {thread // build.wave}", f"lane {thread % build.wave}"]
    assert not problem.is_infrastructure
    assert [each for each in words + place if each not in problem.message] == [], problem.message


@some_builds
def test_a_trap_is_the_kernel_s_fault(build):
    problem = build.problem("trap")
    assert not problem.is_infrastructure
    assert f"wave {70 // build.wave}" in problem.message


@some_builds
def test_what_the_machine_lacks_is_named_only_when_a_wave_reaches_it(build):
    assert build.printed("pass_by_all_that") == {"zero": [0]}
    problem = build.problem("unknown_register")
    assert problem.is_infrastructure
    assert "reading hwreg(HW_REG_IB_STS)" in problem.message


HALF_LOAD = r"""
#include <hip/hip_runtime.h>
#include <cstdio>
__global__ void load_high_half(unsigned* word) {
    __shared__ unsigned short halves[64];
    halves[threadIdx.x] = 0x1234;
    asm volatile("ds_read_u16_d16_hi %0, %1\ns_waitcnt lgkmcnt(0)"
                 : "+v"(*word) : "v"(unsigned(size_t(halves))) : "memory");
}
int main() {
    unsigned* word;
    hipHostMalloc(&word, 4);
    *word = 0xaaaabbbb;
    load_high_half<<<1, 1>>>(word);
    hipDeviceSynchronize();
    std::printf("%08x", *word);
}
"""


@pytest.mark.parametrize(
    ("arch", "word"), [("gfx90a", "12340000"), ("gfx90a:sramecc-", "1234bbbb"), ("gfx1030", "1234bbbb")]
)
def test_a_load_into_half_a_register_clears_the_other_half_with_ecc(simulator, arch, word):
    assert simulator.output(simulator.compile(HALF_LOAD, ["gfx90a", "gfx1030"], "-w"), arch) == word
