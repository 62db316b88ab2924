// The driver's way in. HIP has one context for each device, whatever the program creates.
#include <dlfcn.h>

#include "hip/api.h"

namespace gfxsim {
namespace {

thread_local unsigned pushed_contexts = 0;

hipCtx_t only_context() { return reinterpret_cast<hipCtx_t>(&device()); }

}  // namespace
}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipDevicePrimaryCtxRetain(hipCtx_t* context, hipDevice_t ordinal) {
    return api([&] {
        require_device(ordinal);
        given(context) = only_context();
    });
}

hipError_t hipDevicePrimaryCtxRelease(hipDevice_t ordinal) { return hipSetDevice(ordinal); }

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
        require(context == only_context());
        pushed_contexts -= pushed_contexts > 0;
    });
}

hipError_t hipCtxPushCurrent(hipCtx_t context) {
    return api([&] {
        require(context == only_context(), hipErrorInvalidContext);
        ++pushed_contexts;
    });
}

hipError_t hipCtxPopCurrent(hipCtx_t* context) {
    return api([&] {
        require(pushed_contexts > 0, hipErrorInvalidContext);
        --pushed_contexts;
        store_if_wanted(context, only_context());
    });
}

hipError_t hipCtxSetCurrent(hipCtx_t context) {
    return api([&] { require(!context || context == only_context(), hipErrorInvalidContext); });
}

hipError_t hipCtxGetCurrent(hipCtx_t* context) { return hipDevicePrimaryCtxRetain(context, 0); }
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
