#include "state.h"

namespace gfxsim::sanitizer {

void WaveState::start(WorkgroupState& its_workgroup, unsigned index) {
    undefined.any = {};
    counters.clear();
    order.start(its_workgroup.order, index, counters);
    workgroup = &its_workgroup;
    last_loads = {};
    loads = 0;
    last_swapped = ~u64(0);
    stores_ = 0;
}

void LocalShadow::clear(std::size_t bytes) {
    constexpr std::size_t largest_cleared = 256 << 10;
    if (!origins.empty()) origins.clear();
    if (!pages_ || pages_->size() < bytes + 4) {
        pages_ = std::make_unique<Pages>(bytes + 4);
    } else if (bytes > largest_cleared) {
        pages_->discard();
    } else {
        std::memset(pages_->data(), 0, bytes);
    }
}

void WorkgroupState::start(LaunchState& its_launch, Workgroup& workgroup) {
    const std::vector<Wave*>& members = workgroup.waves();
    launch = &its_launch;
    first_stamp = launch->records->next_stamp();
    generation = launch->records->releases.generation();
    order = {};
    order.number = workgroup.number;
    order.waves = unsigned(members.size());
    if (order.waves > 1) lds_races.start(launch->lds_bytes);
    lds.clear(launch->lds_bytes);
    scratch.clear(std::size_t(members[0]->scratch_bytes) * members[0]->size * order.waves);
    while (waves.size() < order.waves) waves.push_back(std::make_unique<WaveState>());
    for (Wave* wave : members) {
        waves[wave->index]->start(*this, wave->index);
        wave->observed = waves[wave->index].get();
    }
}

std::string outside(const Wave& wave, Space space) {
    if (space == Space::scratch)
        return ", outside the lane's stack of " + std::to_string(wave.scratch_bytes) + " bytes";
    return ", outside the workgroup's " + std::to_string(state_of(wave).workgroup->launch->lds_bytes) +
           " bytes";
}

}  // namespace gfxsim::sanitizer
