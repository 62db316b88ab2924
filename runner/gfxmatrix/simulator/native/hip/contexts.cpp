// The driver's way in. HIP has one context for each device, whatever the program creates.
#include <dlfcn.h>

#include <utility>

#include "hip/api.h"

namespace gfxsim {
namespace {

// The devices that were current before each push.
thread_local std::vector<int> pushed_contexts;

hipCtx_t context_of(int gpu) {
    static char contexts[most_gpus];
    return reinterpret_cast<hipCtx_t>(&contexts[gpu]);
}

int gpu_of(hipCtx_t context, hipError_t if_unknown = hipErrorInvalidContext) {
    const Address gpu = address_of(context) - address_of(context_of(0));
    require(gpu < Address(gpu_count()), if_unknown);
    return static_cast<int>(gpu);
}

void pop_context() {
    current_gpu() = pushed_contexts.back();
    pushed_contexts.pop_back();
}

}  // namespace
}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipDevicePrimaryCtxRetain(hipCtx_t* context, hipDevice_t ordinal) {
    return api([&] {
        require_device(ordinal);
        given(context) = context_of(ordinal);
    });
}

hipError_t hipDevicePrimaryCtxRelease(hipDevice_t ordinal) {
    return api([&] { require_device(ordinal); });
}

hipError_t hipDevicePrimaryCtxGetState(hipDevice_t ordinal, unsigned* flags, int* active) {
    return api([&] {
        require_device(ordinal);
        store_if_wanted(flags, 0);
        store_if_wanted(active, 1);
    });
}

hipError_t hipCtxCreate(hipCtx_t* context, unsigned, hipDevice_t ordinal) {
    const hipError_t result = hipDevicePrimaryCtxRetain(context, ordinal);
    return result == hipSuccess ? hipCtxPushCurrent(*context) : result;
}

hipError_t hipCtxDestroy(hipCtx_t context) {
    return api([&] {
        if (gpu_of(context, hipErrorInvalidValue) == current_gpu() && !pushed_contexts.empty()) pop_context();
    });
}

hipError_t hipCtxPushCurrent(hipCtx_t context) {
    return api([&] { pushed_contexts.push_back(std::exchange(current_gpu(), gpu_of(context))); });
}

hipError_t hipCtxPopCurrent(hipCtx_t* context) {
    return api([&] {
        require(!pushed_contexts.empty(), hipErrorInvalidContext);
        store_if_wanted(context, context_of(current_gpu()));
        pop_context();
    });
}

hipError_t hipCtxSetCurrent(hipCtx_t context) {
    return api([&] {
        if (context) current_gpu() = gpu_of(context);
    });
}

hipError_t hipCtxGetCurrent(hipCtx_t* context) { return hipDevicePrimaryCtxRetain(context, current_gpu()); }
hipError_t hipCtxGetDevice(hipDevice_t* ordinal) { return hipGetDevice(ordinal); }

#if HIP_SINCE(6, 2)
hipError_t hipGetProcAddress(const char* name, void** function, int version, uint64_t,
                             hipDriverProcAddressQueryResult* status) {
    return api([&] {
        require(name && function);
        void* self = dlopen(own_library().c_str(), RTLD_LAZY | RTLD_NOLOAD);
        // Functions whose structures changed in 6.0 have a second name.
        *function = version >= 600 ? dlsym(self, (std::string(name) + "R0600").c_str()) : nullptr;
        if (!*function && std::string_view(name).starts_with("hip")) *function = dlsym(self, name);
        store_if_wanted(status,
                        *function ? HIP_GET_PROC_ADDRESS_SUCCESS : HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
        require(*function);
    });
}
#endif
