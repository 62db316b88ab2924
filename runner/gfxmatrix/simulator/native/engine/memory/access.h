// A vector instruction's access to memory, one lane at a time. This is what every such instruction means;
// transfer.cpp has quicker ways to the same result.
#pragma once

#include <algorithm>

#include "../instruction_set.h"

namespace gfxsim {

enum class Space : u8 {
    global,
    lds,
    scratch,
    nowhere
};  // A buffer's lanes that are out of range go nowhere.

struct Location {
    Space space;
    u64 address;
};

// rocBLAS's kernels go here on purpose, to read zeros or to drop a lane's write. No slip of an index lands
// here.
constexpr bool is_lds_void(u64 address) { return address >> 16 == 0xf0; }

// The prefix of an instruction's name.
enum class Segment : u8 { global, flat, scratch, buffer, ds, scalar };

struct Access {
    enum class Kind : u8 { load, store, atomic };

    const Site* site;
    // A lane's address is the sum of these. A buffer has its offset in `low` and its index in `high`.
    ScalarSource base;
    Rows low, high;
    i32 offset;
    mutable u32 hint;  // For AddressSpace::find.
    Rows data;
    Segment segment;
    Kind kind;
    u8 bytes;
    ScalarRegister descriptor;  // Of a buffer,
    bool is_indexed;   // and whether `high` counts. A scalar load has the register of its offset there.
    bool is_coherent;  // It asks for, or shows its store to, other workgroups.

    // Where a lane's bytes from `skipped` on are. Only a buffer's words can lie apart.
    Location locate(const Wave&, unsigned lane, unsigned skipped = 0) const;

    // Outside the workgroup's LDS or the lane's scratch, a read gives zero and a write faults. The hardware
    // lets both pass, and libraries do read there.
    void read(const Wave&, unsigned lane, std::byte* to) const;
    void write(Wave&, unsigned lane, const std::byte* from) const;

    // The allocation that has all of these bytes and permits the access. Faults if there is none.
    const Allocation& checked(const Wave&, unsigned lane, Address, unsigned size) const;
    [[noreturn]] void fault(unsigned lane, Location, unsigned size, const std::string& why) const;
};

// Before flat scratch, compilers reach a lane's scratch through a buffer that a wave gets at its start.
inline constexpr u32 adds_lane_to_index = 1 << 23;
inline constexpr std::array<u32, 4> scratch_descriptor{0, 1u << 31, ~0u, adds_lane_to_index};

// The four words that describe a buffer.
struct BufferDescriptor {
    u32 words[4];
    Family family;

    BufferDescriptor(const Wave&, ScalarRegister first);
    Address base() const { return words[0] | u64(words[1] & 0xffff) << 32; }
    u32 stride() const { return words[1] >> 16 & 0x3fff; }
    u32 records() const { return words[2]; }
    bool is_scratch() const { return words[1] == scratch_descriptor[1] && words[3] == scratch_descriptor[3]; }
    // Neither swizzled nor indexed by lane.
    bool is_linear() const {
        return !(words[1] >> (family >= Family::gfx11 ? 30 : 31)) && !(words[3] & adds_lane_to_index);
    }
    // Whether only the offset is checked, against a number of bytes.
    bool is_raw(bool is_indexed) const;
    // Those bytes. The scalar offset takes from them, which rocBLAS's kernels rely on at a matrix's edge.
    u32 bytes_behind(u32 scalar_offset) const { return records() - std::min(records(), scalar_offset); }
    bool has(u32 index, u64 offset, u32 scalar_offset, unsigned bytes, bool is_indexed) const;
};

struct SegmentName {
    Segment segment;
    std::string_view prefix;
};
inline constexpr SegmentName segment_names[] = {{Segment::global, "global_"},
                                                {Segment::flat, "flat_"},
                                                {Segment::scratch, "scratch_"},
                                                {Segment::buffer, "buffer_"},
                                                {Segment::ds, "ds_"}};

// A definition's variant: a segment, and a row of the definer's own table.
struct MemoryVariant {
    Segment segment;
    u8 row;
    bool option = false;
    u8 unused = 0;
};

// Takes the modifiers that steer caches, and says whether they ask for what other workgroups see.
bool take_cache_policy(Modifiers&);

// Resolves the operands and modifiers that make the address; `address` is the first such operand, and
// `data_operands` lie between it and the scalar ones. If the access can pass news between workgroups, it also
// emits the wait for the wave's turn.
Access decode_access(Translator&, Segment, Access::Kind, unsigned bytes, unsigned address,
                     unsigned data_operands);

// Steps that move `access.data` to or from memory.
void emit_load(Translator&, const Access&, bool sign_extend);
void emit_store(Translator&, const Access&);
// Where the lanes of a load into LDS go.
void emit_lds_addresses(Translator&, Rows to, unsigned bytes);

void define_loads_and_stores(InstructionSet&);
void define_typed_buffers(InstructionSet&);
void define_atomics(InstructionSet&);
void define_scalar_loads(InstructionSet&);

}  // namespace gfxsim
