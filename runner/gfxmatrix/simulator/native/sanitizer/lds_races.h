// Races between the waves of one workgroup in its LDS.
#pragma once

#include "clocks.h"
#include "lanes.h"

namespace gfxsim::sanitizer {

// Its storage serves one workgroup after another.
class LdsRaces {
  public:
    void start(u32 bytes);
    void check(const Wave&, const WatchedAccess&, const Lanes&, Time);
    // Every wave knows of the accesses up to these times.
    void settle(const LocalClock&);

  private:
    // Most loads are behind a barrier before anyone writes, so they are only listed until someone does.
    struct Load {
        Lanes lanes;
        Time time;
        unsigned wave;
    };

    u32* plane(Plane which) { return &planes_[which * cells_]; }
    u32 stamp(Time time, unsigned wave) const;
    Time time_of(u32 stamp) const;
    const WatchedAccess* access_at(Time) const;
    void remember(const WatchedAccess&, Time);
    void refine(unsigned shift);
    void stamp_pair(Plane, const Lanes&, u32 stamp);
    void stamp_loads();
    u32 unordered(const Cells&, Plane, const LocalClock& known, u32* stamps);
    void meet(const Wave&, const WatchedAccess&, const Lanes&, const Cells&, u32 which, const u32* stamps);
    void check_unordered(const Wave&, const WatchedAccess&, const Lanes&, Time, const bool* may_be_unordered);

    std::vector<u32> planes_;
    u32 bytes_ = 0, cells_ = 0;
    unsigned shift_ = 2;
    Time origin_ = 0, latest_ = 0;  // Stamps go on rising from one workgroup to the next, so none is cleared.
    LocalClock newest_[3];          // For each kind of access.
    std::vector<const WatchedAccess*> accesses_;  // By time, from `first_remembered_` on.
    Time first_remembered_ = 0;
    std::vector<Load> loads_;
};

}  // namespace gfxsim::sanitizer
