// What the Python package tells the runtime: the toolchain when it is built, and the device when it runs.
#pragma once

#include <string>
#include <vector>

#include "engine/engine.h"

namespace gfxsim {

// The build generates the definitions of these four. A command is empty where the toolchain has none.
std::vector<std::string> toolchain_loader();
std::string disassembler_library();
std::string hiprtc_library();
std::vector<std::string> symbolizer_command();

struct Configuration {
    Target target;
    Settings settings;
    std::string target_id;       // "gfx90a:sramecc+:xnack-"
    std::string generic_target;  // "gfx9-4-generic", or empty
    std::uint32_t wave_size;
    std::uint32_t lds_bytes_per_workgroup;
    std::uint32_t threads_per_workgroup;
    std::uint32_t scratch_bytes_per_lane;
    std::uint32_t l2_bytes;
    std::uint64_t memory_bytes;
    bool sanitizes;
};

const Configuration& configuration();

}  // namespace gfxsim
