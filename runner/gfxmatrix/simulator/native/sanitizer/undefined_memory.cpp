// Undefined bits on their way between registers and memory.
#include "checks.h"
#include "state.h"

namespace gfxsim::sanitizer {
namespace {

constexpr unsigned longest_access = 64;

GFXSIM_INLINE bool are_all_set(const std::byte* bits, u32 bytes) {
    u8 all = 0xff;
    u32 at = 0;
    if (bytes >= sizeof(simd::Vector)) {
        simd::Vector wide = simd::load(bits + bytes - sizeof(simd::Vector));
        for (; at + sizeof(simd::Vector) < bytes; at += sizeof(simd::Vector)) wide &= simd::load(bits + at);
        return !simd::signs(wide != ~0);
    }
    for (u32 word; at + 4 <= bytes; at += 4) {
        std::memcpy(&word, bits + at, 4);
        if (~word) return false;
    }
    for (; at < bytes; ++at) all &= u8(bits[at]);
    return all == 0xff;
}

class Transfer {
  public:
    Transfer(const Wave& wave, const WatchedAccess& access, const Lanes& lanes)
        : wave(wave), access(access), lanes(lanes), state(state_of(wave)), undefined(state.undefined) {
        if (lanes.space == Space::global) {
            defined = lanes.region->defined ? lanes.region->defined->data() + lanes.base : nullptr;
            return;
        }
        local = lanes.space == Space::lds ? &state.workgroup->lds : &state.workgroup->scratch;
        defined = local->defined();
        if (lanes.space == Space::scratch)
            defined += std::size_t(wave.index) * wave.size * wave.scratch_bytes;
    }

    GFXSIM_INLINE void follow() {
        if (access.is_store()) return has_undefined(access.registers) ? store_lanes() : define();
        if (access.is_atomic()) {
            if (has_undefined(access.operand) || !is_defined()) return update_lanes();
        } else if (!is_defined()) {
            return load_lanes(lanes.mask);
        }
        define_result(wave, access, lanes.mask);
    }

    // What lies beyond `extent` counts as undefined.
    [[gnu::noinline]] void load_lanes(u64 which, u32 extent = ~0u) {
        const RegisterRange registers = access.registers;
        for (unsigned each = registers.first; each < registers.end(); ++each) undefined.open(Register(each));
        u32 have_origin = 0;
        for_each_lane(which, [&](unsigned lane) {
            u32 bits[longest_access / 4] = {};
            const bool is_partial = read(lane, extent, reinterpret_cast<u8*>(bits));
            if (access.sign_extends) bits[0] = access.bytes == 1 ? u32(i8(bits[0])) : u32(i16(bits[0]));
            for (unsigned part = 0; part < registers.count; ++part) {
                const Register to = Register(registers.first + part);
                u32& word = undefined.of(to)[is_vector(to) ? lane : 0];
                word = (word & ~access.field()) | (bits[part] << access.shift & access.field());
                if (!bits[part] || have_origin >> part & 1) continue;
                have_origin |= 1u << part;
                undefined.origin_of(to) = origin(lane, 4 * part, extent != ~0u, is_partial);
            }
        });
        for (unsigned each = registers.first; each < registers.end(); ++each)
            undefined.close(Register(each), wave.size);
    }

  private:
    GFXSIM_INLINE bool has_undefined(RegisterRange range) const {
        if (!undefined.any.has_any(range)) return false;
        for (unsigned each = range.first; each < range.end(); ++each) {
            if (undefined.lanes_of(Register(each)) & lanes.mask) return true;
        }
        return false;
    }

    std::byte* at(unsigned lane, u32 byte) const {
        const u64 offset = u32(lanes.offsets[lane] + byte);
        if (lanes.space != Space::scratch) return defined + offset;
        return defined + (offset / 4 * wave.size + lane) * 4 + offset % 4;
    }

    // Lanes at one address of scratch have their words side by side, like a row.
    bool is_scratch_row() const { return lanes.are_uniform() && lanes.alignment == 2; }
    u32* scratch_row(u32 byte) const {
        return reinterpret_cast<u32*>(defined) + u64(lanes.run_start + byte) / 4 * wave.size;
    }

    GFXSIM_INLINE bool is_defined() const {
        if (!defined) return true;
        if (lanes.space != Space::scratch && lanes.run_bytes)
            return are_all_set(defined + lanes.run_start, lanes.run_bytes);
        if (lanes.space == Space::scratch && !is_scratch_row()) return is_scattered_scratch_defined();
        for (u32 byte = 0; byte < lanes.bytes; byte += 4) {
            alignas(64) u32 gathered[max_wave_size];
            const u32* words = lanes.space == Space::scratch ? scratch_row(byte) : gathered;
            for (unsigned first = 0; words == gathered && first < wave.size; first += group)
                simd::gather<1>(defined + byte, lanes.offsets + first, gathered + first);
            const u32 wanted = first_bits(8 * (lanes.bytes - byte));
            if (lanes.mask & lanes_where(wave.size, [&](std::size_t lane) { return ~words[lane] & wanted; }))
                return false;
        }
        return true;
    }

    // Calls `visit(shadow, bytes)` for each run of the lanes' bytes in scratch.
    template <class Visit>
    GFXSIM_INLINE void for_each_scratch_piece(Visit visit) const {
        const u32 piece = 1u << lanes.alignment;
        for_each_lane(lanes.mask, [&](unsigned lane) {
            for (u32 byte = 0; byte < lanes.bytes; byte += piece) {
                piece == 4   ? visit(at(lane, byte), 4)
                : piece == 2 ? visit(at(lane, byte), 2)
                             : visit(at(lane, byte), 1);
            }
        });
    }

    bool is_scattered_scratch_defined() const {
        bool all = true;
        for_each_scratch_piece([&](const std::byte* bits, u32 bytes) { all &= are_all_set(bits, bytes); });
        return all;
    }

    template <unsigned bytes>
    void define_scattered(u32 skipped) const {
        for_each_lane(lanes.mask, [&, to = defined + skipped](unsigned lane) {
            std::memset(to + lanes.offsets[lane], 0xff, bytes);
        });
    }

    GFXSIM_INLINE void define() const {
        if (!defined) return;
        if (lanes.space == Space::scratch) {
            if (!is_scratch_row())
                return for_each_scratch_piece(
                    [](std::byte* bits, u32 bytes) { std::memset(bits, 0xff, bytes); });
            alignas(64) u32 ones[group];
            simd::fill(ones, ~0u);
            for (u32 byte = 0; byte < lanes.bytes; byte += 4) {
                for_each_group(wave, [&](std::size_t first) {
                    simd::store_where(u32(lanes.mask >> first), scratch_row(byte) + first, ones);
                });
            }
        } else if (lanes.run_bytes) {
            std::memset(defined + lanes.run_start, 0xff, lanes.run_bytes);
        } else if (!is_defined()) {
            u32 byte = 0;
            for (; byte + 8 <= lanes.bytes; byte += 8) define_scattered<8>(byte);
            for (; byte + 4 <= lanes.bytes; byte += 4) define_scattered<4>(byte);
            for (; byte < lanes.bytes; ++byte) define_scattered<1>(byte);
        }
    }

    // Gives a lane's undefined bits, and says whether any bit is defined.
    bool read(unsigned lane, u32 extent, u8* bits) const {
        bool any_defined = false;
        for (u32 byte = 0; byte < lanes.bytes; ++byte) {
            const bool is_inside = u64(lanes.offsets[lane]) + byte < extent;
            bits[byte] = !is_inside ? 0xff : defined ? u8(~*at(lane, byte)) : 0;
            any_defined |= bits[byte] != 0xff;
        }
        return any_defined;
    }

    u64 word_at(unsigned lane, u32 byte) const { return u64(at(lane, byte) - local->defined()) / 4; }

    Origin origin(unsigned lane, u32 byte, bool is_outside, bool is_partial) const {
        if (local && !is_outside) {
            if (const auto known = local->origins.find(word_at(lane, byte)); known != local->origins.end())
                return known->second;
        }
        return {&access, lanes.location(lane), u8(wave.index), u8(lane), is_outside, is_partial};
    }

    u8 undefined_byte(RegisterRange from, unsigned lane, u32 byte) const {
        return u8(undefined.at(Register(from.first + byte / 4), lane) >> access.shift >> byte % 4 * 8);
    }

    // Reported bits count as defined from then on, so that one bug is one finding.
    [[gnu::noinline]] void store_lanes() {
        u32 reported = 0;
        for_each_lane(lanes.mask, [&](unsigned lane) {
            for (u32 byte = 0; byte < lanes.bytes; ++byte) {
                u8 bits = undefined_byte(access.registers, lane, byte);
                if (bits) {
                    const Origin& from = undefined.origin_of(Register(access.registers.first + byte / 4));
                    if (local) {
                        if (byte % 4 == 0 || !undefined_byte(access.registers, lane, byte - 1))
                            local->origins[word_at(lane, byte)] = from;
                    } else if (!from.may_be_padding) {
                        if (!(reported >> byte / 4 & 1) && lanes.region->is_checked)
                            report_use(wave, *access.site, lane, Use::result, from);
                        reported |= 1u << byte / 4;
                        bits = 0;
                    }
                }
                if (defined) *at(lane, byte) = std::byte(~bits);
            }
        });
    }

    [[gnu::noinline]] void update_lanes() {
        const bool replaces = access.update == WatchedAccess::Update::exchange;
        if (!local) {
            for (unsigned each = access.operand.first; each < access.operand.end(); ++each)
                require_defined(wave, *access.site, Register(each), lanes.mask, Use::result);
        }
        u64 undefined_operands = 0;
        Origin operand_origin;
        for (unsigned each = access.operand.first; each < access.operand.end(); ++each) {
            const u64 which = undefined.lanes_of(Register(each)) & lanes.mask;
            if (which) operand_origin = undefined.origin_of(Register(each));
            undefined_operands |= which;
        }
        load_lanes(lanes.mask);
        for_each_lane(lanes.mask, [&](unsigned lane) {
            u8 bits[8];
            const bool is_blank = !read(lane, ~0u, bits), is_spoilt = undefined_operands >> lane & 1;
            if (local && is_spoilt) local->origins[word_at(lane, 0)] = operand_origin;
            if (local && is_blank && !replaces)
                local->origins.emplace(word_at(lane, 0), origin(lane, 0, false, false));
            if (!local && is_blank && !replaces) {
                report_use(wave, *access.site, lane, Use::result, origin(lane, 0, false, false));
                define_result(wave, access, lanes.mask);
            }
            if (!defined || !(is_spoilt || replaces || (!local && is_blank))) return;
            for (u32 byte = 0; byte < lanes.bytes; ++byte) *at(lane, byte) = std::byte(is_spoilt ? 0 : 0xff);
        });
    }

    const Wave& wave;
    const WatchedAccess& access;
    const Lanes& lanes;
    WaveState& state;
    UndefinedBits& undefined;
    LocalShadow* local = nullptr;
    std::byte* defined;  // Null where all is.
};

}  // namespace

void follow_access(const Wave& wave, const WatchedAccess& access, const Lanes& lanes) {
    Transfer(wave, access, lanes).follow();
}

// Libraries do read there, and drop what they get.
void follow_outside(const Wave& wave, const WatchedAccess& access, const Lanes& lanes, u64 which) {
    LaunchState& launch = *state_of(wave).workgroup->launch;
    if (lanes.space == Space::lds) {
        const u64 in_void =
            lanes_where(wave.size, [&](std::size_t lane) { return is_lds_void(lanes.offsets[lane]); });
        define_result(wave, access, which & in_void);
        if (!(which &= ~in_void)) return;
    }
    if (access.is_load()) {
        return Transfer(wave, access, lanes)
            .load_lanes(which, lanes.space == Space::lds ? launch.lds_bytes : wave.scratch_bytes);
    }
    define_result(wave, access, which);
    launch.log.add(Finding::Kind::out_of_bounds, *access.site, nullptr, [&] {
        const unsigned lane = unsigned(std::countr_zero(which));
        const std::string action = access.action(lanes.location(lane)) + outside(wave, lanes.space);
        return Finding{Finding::Kind::out_of_bounds, {witness(wave, *access.site, lane, action)}, ""};
    });
}

void define_result(const Wave& wave, const WatchedAccess& access, u64 lanes) {
    UndefinedBits& undefined = state_of(wave).undefined;
    if (access.is_store() || !undefined.any.has_any(access.registers)) return;
    for (unsigned each = access.registers.first; each < access.registers.end(); ++each)
        undefined.define(Register(each), lanes, access.field());
}

}  // namespace gfxsim::sanitizer
