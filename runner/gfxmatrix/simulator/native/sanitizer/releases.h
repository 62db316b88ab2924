// What a wave knows of other waves' accesses, and copies of that for its writes to pass on.
#pragma once

#include <span>

#include "clocks.h"

namespace gfxsim::sanitizer {

struct Knowledge {
    LocalClock before;                   // Its workgroup's that happen before,
    LocalClock completed, written_back;  // and those of them that it can vouch for to the device.
    GridClock ordered;                   // Other workgroups' that happen before,
    GridClock visible;                   // and those of them that its cache cannot hide.

    GFXSIM_INLINE void join(const Knowledge& other, Time latest = forever) {
        before.join(other.before, latest);
        completed.join(other.completed);
        written_back.join(other.written_back);
        ordered.join(other.ordered);
        visible.join(other.visible);
    }
};

// Any store may turn out to be a flag, and few do, so a release becomes one GridClock only on demand. It goes
// by its number, which holds for one generation; 0 passes on nothing.
class Releases {
  public:
    u32 add(const Knowledge&, unsigned waves);
    const GridClock& clock_of(u32 number, u64 workgroup);
    u32 generation() const { return generation_; }
    std::size_t size() const { return releases_.size(); }

    // Drops those whose entry is zero, and gives the others their new numbers.
    void keep(std::span<u32> numbers);

  private:
    struct Release {
        GridClock clock;
        std::size_t first_reach = 0;
        unsigned waves = 0;  // Whose reaches are not in the clock yet.
    };

    std::vector<Release> releases_{1};
    std::vector<Reach> reaches_;
    u32 generation_ = 0;
};

}  // namespace gfxsim::sanitizer
