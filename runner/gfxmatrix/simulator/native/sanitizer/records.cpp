#include "records.h"

#include "state.h"

namespace gfxsim::sanitizer {

void Records::collect(Regions& regions, const std::vector<LaunchState*>& running) {
    constexpr std::size_t cells_for_each_record =
        32;  // Then looking through the cells takes little of the time.
    std::size_t cells = 0;
    const auto for_each_cell = [&](auto visit) {
        for (Region& region : regions.all()) {
            for (unsigned which = 0; which < plane_count; ++which) {
                if (!region.newest[which]) continue;
                u32* plane = region.plane(Plane(which));
                region.for_each_touched([&](u64 first, u64 count) {
                    cells += count;
                    for (u32& stamp : std::span(plane + first, count)) {
                        if (stamp) visit(stamp);
                    }
                });
            }
        }
    };
    std::vector<u32> moved(records_.size());
    for_each_cell([&](u32 stamp) { moved[stamp / 2] = true; });

    std::vector<u32> kept_before(records_.size() + 1, 1);
    u32 kept = 1;
    for (std::size_t index = 1; index < records_.size(); ++index) {
        const u32 launch = records_[index].launch;
        const bool stays = moved[index] && std::ranges::any_of(running, [&](LaunchState* each) {
                               return each->serial == launch;
                           });
        if (stays && kept != index) records_[kept] = std::move(records_[index]);
        moved[index] = stays ? 2 * kept++ : 0;
        kept_before[index + 1] = kept;
    }
    records_.resize(kept);

    for_each_cell(
        [&](u32& stamp) { stamp = moved[stamp / 2] ? moved[stamp / 2] | (stamp & stamp_mark) : 0; });
    for (LaunchState* launch : running) launch->first_stamp = 2 * kept_before[launch->first_stamp / 2];
    for (Region& region : regions.all()) {
        for (u32& newest : region.newest) newest = 2 * (kept_before[newest / 2 + 1] - 1);
    }
    limit_ = std::max({fewest_collected, 3 * records_.size(), cells / cells_for_each_record});
}

}  // namespace gfxsim::sanitizer
