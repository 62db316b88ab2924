#include "lds_races.h"

#include "state.h"

namespace gfxsim::sanitizer {
namespace {

// A stamp is a time, a bit that says that several waves stored this value, and a wave.
constexpr u32 stored_by_several = most_waves;
constexpr unsigned time_shift = 6;
constexpr Time stamp_times = 1 << (32 - time_shift);
constexpr std::size_t most_listed_loads = 1024, most_remembered = 1 << 20;

}  // namespace

void LdsRaces::start(u32 bytes) {
    origin_ -= std::exchange(latest_, 0);
    if (bytes != bytes_ || -origin_ > stamp_times / 2) {
        bytes_ = bytes;
        shift_ = 2;
        cells_ = (bytes + 3) / 4 + group;
        planes_.assign(plane_count * cells_, 0);
        origin_ = 0;
    }
    std::ranges::fill(newest_, LocalClock{});
    accesses_.clear();
    first_remembered_ = 0;
    loads_.clear();
}

u32 LdsRaces::stamp(Time time, unsigned wave) const { return u32(time - origin_) << time_shift | wave; }

GFXSIM_INLINE Time LdsRaces::time_of(u32 stamp) const { return Time(stamp >> time_shift) + origin_; }

const WatchedAccess* LdsRaces::access_at(Time time) const {
    const std::size_t index = std::size_t(time - first_remembered_);
    return index < accesses_.size() ? accesses_[index] : nullptr;
}

GFXSIM_INLINE void LdsRaces::remember(const WatchedAccess& access, Time time) {
    latest_ = time;
    if (accesses_.empty()) first_remembered_ = time;
    if (u32(time - origin_) >= stamp_times || std::size_t(time - first_remembered_) >= most_remembered)
        [[unlikely]] {
        std::ranges::fill(planes_, 0);
        accesses_.clear();
        loads_.clear();
        origin_ = (first_remembered_ = time) - 1;
        std::ranges::fill(newest_, LocalClock{});
    }
    while (Time(accesses_.size()) <= time - first_remembered_) accesses_.push_back(&access);
    accesses_.back() = &access;
}

void LdsRaces::settle(const LocalClock& known) {
    if (!known.covers(newest_[int(Access::Kind::load)])) return;
    loads_.clear();
    if (std::ranges::all_of(newest_, [&](const LocalClock& newest) { return known.covers(newest); }))
        accesses_.clear();
}

void LdsRaces::refine(unsigned shift) {
    const u32 used = cells_ - group, cells = (used << (shift_ - shift)) + group;
    std::vector<u32> finer(plane_count * cells);
    for (unsigned which = 0; which < plane_count; ++which)
        spread_cells(plane(Plane(which)), used, shift_ - shift, &finer[which * cells]);
    planes_ = std::move(finer);
    cells_ = cells;
    shift_ = shift;
}

// The two planes have the latest accesses of the last two waves.
[[gnu::flatten, gnu::noinline]] void LdsRaces::stamp_pair(Plane first, const Lanes& lanes, u32 stamp) {
    for_each_row(lanes, shift_, [&](const Cells& cells) {
        alignas(64) u32 old[group];
        cells.load(plane(first), old);
        const u32 others = simd::mask_where([&](unsigned cell) { return (old[cell] ^ stamp) % most_waves; });
        cells.store(plane(Plane(first + 1)), others & cells.mask, old);
        cells.fill(plane(first), cells.mask, stamp);
    });
}

void LdsRaces::stamp_loads() {
    for (const Load& load : loads_) stamp_pair(loaded, load.lanes, stamp(load.time, load.wave));
    loads_.clear();
}

GFXSIM_INLINE u32 LdsRaces::unordered(const Cells& cells, Plane which, const LocalClock& known, u32* stamps) {
    alignas(64) u32 limits[group];
    cells.load(plane(which), stamps);
    simd::permute(known.of, most_waves, stamps, limits);
    return cells.mask &
           simd::mask_where([&](unsigned cell) { return time_of(stamps[cell]) > Time(limits[cell]); });
}

[[gnu::noinline]] void LdsRaces::meet(const Wave& wave, const WatchedAccess& access, const Lanes& lanes,
                                      const Cells& cells, u32 which, const u32* stamps) {
    WaveState& state = state_of(wave);
    while (which) {
        const unsigned cell = unsigned(std::countr_zero(which));
        const u32 stamp = stamps[cell], other = stamp % most_waves;
        which &= simd::mask_where([&](unsigned each) { return stamps[each] != stamp; });
        const WatchedAccess* earlier = access_at(time_of(stamp));
        if (!earlier || (stamp & stored_by_several && !access.is_store() && state.has_stored(*earlier)))
            continue;
        const Encounter encounter{earlier, &access, Space::lds, true};
        if (!earlier->is_atomic() || !access.is_atomic()) {
            state.workgroup->launch->log.add(encounter, [&] {
                const unsigned lane = lanes.lane_at(cells.offset(cell));
                Witness first =
                    witness(wave, *earlier->site, {}, earlier->action({Space::lds, cells.offset(cell)}));
                first.place.wave = other;
                return Finding{
                    Finding::Kind::lds_race,
                    {witness(wave, *access.site, lane, access.action(lanes.location(lane))), first},
                    "No barrier lies between these two accesses."};
            });
        }
        if (!access.returns() || earlier->is_load() || encounter.is_race()) continue;
        if (earlier->is_atomic()) state.order.learn_from_atomics();
        earlier->is_flag = earlier->is_store();
        state.order.learn(state.workgroup->waves[other]->order, time_of(stamp));
    }
}

[[gnu::flatten]] void LdsRaces::check_unordered(const Wave& wave, const WatchedAccess& access,
                                                const Lanes& lanes, Time now, const bool* may_be_unordered) {
    const LocalClock& known = state_of(wave).order.known().before;
    const bool checks_loads = may_be_unordered[int(Access::Kind::load)];
    if (checks_loads) stamp_loads();
    for_each_row(lanes, shift_, [&](Cells cells) {
        alignas(64) u32 stamps[group];
        const auto check_plane = [&](Plane which, u32 spared = 0) {
            const u32 found = unordered(cells, which, known, stamps) & ~spared;
            if (found) meet(wave, access, lanes, cells, found, stamps);
        };
        u32 repeated = 0;
        if (may_be_unordered[int(Access::Kind::store)]) {
            const u32 found = unordered(cells, stored, known, stamps);
            for_each_lane(access.is_store() ? found : 0, [&](unsigned cell) {
                repeated |=
                    u32(stores_same_value(wave, access, lanes, wave.lds, cells.offset(cell), 1 << shift_))
                    << cell;
            });
            if (found & ~repeated) meet(wave, access, lanes, cells, found & ~repeated, stamps);
        }
        if (checks_loads) {
            check_plane(loaded, repeated);
            check_plane(loaded_too, repeated);
        }
        if (may_be_unordered[int(Access::Kind::atomic)]) {
            check_plane(updated);
            check_plane(updated_too);
        }
        if (!access.is_store()) return;
        cells.fill(plane(stored), cells.mask, stamp(now, wave.index));
        if (repeated) cells.fill(plane(stored), repeated, stamp(now, wave.index) | stored_by_several);
    });
}

void LdsRaces::check(const Wave& wave, const WatchedAccess& access, const Lanes& lanes, Time now) {
    if (lanes.alignment < shift_) refine(lanes.alignment);
    remember(access, now);
    WaveOrder& order = state_of(wave).order;
    const auto may_meet = [&](Access::Kind kind) { return !order.known().before.covers(newest_[int(kind)]); };
    const bool may_be_unordered[] = {
        !access.is_load() && may_meet(Access::Kind::load), may_meet(Access::Kind::store),
        (!access.is_atomic() || access.returns()) && may_meet(Access::Kind::atomic)};
    if (access.is_store() || may_be_unordered[0] || may_be_unordered[1] || may_be_unordered[2])
        check_unordered(wave, access, lanes, now, may_be_unordered);
    newest_[int(access.kind)].of[wave.index] = now;
    if (access.is_load()) {
        if (loads_.size() == most_listed_loads) stamp_loads();
        loads_.push_back({lanes, now, wave.index});
    } else if (access.is_atomic()) {
        stamp_pair(updated, lanes, stamp(now, wave.index));
        order.note_atomic(now);
    }
}

}  // namespace gfxsim::sanitizer
