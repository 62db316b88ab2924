// hipRTC needs no GPU, so the toolchain's own does the work. Before HIP 7, libamdhip64 exports it too.
#pragma once

#include <string>

namespace gfxsim {

void* hiprtc_function(const char* name);
bool was_loaded_for_hiprtc(const std::string& library);

}  // namespace gfxsim
