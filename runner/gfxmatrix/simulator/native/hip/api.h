// What every function of the HIP API shares. This folder is compiled against each toolchain's own headers.
#pragma once

#include <hip/hip_runtime_api.h>

#include <memory>
#include <type_traits>
#include <unordered_map>

#include "device/device.h"
#include "device/reports.h"

#define HIP_SINCE(major, minor) (HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= (major) * 100 + (minor))

namespace gfxsim {

// In blocks, for y and z. HIP 5 reports no limit.
constexpr unsigned max_grid_height = HIP_SINCE(6, 0) ? 65536 : INT32_MAX;

// Ends a call with that result.
struct Refusal {
    hipError_t error;
};

template <class Condition>
void require(const Condition& condition, hipError_t error = hipErrorInvalidValue) {
    if (!condition) throw Refusal{error};
}

// What a pointer that the caller must give points to.
template <class T>
T& given(T* pointer) {
    require(pointer);
    return *pointer;
}

// Stores a result that the caller need not ask for.
template <class T, class Value>
void store_if_wanted(T* pointer, const Value& value) {
    if (pointer) *pointer = static_cast<T>(value);
}

void require_device(int ordinal);
bool has_texture_units();

hipError_t run_call(void (*run)(void*), void* body);

// Runs the body of a HIP function under the runtime's mutex, and keeps its result for hipGetLastError.
template <class Body>
hipError_t api(Body body) {
    return run_call([](void* erased) { (*static_cast<Body*>(erased))(); }, &body);
}

// For the few calls that work without a device.
hipError_t remember(hipError_t result);

// The objects behind one type of handle. A handle that is not in here is refused, and never followed.
template <class Object, class Handle, hipError_t unknown = hipErrorInvalidValue>
class Handles {
  public:
    static Handle handle_of(const Object* object) {
        return reinterpret_cast<Handle>(const_cast<Object*>(object));
    }

    static Handle add(std::shared_ptr<Object> object) {
        const Handle handle = handle_of(object.get());
        all().emplace(handle, std::move(object));
        return handle;
    }

    static std::shared_ptr<Object> share(Handle handle) {
        const auto found = all().find(handle);
        require(found != all().end(), unknown);
        return found->second;
    }

    static Object& get(Handle handle) { return *share(handle); }

    static void remove(Handle handle) {
        const std::shared_ptr<Object> last = share(handle);  // Its destructor may remove others.
        all().erase(handle);
    }

    static auto& all() {
        static std::unordered_map<Handle, std::shared_ptr<Object>> objects;
        return objects;
    }
};

}  // namespace gfxsim
