// Undefined bits on their way through arithmetic. No table says how each instruction treats them: it is run
// with other values in those bits, and the bits of its results that change are undefined.
#include "inspection.h"
#include "state.h"

namespace gfxsim::sanitizer {
namespace {

enum Probe : unsigned { zeros, ones, large, large_and_negative, random, equal };

u32* values_of(Wave& wave, Register which) {
    return is_vector(which) ? wave.write(register_rows(which, wave.size))
                            : &wave.scalars[which - vector_registers];
}

// The large ones are so as integers, and as floats of every width.
GFXSIM_INLINE u32 pattern(Probe probe, u32 salt, u32 lane) {
    u32 noise = (salt + lane) * 0x9e3779b1;
    noise = (noise ^ noise >> 15) * 0x85ebca6b;
    noise ^= noise >> 13;
    const u32 kept = probe <= ones ? 0 : probe == random ? ~0u : 0x03ff03ff;
    const u32 set = probe == ones                 ? ~0u
                    : probe == large              ? 0x78007800
                    : probe == large_and_negative ? 0xe400e400
                                                  : 0;
    return (noise & kept) | set;
}

struct Trial {
    alignas(64) u32 saved[max_wave_size], first[max_wave_size], changed[max_wave_size];
};

// Calls `visit` with each lane of a vector register, or once for a scalar one.
template <class Visit>
GFXSIM_INLINE void for_each_word(const Wave& wave, Register which, Visit visit) {
    if (!is_vector(which)) return visit(0);
    for_each_group(wave, [&](std::size_t first) {
#ifndef __clang__
#pragma GCC ivdep
#endif
        for (std::size_t lane = 0; lane < group; ++lane) visit(first + lane);
    });
}

}  // namespace

void Inspection::compute(Wave& wave) const {
    if (compute_quickly(wave)) return;
    if (!is_indexed_) {
        probe(wave, involved_);
    } else {
        require_defined(wave, *site_, scalar_register(sgpr::m0), 1, Use::address);
        std::vector<Involved> all = involved_;
        for (Involved each : std::span(involved_).first(named_)) {
            const unsigned end = is_vector(each.which) ? vector_registers : scalar_register(sgpr::vcc);
            each.which += wave.scalars[sgpr::m0] & 0xff;
            const auto known = std::ranges::find(all, each.which, &Involved::which);
            if (known != all.end()) {
                known->is_read |= each.is_read;
                known->is_written |= each.is_written;
            } else if (each.which < end) {
                all.push_back(each);
            }
        }
        probe(wave, all);
    }
    UndefinedBits& undefined = state_of(wave).undefined;
    for (unsigned word = 0; word < wave.size / group; ++word) {
        const Register exec = scalar_register(sgpr::exec + word);
        if (!undefined.any.has(exec)) continue;
        const u32 lane = word * group + unsigned(std::countr_zero(*undefined.of(exec)));
        report_use(wave, *site_, lane, Use::branch, undefined.origin_of(exec));
        for (const Involved& each : involved_) undefined.define(each.which, wave.all_lanes());
    }
}

// Says whether that was enough: nothing undefined is read, and it is plain what is overwritten.
bool Inspection::compute_quickly(Wave& wave) const {
    if (is_indexed_) return false;
    UndefinedBits& undefined = state_of(wave).undefined;
    const u64 lanes = is_lanewise_ ? wave.exec() : wave.all_lanes();
    for (const Involved& each : involved_) {
        if (!(undefined.lanes_of(each.which) & lanes)) continue;
        const bool is_replaced =
            is_vector(each.which) ? overwrites_ : each.which != scalar_register(sgpr::scc);
        if (each.is_read || !is_replaced) return false;
    }
    for (const Involved& each : involved_) {
        if (each.is_written) undefined.define(each.which, is_vector(each.which) ? lanes : 1);
    }
    return true;
}

// No pattern is likely to hit the one value that a test for equality looks for.
u32 Inspection::compared_with(const Wave& wave, Register which, unsigned lane) const {
    const auto first_of = [](const Operand& operand) {
        return operand.kind == Operand::Kind::vector ? operand.index : scalar_register(operand.index);
    };
    const bool is_first =
        !compared_[0].is_constant() && RegisterRange(first_of(compared_[0]), compared_[0].count).has(which);
    const Operand &own = compared_[!is_first], &other = compared_[is_first];
    const unsigned part = (which - first_of(own)) % 2;
    if (other.is_constant()) return u32(other.value >> 32 * part);
    if (other.kind == Operand::Kind::scalar) return wave.scalars[other.index + part];
    return other.kind == Operand::Kind::vector ? wave.read(register_rows(other.index + part, wave.size))[lane]
                                               : 0;
}

void Inspection::probe(Wave& wave, std::span<const Involved> involved) const {
    UndefinedBits& undefined = state_of(wave).undefined;
    static std::vector<Trial> trials;
    if (trials.size() < involved.size()) trials.resize(involved.size());
    u32 scalars[sgpr::count];
    std::memcpy(scalars, wave.scalars, sizeof scalars);

    const Involved* source = nullptr;
    for (std::size_t index = 0; index < involved.size(); ++index) {
        const Involved& each = involved[index];
        const u32* values = values_of(wave, each.which);
        for_each_word(wave, each.which, [&, &trial = trials[index]](std::size_t lane) {
            trial.saved[lane] = values[lane];
            trial.changed[lane] = 0;
        });
        const bool is_better = !source || !(undefined.lanes_of(source->which) & wave.exec());
        if (each.is_read && undefined.any.has(each.which) && is_better) source = &each;
    }

    const Probe last = !source ? ones : compared_.empty() ? random : equal;
    for (Probe probe = zeros; probe <= last; probe = Probe(probe + 1)) {
        for (std::size_t index = 0; index < involved.size(); ++index) {
            const Register which = involved[index].which;
            if (!undefined.any.has(which)) continue;
            u32* values = values_of(wave, which);
            const u32* bits = undefined.of(which);
            const u32 salt = u32(site_->position * 8 + probe) << 16 | which << 6;
            if (probe == equal) {
                for_each_word(wave, which, [&](std::size_t lane) {
                    values[lane] ^= (values[lane] ^ compared_with(wave, which, unsigned(lane))) & bits[lane];
                });
                continue;
            }
            for_each_word(wave, which, [&](std::size_t lane) {
                values[lane] ^= (values[lane] ^ pattern(probe, salt, u32(lane))) & bits[lane];
            });
        }
        execute(wave);
        for (std::size_t index = 0; index < involved.size(); ++index) {
            const Involved& each = involved[index];
            if (!each.is_written && !undefined.any.has(each.which)) continue;
            u32* values = values_of(wave, each.which);
            Trial& trial = trials[index];
            if (probe == zeros)
                for_each_word(wave, each.which, [&](std::size_t lane) { trial.first[lane] = values[lane]; });
            for_each_word(wave, each.which, [&](std::size_t lane) {
                trial.changed[lane] |= values[lane] ^ trial.first[lane];
                values[lane] = trial.saved[lane];
            });
        }
        std::memcpy(wave.scalars, scalars, sizeof scalars);
    }

    Origin origin = source ? undefined.origin_of(source->which) : Origin{};
    origin.may_be_padding &= only_moves_;
    for (std::size_t index = 0; index < involved.size(); ++index) {
        const Involved& each = involved[index];
        if (!each.is_written) continue;
        u32* bits = undefined.open(each.which);
        u32 gained = 0;
        for_each_word(wave, each.which, [&, &trial = trials[index]](std::size_t lane) {
            gained |= trial.changed[lane] & ~bits[lane];
            bits[lane] = trial.changed[lane];
        });
        undefined.close(each.which, wave.size);
        if (source && (gained || overwrites_)) undefined.origin_of(each.which) = origin;
    }
}

}  // namespace gfxsim::sanitizer
