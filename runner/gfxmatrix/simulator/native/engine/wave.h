// The state of one wave, and the handles by which translated code reaches its registers.
#pragma once

#include <cstddef>

#include "engine.h"
#include "mode.h"
#include "simd.h"
#include "values.h"

namespace gfxsim {

struct Site;
struct Step;
struct Workgroup;
class AddressSpace;
class Program;

// An index into Wave::scalars. The first 128 are numbered as gfx9 encodes them; the rest are the machine's
// own.
using ScalarRegister = u8;
namespace sgpr {
inline constexpr ScalarRegister vcc = 106, ttmp = 108, m0 = 124, exec = 126;
inline constexpr ScalarRegister flat_scratch = 128, xnack_mask = 130, scc = 132;
inline constexpr ScalarRegister zero = 134, ones = 136;  // Pairs that never change.
inline constexpr ScalarRegister dpp_mask = 138;          // The lanes that a DPP instruction writes.
inline constexpr ScalarRegister temporary = 140;         // Four.
inline constexpr ScalarRegister discard = 144;           // Sixteen, written in place of `null`.
inline constexpr unsigned count = 160;
}  // namespace sgpr

// A scalar register or a constant. One of the two is zero, so reading it takes no branch.
struct ScalarSource {
    u64 constant = 0;
    ScalarRegister index = sgpr::zero;
};

// Consecutive rows, each with a 32-bit value for every lane: vector registers, temporaries or constants.
struct Rows {
    i32 offset = 0;  // In bytes: from the wave or, if negative, from the end of the program's constants.

    bool is_constant() const { return offset < 0; }
    Rows after(unsigned rows, unsigned wave_size) const { return {offset + i32(4 * rows * wave_size)}; }
    bool operator==(const Rows&) const = default;
};

inline constexpr unsigned max_wave_size = 64;
inline constexpr unsigned temporary_rows = 32;
inline constexpr unsigned first_accumulator = 256;  // a0 follows v255.
inline constexpr unsigned vector_registers = 512;

struct alignas(64) Wave {
    enum class State : u8 { ready, sleeping, communicating, at_barrier, ended };

    u32 scalars[sgpr::count];
    unsigned size;  // 32 or 64 lanes; also the distance between rows.
    Mode mode;
    u64 to_constants;  // The distance from this wave to the end of the program's constants.

    // Instructions run, less the position in its function of the next one, so that only jumps change it.
    i64 instruction_balance;
    i64 instruction_limit;  // The wave yields at its first backward jump past this count.
    const Step* resume;     // Where it goes on, once it has stopped,
    const Site* site;       // and that instruction.
    State state;
    bool has_turn;      // Whether it may communicate with other workgroups now.
    u32 index;          // In its workgroup.
    u32 barrier_phase;  // How many barriers it has arrived at.
    i64 clock_offset;   // Added to its count of instructions, this gives the time.

    Workgroup* workgroup;
    Program* program;
    const AddressSpace* memory;
    std::byte* lds;
    u32 lds_bytes;
    u32 scratch_bytes;  // For each lane.
    u32* scratch;       // Word w of lane l is scratch[w * size + l].
    void* observed;     // The Observer's own.

    alignas(64) u32 rows[(temporary_rows + vector_registers) * max_wave_size];

    GFXSIM_INLINE const u32* read(Rows from) const {
        const i64 offset = from.offset;
        const u64 address = reinterpret_cast<u64>(this) + offset + (offset >> 63 & to_constants);
        return static_cast<const u32*>(__builtin_assume_aligned(reinterpret_cast<const void*>(address), 64));
    }
    GFXSIM_INLINE u32* write(Rows to) {
        return static_cast<u32*>(
            __builtin_assume_aligned(reinterpret_cast<std::byte*>(this) + to.offset, 64));
    }

    GFXSIM_INLINE u64 pair(ScalarRegister first) const {
        // Two loads: one wide load would wait for the two narrow stores that often come just before it.
        u32 high = scalars[first + 1];
        asm("" : "+r"(high));
        return scalars[first] | u64(high) << 32;
    }
    GFXSIM_INLINE void set_pair(ScalarRegister first, u64 value) {
        scalars[first] = u32(value);
        scalars[first + 1] = u32(value >> 32);
    }
    GFXSIM_INLINE u32 read32(ScalarSource from) const { return scalars[from.index] | u32(from.constant); }
    GFXSIM_INLINE u64 read64(ScalarSource from) const { return pair(from.index) | from.constant; }

    // One bit for each lane: one register at wave 32, and two at wave 64.
    GFXSIM_INLINE u64 mask(ScalarRegister first) const { return size == 64 ? pair(first) : scalars[first]; }
    GFXSIM_INLINE u64 exec() const { return mask(sgpr::exec); }
    GFXSIM_INLINE u64 all_lanes() const { return ~u64(0) >> (64 - size); }

    // Copies a row's lanes that are set in a mask. `from` is aligned to 64 bytes.
    GFXSIM_INLINE void write_where(u64 lanes, u32* to, const u32* from) {
        simd::store_where(u32(lanes), to, from);
        if (size == 64) simd::store_where(u32(lanes >> 32), to + simd::group, from + simd::group);
    }
};

inline Rows register_rows(unsigned index, unsigned wave_size) {
    return Rows{offsetof(Wave, rows)}.after(temporary_rows + index, wave_size);
}

// Calls `visit` with each lane that is set in a mask, in order.
template <class Visit>
GFXSIM_INLINE void for_each_lane(u64 lanes, Visit visit) {
    for (; lanes; lanes &= lanes - 1) visit(unsigned(std::countr_zero(lanes)));
}

// Calls `visit` with the first lane of each group of a wave.
template <class Visit>
GFXSIM_INLINE void for_each_group(const Wave& wave, Visit visit) {
    const std::size_t size = wave.size;
    std::size_t first = 0;
    do {
        visit(first);
    } while ((first += simd::group) < size);
}

// Sets every lane of a row to `value(lane)`, which may read the row's old value in that lane.
template <class Value>
GFXSIM_INLINE void compute_row(const Wave& wave, u32* row, Value value) {
    for_each_group(wave, [&](std::size_t first) {
        alignas(64) u32 values[simd::group];
        for (std::size_t lane = 0; lane < simd::group; ++lane) values[lane] = value(first + lane);
        simd::store_where(~0u, row + first, values);
    });
}

}  // namespace gfxsim
