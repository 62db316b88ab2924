// The accesses that the stamps in global memory's shadow name. A stamp is an index here and one more bit.
#pragma once

#include "regions.h"
#include "releases.h"
#include "watched_access.h"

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
    u32 release;
    u8 wave;
};

class Records {
  public:
    const Record& operator[](u32 stamp) const { return records_[stamp / 2 - first_]; }
    u32 next_stamp() const { return u32(2 * (first_ + records_.size())); }
    u32 add(const Record& record) { return records_.push_back(record), next_stamp() - 2; }
    GridClock clock_of(const Record&);

    // For when no launch runs. Stamps go on rising, so that none has to be cleared.
    void forget_all(Regions&);
    // Dropping those that no stamp names keeps them in proportion to the memory touched.
    bool is_crowded() const { return std::max(records_.size(), releases.size()) >= limit_; }
    void collect(Regions&, const std::vector<LaunchState*>& running);

    Releases releases;

  private:
    static constexpr std::size_t fewest_collected = 1 << 15;

    std::vector<Record> records_;
    u32 first_ = 1;
    std::size_t limit_ = fewest_collected;
};

}  // namespace gfxsim::sanitizer
