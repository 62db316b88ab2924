// Runs a dispatch in rounds. In a round's first phase, some workgroups run apart, on any host threads, until
// each ends or needs to communicate. In the second, those that need to take turns, in a fixed order. What is
// in a round depends on the seed and on counts of instructions, and never on the host.
#pragma once

#include "crew.h"
#include "workgroup.h"

namespace gfxsim {

// What the dispatches of one machine share.
struct Resources {
    explicit Resources(unsigned host_threads) : crew(host_threads), spare(crew.size()) {}

    Crew crew;
    // Storage for workgroups. Each thread reuses its own, which is warm in its cache.
    struct alignas(64) Spare {
        std::vector<std::unique_ptr<Workgroup>> workgroups;
    };
    std::vector<Spare> spare;
    u64 clock = 0;
};

// `capacity` is how many workgroups are resident at once.
std::unique_ptr<Execution> schedule(Grid, u64 capacity, Resources&);

}  // namespace gfxsim
