#include "undefined.h"

#include "state.h"

namespace gfxsim::sanitizer {

u32* UndefinedBits::open(Register which) {
    if (!storage_) storage_ = std::make_unique_for_overwrite<Storage>();
    if (!any.has(which)) std::fill_n(of(which), is_vector(which) ? max_wave_size : 1, 0);
    any.set(which, true);
    return of(which);
}

void UndefinedBits::close(Register which, unsigned wave_size) {
    const u32* bits = of(which);
    u64 lanes = !is_vector(which) && *bits ? ~u64(0) : 0;
    for (unsigned first = 0; is_vector(which) && first < wave_size; first += group)
        lanes |= u64(simd::mask_where([&](unsigned lane) { return bits[first + lane] != 0; })) << first;
    storage_->lanes[which] = lanes;
    any.set(which, lanes);
}

void UndefinedBits::define(Register which, u64 lanes, u32 bits) {
    if (!(lanes_of(which) & lanes)) return;
    if (!is_vector(which) || (bits == ~0u && !(lanes_of(which) & ~lanes))) return any.set(which, false);
    u32* row = of(which);
    for (unsigned first = 0; first < max_wave_size; first += group) {
        alignas(64) u32 kept[group];
        for (unsigned lane = 0; lane < group; ++lane) kept[lane] = row[first + lane] & ~bits;
        simd::store_where(u32(lanes >> first), row + first, kept);
    }
    close(which, max_wave_size);
}

void report_use(const Wave& wave, const Site& site, std::optional<u32> lane, Use use, const Origin& origin) {
    const auto kind = origin.is_outside ? Finding::Kind::out_of_bounds : Finding::Kind::uninitialised;
    const WorkgroupState& workgroup = *state_of(wave).workgroup;
    workgroup.launch->log.add(kind, site, origin.load->site, [&] {
        const bool is_scalar = origin.load->segment == Segment::scalar;
        Witness load = witness(
            wave, *origin.load->site, is_scalar ? std::nullopt : std::optional<u32>(origin.lane),
            origin.load->action(origin.location) +
                (origin.is_outside ? outside(wave, origin.location.space) : ", which nothing has written"));
        load.place.wave = origin.wave;
        if (origin.load->site == &site && use == Use::result) return Finding{kind, {load}, ""};
        const char* action = use == Use::address  ? "makes an address from the value"
                             : use == Use::branch ? "branches on the value"
                                                  : "stores a result that depends on the value";
        return Finding{kind, {witness(wave, site, lane, action), load}, ""};
    });
}

void require_defined(const Wave& wave, const Site& site, Register which, u64 lanes, Use use) {
    UndefinedBits& undefined = state_of(wave).undefined;
    if (!(lanes &= undefined.lanes_of(which))) return;
    const auto lane = is_vector(which) ? std::optional<u32>(std::countr_zero(lanes)) : std::nullopt;
    report_use(wave, site, lane, use, undefined.origin_of(which));
    undefined.define(which, lanes);
}

}  // namespace gfxsim::sanitizer
