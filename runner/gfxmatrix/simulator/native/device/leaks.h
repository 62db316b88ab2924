// The program's allocations and the calls that made them, while it is sanitized.
#pragma once

#include "engine/engine.h"

namespace gfxsim {

void note_allocation(Address begin, std::uint64_t bytes, Allocation::Kind);
void note_release(Address begin);

// One finding for each call that has allocations left. The end of the process does this too.
void report_leaks();
void forget_allocations();

}  // namespace gfxsim
