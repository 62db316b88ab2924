// The services that running waves ask of the host: printf, assert's message, and memory for malloc.
#pragma once

#include "engine/engine.h"

namespace gfxsim {

// These two are made on first use, and shared by all kernels.
Address host_call_buffer();
Address device_heap();

// Answers the waves that wait. Throws DamagedCode if they have overwritten the buffer.
void serve_host_calls();

}  // namespace gfxsim
