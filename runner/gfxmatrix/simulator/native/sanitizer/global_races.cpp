// Races in global memory, between the waves and the workgroups of one launch.
#include "checks.h"
#include "state.h"

namespace gfxsim::sanitizer {
namespace {

class GlobalCheck {
  public:
    GlobalCheck(const Wave& wave, const WatchedAccess& access, const Lanes& lanes, Time now)
        : wave(wave),
          access(access),
          lanes(lanes),
          now(now),
          state(state_of(wave)),
          order(state.order),
          workgroup(*state.workgroup),
          launch(*workgroup.launch),
          records(*launch.records),
          region(*lanes.region) {}

    GFXSIM_INLINE void run() {
        if (lanes.alignment < region.shift) region.refine(lanes.alignment);
        for_each_row(lanes, region.shift, [&](const Cells& cells) { check_row(cells); });
        if (region.released_in == launch.serial && access.returns() && access.scope == Scope::device)
            acquire();
        if (access.is_atomic() && passes_on_order()) pass_on();
        if (!stamp_) return;
        if (lanes.run_bytes) {
            const u32 ends[] = {lanes.run_start, lanes.run_start + lanes.run_bytes - 1};
            return region.touch(lanes.base, ends);
        }
        region.touch(lanes.base, std::span(lanes.offsets, wave.size));
        if (lanes.bytes > 1u << lanes.alignment)
            region.touch(lanes.base + lanes.bytes - 1, std::span(lanes.offsets, wave.size));
    }

  private:
    u32* plane(Plane which) { return region.plane(which) + (lanes.base >> region.shift); }
    bool is_in_use(Plane which) const { return region.newest[which] >= launch.first_stamp; }
    bool is_own(const Record& record) const { return record.workgroup == workgroup.order.number; }

    u32 stamp() { return stamp_ ? stamp_ : add_record(); }
    [[gnu::noinline]] u32 add_record() { return stamp_ = records.add(own_record(access.is_store())); }

    Record own_record(bool releases) {
        return {&access,
                workgroup.order.number,
                launch.serial,
                now,
                releases ? order.reach(now) : Reach{},
                releases ? order.release(records.releases) : 0,
                u8(wave.index)};
    }

    // The cells that have a stamp of this launch.
    GFXSIM_INLINE u32 load(const Cells& cells, Plane which, u32* stamps) {
        if (!is_in_use(which)) return 0;
        cells.load(plane(which), stamps);
        return cells.mask & simd::mask_where([&, first = launch.first_stamp](unsigned cell) {
                   return stamps[cell] >= first;
               });
    }

    void fill(const Cells& cells, Plane which, u32 mask, u32 mark = 0) {
        region.newest[which] = stamp();
        cells.fill(plane(which), mask, stamp() | mark);
    }

    // Calls `visit(record, stamp, its cells)` for each access of this launch among some stamps.
    template <class Visit>
    GFXSIM_INLINE void for_each_record(u32 which, const u32* stamps, Visit visit) {
        while (which) {
            const u32 one = stamps[std::countr_zero(which)];
            const u32 same = which & simd::mask_where([&](unsigned cell) { return stamps[cell] == one; });
            which &= ~same;
            if (records[one].launch == launch.serial) visit(records[one], one, same);
        }
    }

    bool is_in(const GridClock& clock, const Record& record) const {
        if (clock.empty()) return false;
        const Reach reach = clock.of(record.workgroup, record.wave);
        return record.time <= (record.access->needs_write_back ? reach.written_back : reach.completed);
    }

    GFXSIM_INLINE bool is_ordered(const Record& record) const {
        return is_own(record) ? record.time <= order.known().before.of[record.wave]
                              : is_ordered_from_afar(record);
    }

    [[gnu::noinline]] bool is_ordered_from_afar(const Record& record) const {
        const Knowledge& known = order.known();
        const bool uses_cache =
            access.is_load() && access.scope != Scope::device && !record.access->is_load();
        return is_in(uses_cache ? known.visible : known.ordered, record);
    }

    GFXSIM_INLINE void check_row(const Cells& cells) {
        alignas(64) u32 stamps[group];
        u32 repeated = 0;
        for_each_record(load(cells, stored, stamps), stamps, [&](const Record& record, u32 stamp, u32 which) {
            if (is_ordered(record)) return;
            if (access.is_store()) repeated |= repeated_among(cells, which);
            const bool is_own_value =
                stamp & stamp_mark && !access.is_store() && state.has_stored(*record.access);
            if (which & ~repeated && !is_own_value) meet(record, cells, which & ~repeated);
        });
        if (!access.is_load()) {
            check_others(cells, loaded, repeated);
            check_others(cells, loaded_too, repeated);
        }
        if (is_in_use(updated)) check_atomics(cells);

        if (!access.is_store()) return stamp_pair(cells, access.is_load() ? loaded : updated);
        fill(cells, stored, cells.mask);
        if (repeated) fill(cells, stored, repeated, stamp_mark);
    }

    [[gnu::noinline]] void check_atomics(const Cells& cells) {
        if (!access.is_atomic() || access.scope != Scope::device || (access.returns() && passes_on_order()))
            check_others(cells, updated_too, check_others(cells, updated, 0));
    }

    // Gives the cells where older atomics no longer matter: whoever drew the last ticket may reset the
    // counter.
    GFXSIM_INLINE u32 check_others(const Cells& cells, Plane which, u32 spared) {
        alignas(64) u32 stamps[group];
        u32 superseded = 0;
        for_each_record(load(cells, which, stamps) & ~spared, stamps,
                        [&](const Record& record, u32, u32 same) {
                            if (!is_ordered(record)) return meet(record, cells, same);
                            if (access.is_store() && record.access->is_atomic() && record.access->returns())
                                superseded |= same;
                        });
        return superseded;
    }

    [[gnu::noinline]] u32 repeated_among(const Cells& cells, u32 which) const {
        const auto* memory = reinterpret_cast<const std::byte*>(region.begin + lanes.base);
        u32 repeated = 0;
        for_each_lane(which, [&](unsigned cell) {
            repeated |=
                u32(stores_same_value(wave, access, lanes, memory, cells.offset(cell), 1 << cells.shift))
                << cell;
        });
        return repeated;
    }

    // A stamp from before the workgroup began is another's, with no look at its record.
    GFXSIM_INLINE u32 mark_strangers(u32* stamps) const {
        const u32 own = workgroup.generation == records.releases.generation() ? workgroup.first_stamp : 0;
        const u32 strangers = simd::mask_where([&](unsigned cell) { return stamps[cell] < own; });
        for (unsigned cell = 0; cell < group; ++cell) stamps[cell] |= stamps[cell] < own ? stamp_mark : 0;
        return strangers;
    }

    // The first plane gets this access. The second keeps one that is not before it, from afar if it can.
    GFXSIM_INLINE void stamp_pair(const Cells& cells, Plane first) {
        const Plane second = Plane(first + 1);
        alignas(64) u32 newer[group], older[group];
        const u32 has_older = load(cells, second, older);
        const u32 settled =
            has_older ? has_older & simd::mask_where([&](unsigned cell) { return older[cell] & stamp_mark; })
                      : 0;
        // No write is behind both of those, until waves learn of other workgroups.
        const bool is_apart =
            order.known().ordered.empty() && !order.has_fenced() && !(access.is_atomic() && access.returns());
        const u32 changed = is_apart ? cells.mask & ~settled : cells.mask;
        if (!changed) return;
        const u32 replaced = load(cells, first, newer) & changed;
        u32 moved = replaced && is_apart ? replaced & mark_strangers(newer) : 0;
        for_each_record(replaced & ~moved, newer, [&](const Record& record, u32, u32 which) {
            if (!is_own(record)) {
                if (is_in(order.known().ordered, record)) return;
                for_each_lane(which, [&](unsigned cell) { newer[cell] |= stamp_mark; });
                moved |= which;
            } else if (record.time > order.known().before.of[record.wave]) {
                moved |= which & ~settled;
            }
        });
        if (moved) {
            region.newest[second] = stamp();
            cells.store(plane(second), moved, newer);
        }
        fill(cells, first, changed);
    }

    [[gnu::noinline]] void meet(const Record& record, const Cells& cells, u32 which) {
        const WatchedAccess& earlier = *record.access;
        const Encounter encounter{&earlier, &access, Space::global, is_own(record)};
        const u32 offset = cells.offset(unsigned(std::countr_zero(which)));
        if (region.is_checked) launch.log.add(encounter, [&] { return race_with(record, offset); });
        if (!access.returns() || earlier.is_load() || (region.is_checked && encounter.is_race())) return;
        if (is_own(record)) {
            if (earlier.is_atomic()) order.learn_from_atomics();
            order.learn(workgroup.waves[record.wave]->order, record.time);
        }
        if (!earlier.is_store()) return;
        earlier.is_flag = true;
        if (!is_own(record)) order.learn(records.clock_of(record));
    }

    template <class Visit>
    void for_each_address(Visit visit) const {
        for_each_lane(lanes.are_uniform() ? u64(1) << lanes.leader() : lanes.mask,
                      [&](unsigned lane) { visit(lanes.location(lane).address); });
    }

    [[gnu::noinline]] void acquire() {
        for_each_address([&](Address address) {
            if (const auto found = launch.atomics.find(address); found != launch.atomics.end())
                order.learn(found->second);
        });
        if (region.begin == launch.packet) order.see_all();
    }

    // A histogram would spend its time here, and atomics at many places order nothing unless a fence says so.
    bool passes_on_order() const { return lanes.are_uniform() || order.has_fenced(); }

    // An atomic carries on what those before it released.
    [[gnu::noinline]] void pass_on() {
        const GridClock clock = records.clock_of(own_record(true));
        if (clock.empty()) return;
        region.released_in = launch.serial;
        for_each_address([&](Address address) { launch.atomics[address].join(clock); });
    }

    Finding race_with(const Record& record, u32 offset) const {
        const unsigned lane = lanes.lane_at(offset);
        const bool is_scalar = access.segment == Segment::scalar;
        const std::string within = ", offset " + std::to_string(lanes.base + offset) +
                                   " of an allocation of " + std::to_string(region.bytes);
        const Witness later = witness(wave, *access.site, is_scalar ? std::nullopt : std::optional(lane),
                                      access.action(lanes.location(lane)) + within);
        Witness earlier = witness(wave, *record.access->site, {},
                                  record.access->action({Space::global, region.begin + lanes.base + offset}));
        earlier.place.workgroup = launch.workgroup_numbered(record.workgroup);
        earlier.place.wave = record.wave;
        const char* advice = is_own(record) ? "No barrier lies between these two accesses."
                             : is_in(order.known().ordered, record)
                                 ? "A flag orders these accesses, but the reader may hit a stale cache: it "
                                   "needs a fence behind the flag."
                                 : "Between workgroups, only a fence and then an atomic flag, or the "
                                   "kernel's end, order two accesses.";
        return {Finding::Kind::global_race, {later, earlier}, advice};
    }

    const Wave& wave;
    const WatchedAccess& access;
    const Lanes& lanes;
    const Time now;
    WaveState& state;
    WaveOrder& order;
    WorkgroupState& workgroup;
    LaunchState& launch;
    Records& records;
    Region& region;
    u32 stamp_ = 0;
};

}  // namespace

[[gnu::flatten]] void check_global_races(const Wave& wave, const WatchedAccess& access, const Lanes& lanes,
                                         Time now) {
    GlobalCheck(wave, access, lanes, now).run();
}

}  // namespace gfxsim::sanitizer
