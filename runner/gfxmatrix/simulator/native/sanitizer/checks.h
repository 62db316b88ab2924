// The checks of one access. They all run just before it takes effect.
#pragma once

#include "clocks.h"
#include "lanes.h"

namespace gfxsim::sanitizer {

// All of them, for all lanes. `is_last` if the instruction has no further access.
void check_access(Wave&, const WatchedAccess&, bool is_last);

void check_global_races(const Wave&, const WatchedAccess&, const Lanes&, Time);

// Moves undefined bits between registers and memory, and reports those that reach a result.
void follow_access(const Wave&, const WatchedAccess&, const Lanes&);
// For lanes outside LDS or scratch.
void follow_outside(const Wave&, const WatchedAccess&, const Lanes&, u64 outside);
void define_result(const Wave&, const WatchedAccess&, u64 lanes);

}  // namespace gfxsim::sanitizer
