// Loads into scalar registers.
#include "../control.h"
#include "access.h"
#include "address_space.h"

namespace gfxsim {
namespace {

struct ScalarLoad {
    const Site* site;
    i32 offset;
    mutable u32 hint;
    ScalarRegister base, scalar_offset, destination;

    // Compilers round a load up, to a word and then to a power of two, where alignment or the ABI make that
    // harmless. The extra bytes are zero here.
    [[gnu::noinline]] void read_over_end(const Wave& wave, Address address, unsigned bytes, void* to) const {
        const Allocation* allocation = wave.memory->find(address, hint);
        const u64 inside = allocation ? allocation->begin + allocation->bytes - address : 0;
        const bool is_padded = allocation && allocation->kind == Allocation::Kind::arguments;
        if (!is_padded && (inside == 0 || (inside + 3) / 4 * 4 <= bytes / 2)) {
            throw WaveFault{Fault::Kind::memory,
                            "reads " + std::to_string(bytes) + " bytes at " + hexadecimal(address) + ", " +
                                wave.memory->explain(address, bytes),
                            site};
        }
        std::memset(to, 0, bytes);
        std::memcpy(to, reinterpret_cast<const void*>(address), inside);
    }

    template <unsigned bytes>
    GFXSIM_INLINE void read(const Wave& wave, Address address, void* to) const {
        address &= ~Address(std::min(bytes, 4u) - 1);
        const Allocation* allocation = wave.memory->find(address, hint);
        if (!allocation || bytes > allocation->begin + allocation->bytes - address) [[unlikely]] {
            return read_over_end(wave, address, bytes, to);
        }
        std::memcpy(to, reinterpret_cast<const void*>(address), bytes);
    }
};

// `segment` and `bytes` only describe the load to an observer.
ScalarLoad decode_scalar_load(Translator& t, Segment segment, u8 bytes) {
    const ScalarSource offset = t.scalar_source(t.operand(2), Encoding<u32>::type);
    const ScalarLoad load{&t.site(),
                          i32(offset.constant + t.modifiers().take_number("offset").value_or(0)),
                          0,
                          t.scalar_source(t.operand(1), Encoding<u64>::type).index,
                          offset.index,
                          t.scalar_destination(t.operand(0))};
    const bool is_coherent = take_cache_policy(t.modifiers()), is_buffer = segment == Segment::buffer;
    if (is_coherent) emit_wait_for_turn(t);
    t.note(Access{load.site,
                  {.index = is_buffer ? load.scalar_offset : load.base},
                  t.constant(0),
                  t.constant(0),
                  load.offset,
                  0,
                  {},
                  segment,
                  Access::Kind::load,
                  bytes,
                  is_buffer ? load.base : load.scalar_offset,
                  false,
                  is_coherent});
    return load;
}

template <class Part, unsigned count>
void translate_load(Translator& t, const Definition&) {
    t.emit([load = decode_scalar_load(t, Segment::scalar, sizeof(Part) * count)](Wave& wave) {
        const Address address = wave.pair(load.base) + wave.scalars[load.scalar_offset] + i64(load.offset);
        u32* to = &wave.scalars[load.destination];
        load.read<sizeof(Part) * count>(wave, address, to);
        if (sizeof(Part) < 4) *to = u32(Part(*to));
    });
}

// Each word beyond the buffer's records reads as zero.
template <class Part>
void translate_buffer_load(Translator& t, const Definition& definition) {
    const unsigned count = definition.variant;
    t.emit([count, load = decode_scalar_load(t, Segment::buffer, u8(sizeof(Part) * count))](Wave& wave) {
        const BufferDescriptor buffer(wave, load.base);
        const u64 start = u64(wave.scalars[load.scalar_offset]) + u32(load.offset);
        for (unsigned part = 0; part < count; ++part) {
            const u64 offset = start + part * sizeof(Part);
            Part value = 0;
            if (offset < u64(buffer.records()) * std::max(buffer.stride(), 1u)) {
                load.read<sizeof(Part)>(wave, buffer.base() + offset, &value);
            }
            wave.scalars[load.destination + part] = u32(value);
        }
    });
}

template <class Part, unsigned count = 1>
void define_load(InstructionSet& set, std::string_view types) {
    set.custom(with_affixes("s_load_", types), translate_load<Part, count>);
    set.custom(with_affixes("s_buffer_load_", types), translate_buffer_load<Part>, count);
}

}  // namespace

void define_scalar_loads(InstructionSet& set) {
    define_load<u8>(set, "u8");
    define_load<i8>(set, "i8");
    define_load<u16>(set, "u16");
    define_load<i16>(set, "i16");
    define_load<u32>(set, "b32 dword");
    define_load<u32, 2>(set, "b64 dwordx2");
    define_load<u32, 3>(set, "b96");
    define_load<u32, 4>(set, "b128 dwordx4");
    define_load<u32, 8>(set, "b256 dwordx8");
    define_load<u32, 16>(set, "b512 dwordx16");
}

}  // namespace gfxsim
