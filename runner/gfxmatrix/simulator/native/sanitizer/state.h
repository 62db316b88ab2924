// What the sanitizer keeps for a launch, a workgroup and a wave.
#pragma once

#include <unordered_map>

#include "engine/workgroup.h"
#include "lds_races.h"
#include "order.h"
#include "records.h"
#include "undefined.h"

namespace gfxsim::sanitizer {

struct WorkgroupState;

struct WaveState {
    bool has_stored(const WatchedAccess& store) const { return stores_ >> store.site->position % 64 & 1; }
    void note_store(const WatchedAccess& store) { stores_ |= u64(1) << store.site->position % 64; }
    void start(WorkgroupState&, unsigned index);

    UndefinedBits undefined;
    Counters counters;
    WaveOrder order;
    WorkgroupState* workgroup;
    // Its latest loads and its latest swap, by the address of their first lane.
    std::array<std::pair<u64, const WatchedAccess*>, 4> last_loads;
    unsigned loads;
    u64 last_swapped;

  private:
    u64 stores_;
};

// The bits of LDS or scratch that have a value, laid out like that memory.
struct LocalShadow {
    void clear(std::size_t bytes);
    std::byte* defined() const { return pages_->data(); }
    // Where undefined bits that were stored in a word had come from.
    std::unordered_map<u64, Origin> origins;

  private:
    std::unique_ptr<Pages> pages_;
};

// Its storage serves one workgroup after another.
struct WorkgroupState {
    void start(LaunchState&, Workgroup&);

    WaveOrder::Shared order;
    LaunchState* launch;
    u32 first_stamp, generation;  // The stamp holds until records are collected.
    LdsRaces lds_races;
    LocalShadow lds, scratch;
    std::vector<std::unique_ptr<WaveState>> waves;
};

struct LaunchState {
    Dim3 workgroup_numbered(u64 number) const {
        return {u32(number % grid[0]), u32(number / grid[0] % grid[1]), u32(number / grid[0] / grid[1])};
    }

    Regions* regions;
    Records* records;
    u32 serial;
    u32 first_stamp;  // Those below it are of launches that had ended, or are not watched together with it.
    u32 lds_bytes;
    Dim3 grid;
    Address packet;  // Beside it lies the counter of grid.sync(), where the hardware has no such barrier.
    FindingLog log;
    std::unordered_map<Address, GridClock> atomics;  // What those at an address have released.
    GridClock grid_barriers[2];
    std::unordered_map<const Workgroup*, std::unique_ptr<WorkgroupState>> residents;
};

GFXSIM_INLINE WaveState& state_of(const Wave& wave) { return *static_cast<WaveState*>(wave.observed); }

// ", outside the workgroup's 1024 bytes"
std::string outside(const Wave&, Space);

}  // namespace gfxsim::sanitizer
