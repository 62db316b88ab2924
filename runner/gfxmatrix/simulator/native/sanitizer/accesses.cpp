// Takes an access through all the checks.
#include "checks.h"
#include "state.h"

namespace gfxsim::sanitizer {
namespace {

using Update = WatchedAccess::Update;

// Learns from a wave's last few accesses what part this one plays.
GFXSIM_INLINE void study(const Wave& wave, WaveState& state, const WatchedAccess& access,
                         const Lanes& lanes) {
    const u64 address = lanes.location(lanes.leader()).address;
    if (access.is_load()) {
        state.last_loads[state.loads++ % state.last_loads.size()] = {address, &access};
    } else if (access.is_store()) {
        state.note_store(access);
        if (address == state.last_swapped) access.is_flag = true;
    } else if (access.update == Update::sum) {
        const u32* low = wave.read(access.data);
        const u32* high = low + (access.bytes == 8) * wave.size;
        access.accumulates |= bool(
            lanes.mask & lanes_where(wave.size, [&](std::size_t lane) { return low[lane] | high[lane]; }));
    } else if (access.update != Update::other) {
        state.last_swapped = address;
        if (access.update != Update::compare_and_swap) return;
        for (const auto& [loaded, load] : state.last_loads) {
            // A lock may be polled before it is tried, too.
            if (load && loaded == address && !load->spins()) load->seeds_swap = access.accumulates = true;
        }
    }
}

GFXSIM_INLINE void check_local(const Wave& wave, WaveState& state, const WatchedAccess& access, Lanes& lanes,
                               Time now) {
    WorkgroupState& workgroup = *state.workgroup;
    const bool is_lds = lanes.space == Space::lds;
    if (const u64 outside = lanes.beyond(is_lds ? workgroup.launch->lds_bytes : wave.scratch_bytes))
        [[unlikely]] {
        follow_outside(wave, access, lanes, outside);
        if (!(lanes.mask &= ~outside)) return;
    }
    lanes.find_shape();
    if (is_lds && workgroup.order.waves > 1) {
        study(wave, state, access, lanes);
        workgroup.lds_races.check(wave, access, lanes, now);
    }
    follow_access(wave, access, lanes);
}

void check_ds(Wave& wave, WaveState& state, const WatchedAccess& access, Time now) {
    Lanes lanes;
    if (!(lanes.mask = wave.exec())) return;
    lanes.set_offsets(wave, access.low, u32(access.offset));
    lanes.space = Space::lds;
    lanes.bytes = access.bytes;
    check_local(wave, state, access, lanes, now);
}

// What waves say to each other while they call the host must not order the program's own accesses.
bool is_shared(const Region& region, const LaunchState& launch) {
    return region.writable && (region.kind != Allocation::Kind::runtime || region.begin == launch.packet);
}

struct Reached {
    bool global = false, lds = false, scratch = false;
};

Reached check_anywhere(Wave& wave, WaveState& state, const WatchedAccess& access, Time now, bool is_scalar) {
    Reached reached;
    for (u64 left = is_scalar ? 1 : wave.exec(); left;) {
        Lanes lanes;
        take_lanes(wave, access, *state.workgroup->launch->regions, left, lanes);
        if (lanes.space == Space::lds || lanes.space == Space::scratch) {
            (lanes.space == Space::lds ? reached.lds : reached.scratch) = true;
            check_local(wave, state, access, lanes, now);
        } else if (lanes.region && is_shared(*lanes.region, *state.workgroup->launch)) {
            if (!std::exchange(reached.global, true)) state.order.begin_global(access);
            lanes.find_shape();
            study(wave, state, access, lanes);
            check_global_races(wave, access, lanes, now);
            follow_access(wave, access, lanes);
        } else {
            define_result(wave, access, lanes.mask);
        }
    }
    if (reached.global) state.order.end_global(access, now);
    return reached;
}

// Most scalar loads are of arguments.
GFXSIM_INLINE bool reads_constants(const Wave& wave, const WatchedAccess& access, Regions& regions) {
    if (access.segment != Segment::scalar) return false;
    const Region* region = regions.find(access.locate(wave, 0).address, access.region);
    return region && (!region->writable || region->kind == Allocation::Kind::runtime) && !access.is_coherent;
}

}  // namespace

void check_access(Wave& wave, const WatchedAccess& access, bool is_last) {
    WaveState& state = state_of(wave);
    Counters& counters = state.counters;
    Counters::Issue issue{access.site, access.result, forever, !access.is_load()};
    if (reads_constants(wave, access, *state.workgroup->launch->regions)) {
        define_result(wave, access, 1);
        return counters.issue(scalar_loads, issue);
    }
    const Time now = state.order.tick();
    if (access.segment == Segment::ds) {
        check_ds(wave, state, access, now);
        if (is_last) counters.issue(lds_accesses, issue);
        return;
    }
    const bool is_scalar = access.registers.count && !is_vector(access.registers.first);
    const Reached reached = check_anywhere(wave, state, access, now, is_scalar);
    if (is_scalar) return counters.issue(scalar_loads, issue);
    if (reached.global) issue.time = now;
    if (access.segment == Segment::flat) {
        // It takes a place under both counters, and its result comes under one.
        const bool is_in_lds = reached.lds && !reached.global && !reached.scratch;
        counters.issue(lds_accesses,
                       {access.site, is_in_lds ? issue.result : RegisterRange{}, forever, false});
        if (is_in_lds) issue.result = {};
    }
    const bool counts_apart = access.program->instruction_set().family() >= Family::gfx10;
    counters.issue(counts_apart && !access.is_load() && !access.returns() ? vector_stores : vector_loads,
                   issue);
}

}  // namespace gfxsim::sanitizer
