// The accesses that the stamps in global memory's shadow name. A stamp is an index here and one more bit.
#pragma once

#include "order.h"
#include "regions.h"

namespace gfxsim::sanitizer {

struct LaunchState;

// On a store: several waves stored this value. On the second load or atomic: the first is another
// workgroup's.
inline constexpr u32 stamp_mark = 1;

struct Record {
    const WatchedAccess* access;
    u64 workgroup;
    u32 launch;
    Time time;
    Reach reach;  // This and `release` are what a write passes on.
    std::shared_ptr<const Release> release;
    u8 wave;

    GridClock clock() const {
        GridClock all(workgroup, wave, reach);
        if (release) all.join(release->clock());
        return all;
    }
};

class Records {
  public:
    const Record& operator[](u32 stamp) const { return records_[stamp / 2]; }
    u32 next_stamp() const { return u32(2 * records_.size()); }
    u32 add(Record record) { return records_.push_back(std::move(record)), next_stamp() - 2; }

    // Dropping those that no stamp of a running launch names keeps them in proportion to the memory touched.
    bool is_crowded() const { return records_.size() >= limit_; }
    void collect(Regions&, const std::vector<LaunchState*>& running);

  private:
    static constexpr std::size_t fewest_collected = 1 << 16;

    std::vector<Record> records_{1};
    std::size_t limit_ = fewest_collected;
};

}  // namespace gfxsim::sanitizer
