#include "access.h"

#include <algorithm>

#include "../control.h"
#include "address_space.h"

namespace gfxsim {
namespace {

std::byte* scratch_byte(const Wave& wave, unsigned lane, u64 address) {
    return reinterpret_cast<std::byte*>(wave.scratch + address / 4 * wave.size + lane) + address % 4;
}

Location locate_in_buffer(const Access& access, const Wave& wave, u32 index, u64 offset) {
    const BufferDescriptor buffer(wave, access.descriptor);
    const u32 scalar_offset = wave.read32(access.base);
    if (!buffer.is_linear()) {
        if (!buffer.is_scratch() || access.is_indexed) {
            throw WaveFault{Fault::Kind::unsupported, "the simulator lacks swizzled buffers", access.site};
        }
        // The scalar parts count the bytes of a whole wave.
        return {Space::scratch, u32((buffer.words[0] + scalar_offset) / wave.size + offset)};
    }
    if (!buffer.has(index, offset, scalar_offset, std::min<unsigned>(access.bytes, 4), access.is_indexed))
        return {Space::nowhere, 0};
    return {Space::global, buffer.base() + scalar_offset + u64(index) * buffer.stride() + offset};
}

// Calls `visit(location, bytes before it, its size)` for each run of a lane's bytes.
template <class Visit>
void for_each_piece(const Access& access, const Wave& wave, unsigned lane, Visit visit) {
    const unsigned size =
        access.segment == Segment::buffer ? std::min<unsigned>(access.bytes, 4) : access.bytes;
    for (unsigned done = 0; done < access.bytes; done += size)
        visit(access.locate(wave, lane, done), done, size);
}

bool is_off(const Operand& operand) { return operand.kind == Operand::Kind::off; }

}  // namespace

BufferDescriptor::BufferDescriptor(const Wave& wave, ScalarRegister first)
    : family(wave.program->instruction_set().family()) {
    std::memcpy(words, &wave.scalars[first], sizeof words);
}

bool BufferDescriptor::is_raw(bool is_indexed) const {
    return family >= Family::gfx10 ? (words[3] >> 28 & 3) == 3 : !is_indexed || stride() == 0;
}

bool BufferDescriptor::has(u32 index, u64 offset, u32 scalar_offset, unsigned bytes, bool is_indexed) const {
    if (is_raw(is_indexed)) return offset + bytes <= bytes_behind(scalar_offset);
    enum Check { index_and_offset, index_only, not_empty };
    const u32 check = family >= Family::gfx10 ? words[3] >> 28 & 3 : u32(index_only);
    if (check == not_empty) return records() != 0;
    return index < records() && (check == index_only || offset + bytes <= stride());
}

Location Access::locate(const Wave& wave, unsigned lane, unsigned skipped) const {
    const u32 lane_low = wave.read(low)[lane], lane_high = wave.read(high)[lane];
    switch (segment) {
        case Segment::buffer:
            // Later words do not wrap around: an offset of -1 is the usual way to leave a lane out.
            return locate_in_buffer(*this, wave, lane_high, u64(lane_low + offset) + skipped);
        case Segment::ds:
            return {Space::lds, u32(lane_low + offset + skipped)};
        case Segment::scratch:
            return {Space::scratch, u32(wave.read32(base) + lane_low + offset + skipped)};
        case Segment::flat:
            if (lane_high == shared_aperture) return {Space::lds, u32(lane_low + offset + skipped)};
            if (lane_high == private_aperture) return {Space::scratch, u32(lane_low + offset + skipped)};
            break;
        case Segment::scalar:
            return {Space::global,
                    (wave.read64(base) + wave.scalars[descriptor] + i64(offset)) & -std::min<u64>(bytes, 4)};
        case Segment::global:
            break;
    }
    return {Space::global, wave.read64(base) + (lane_low | u64(lane_high) << 32) + i64(offset) + skipped};
}

void Access::read(const Wave& wave, unsigned lane, std::byte* to) const {
    for_each_piece(*this, wave, lane, [&](Location from, unsigned done, unsigned size) {
        if (from.space == Space::global) {
            checked(wave, lane, from.address, size);
            std::memcpy(to + done, reinterpret_cast<const void*>(from.address), size);
            return;
        }
        for (u64 address = from.address; address < from.address + size; ++address) {
            const bool in_lds = from.space == Space::lds && address < wave.lds_bytes;
            const bool in_scratch = from.space == Space::scratch && address < wave.scratch_bytes;
            to[done++] = in_lds       ? wave.lds[address]
                         : in_scratch ? *scratch_byte(wave, lane, address)
                                      : std::byte{};
        }
    });
}

void Access::write(Wave& wave, unsigned lane, const std::byte* from) const {
    for_each_piece(*this, wave, lane, [&](Location to, unsigned done, unsigned size) {
        if (to.space == Space::global) {
            checked(wave, lane, to.address, size);
            std::memcpy(reinterpret_cast<void*>(to.address), from + done, size);
        } else if (to.space == Space::lds && !is_lds_void(to.address)) {
            if (to.address + size > wave.lds_bytes) {
                fault(lane, to, size, "outside the workgroup's " + std::to_string(wave.lds_bytes) + " bytes");
            }
            std::memcpy(wave.lds + to.address, from + done, size);
        } else if (to.space == Space::scratch) {
            if (to.address + size > wave.scratch_bytes) {
                fault(lane, to, size,
                      "outside the lane's stack of " + std::to_string(wave.scratch_bytes) + " bytes");
            }
            for (unsigned byte = 0; byte < size; ++byte)
                *scratch_byte(wave, lane, to.address + byte) = from[done + byte];
        }
    });
}

const Allocation& Access::checked(const Wave& wave, unsigned lane, Address address, unsigned size) const {
    const Allocation* allocation = wave.memory->find(address, hint);
    if (!allocation || size > allocation->begin + allocation->bytes - address ||
        (kind != Kind::load && !allocation->writable)) {
        fault(lane, {Space::global, address}, size, wave.memory->explain(address, size));
    }
    return *allocation;
}

void Access::fault(unsigned lane, Location location, unsigned size, const std::string& why) const {
    const char* verb = kind == Kind::load ? "reads " : kind == Kind::store ? "writes " : "updates ";
    const char* space = location.space == Space::lds       ? " of LDS"
                        : location.space == Space::scratch ? " of scratch"
                                                           : "";
    throw WaveFault{location.space == Space::scratch ? Fault::Kind::illegal : Fault::Kind::memory,
                    verb + std::to_string(size) + (size == 1 ? " byte" : " bytes") + space + " at " +
                        hexadecimal(location.address) + ", " + why,
                    site, lane};
}

bool take_cache_policy(Modifiers& modifiers) {
    if (modifiers.empty()) return false;
    const bool globally_coherent = modifiers.take_flag("glc"), streaming = modifiers.take_flag("slc");
    const bool wide_scope = modifiers.take_flag("sc1") || modifiers.take_flag("scc");  // No family has both.
    const std::string_view scope = modifiers.take_text("scope").value_or("");
    for (const std::string_view hint : {"dlc", "sc0", "nt", "th", "nv"}) modifiers.take_flag(hint);
    return (globally_coherent && !streaming) || wide_scope || scope == "SCOPE_DEV" || scope == "SCOPE_SYS";
}

Access decode_access(Translator& t, Segment segment, Access::Kind kind, unsigned bytes, unsigned address,
                     unsigned data_operands) {
    Access access{};
    access.site = &t.site();
    access.segment = segment;
    access.kind = kind;
    access.bytes = u8(bytes);
    access.offset = i32(t.modifiers().take_number("offset").value_or(0));
    access.low = access.high = t.constant(0);

    const Operand& vector = t.operand(address);
    const Rows rows = is_off(vector) ? access.low : t.vector_source(vector);
    const unsigned scalar = address + 1 + data_operands;
    if (segment == Segment::buffer) {
        access.is_indexed = t.modifiers().take_flag("idxen");
        if (access.is_indexed) access.high = rows;
        if (t.modifiers().take_flag("offen")) access.low = t.after(rows, access.is_indexed);
        access.descriptor = t.scalar_source(t.operand(scalar), Encoding<u32>::type).index;
        access.base = t.scalar_source(t.operand(scalar + 1), Encoding<u32>::type);
    } else {
        access.low = rows;
        if (vector.count == 2) access.high = t.after(rows, 1);
        if (scalar < t.operand_count() && !is_off(t.operand(scalar))) {
            access.base = t.scalar_source(t.operand(scalar), Encoding<u64>::type);
        }
    }

    // A store needs no turn: whoever may look at it waits for theirs.
    access.is_coherent = take_cache_policy(t.modifiers());
    const bool is_shared = segment != Segment::ds && segment != Segment::scratch;
    if (is_shared && (kind == Access::Kind::atomic || (kind == Access::Kind::load && access.is_coherent)))
        emit_wait_for_turn(t);
    return access;
}

void define_memory(InstructionSet& set) {
    define_loads_and_stores(set);
    define_typed_buffers(set);
    define_atomics(set);
    define_scalar_loads(set);
}

}  // namespace gfxsim
