#include "device/hiprtc.h"

#include <dlfcn.h>

#include <atomic>

#include "device/configuration.h"
#include "device/reports.h"

namespace gfxsim {
namespace {

std::atomic<bool> is_hiprtc_used = false;

}  // namespace

bool was_loaded_for_hiprtc(const std::string& library) {
    return is_hiprtc_used && library == hiprtc_library();
}

void* hiprtc_function(const char* name) {
    is_hiprtc_used = true;
    void* const library = dlopen(hiprtc_library().c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* const function = library ? dlsym(library, name) : nullptr;
    if (!function) unsupported(std::string(name) + "(), as the toolchain's does not load: " + dlerror());
    return function;
}

}  // namespace gfxsim
