#include "records.h"

#include "state.h"

namespace gfxsim::sanitizer {

GridClock Records::clock_of(const Record& record) {
    GridClock clock(record.workgroup, record.wave, record.reach);
    clock.join(releases.clock_of(record.release, record.workgroup));
    return clock;
}

void Records::forget_all(Regions& regions) {
    first_ += u32(records_.size());
    records_.clear();
    releases.keep({});
    if (first_ < 1 << 30) return;
    first_ = 1;
    for (Region& region : regions.all()) {
        std::ranges::fill(region.planes, nullptr);
        std::ranges::fill(region.newest, 0);
    }
}

void Records::collect(Regions& regions, const std::vector<LaunchState*>& running) {
    constexpr std::size_t cells_for_each_record =
        32;  // Then looking through the cells takes little of the time.
    const u32 first = first_;
    std::size_t cells = 0;
    const auto for_each_stamp = [&](auto visit) {
        for (Region& region : regions.all()) {
            for (unsigned which = 0; which < plane_count; ++which) {
                if (region.newest[which] / 2 < first) continue;
                u32* plane = region.plane(Plane(which));
                region.for_each_touched([&](u64 first_cell, u64 count) {
                    cells += count;
                    for (u32& stamp : std::span(plane + first_cell, count)) {
                        if (stamp / 2 >= first) visit(stamp);
                    }
                });
            }
        }
    };
    std::vector<u32> stamps(records_.size()), kept_before(records_.size() + 1),
        kept_releases(releases.size());
    for_each_stamp([&](u32 stamp) { stamps[stamp / 2 - first] = true; });

    u32 kept = 0;
    for (std::size_t index = 0; index < records_.size(); ++index) {
        const Record record = records_[index];
        const auto is_its_launch = [&](const LaunchState* launch) { return launch->serial == record.launch; };
        const bool stays = stamps[index] && std::ranges::any_of(running, is_its_launch);
        stamps[index] = stays ? 2 * (first + kept) : 0;
        if (stays) records_[kept++] = record, kept_releases[record.release] = record.release;
        kept_before[index + 1] = kept;
    }
    records_.resize(kept);
    releases.keep(kept_releases);

    for (Record& record : records_) record.release = kept_releases[record.release];
    for_each_stamp([&](u32& stamp) { stamp = stamps[stamp / 2 - first] | (stamp & stamp_mark); });
    for (LaunchState* launch : running)
        launch->first_stamp = 2 * (first + kept_before[launch->first_stamp / 2 - first]);
    for (Region& region : regions.all()) {
        for (u32& newest : region.newest) {
            if (newest / 2 >= first) newest = 2 * (first + kept_before[newest / 2 - first + 1] - 1);
        }
    }
    limit_ = std::max({fewest_collected, 3 * records_.size(), cells / cells_for_each_record});
}

}  // namespace gfxsim::sanitizer
