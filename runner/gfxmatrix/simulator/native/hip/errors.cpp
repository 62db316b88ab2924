// The results of calls: the last error, faults, and the names of errors.
#include <link.h>

#include <cstdlib>
#include <utility>

#include "device/hiprtc.h"
#include "hip/api.h"

namespace gfxsim {
namespace {

thread_local hipError_t last_error = hipSuccess;
thread_local hipError_t last_result = hipSuccess;

hipError_t fault_error() {
    if (!device().fault()) return hipSuccess;
    return device().fault() == Fault::Kind::memory ? hipErrorIllegalAddress : hipErrorLaunchFailure;
}

// The program would have asked for that runtime by name, but its calls come here, with other structures.
bool refuse_other_runtimes() {
    const auto check = [](dl_phdr_info* library, std::size_t, void*) {
        const std::string path = library->dlpi_name;
        if (path.find("/libamdhip64.so") != path.npos && path != own_library() &&
            !was_loaded_for_hiprtc(path)) {
            give_up(Problem::broken, "the program loaded " + path + ", but the toolchain has HIP " +
                                         std::to_string(HIP_VERSION_MAJOR) +
                                         ". Name the toolchain that built it.");
        }
        return 0;
    };
    return dl_iterate_phdr(check, nullptr);
}

const char* error_name(hipError_t error) {
#define ERROR_NAME(name) \
    if (error == name) return #name;
#include "error_names.inc"  // Generated from the toolchain's header.
#undef ERROR_NAME
    return nullptr;
}

// Programs print these, and some compare them. The rarer errors go by their names.
const char* error_text(hipError_t error) {
    static constexpr std::pair<hipError_t, const char*> texts[] = {
        {hipSuccess, "no error"},
        {hipErrorInvalidValue, "invalid argument"},
        {hipErrorOutOfMemory, "out of memory"},
        {hipErrorInvalidConfiguration, "invalid configuration argument"},
        {hipErrorInvalidPitchValue, "invalid pitch argument"},
        {hipErrorInvalidSymbol, "invalid device symbol"},
        {hipErrorInvalidDevicePointer, "invalid device pointer"},
        {hipErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
        {hipErrorInvalidDeviceFunction, "invalid device function"},
        {hipErrorNoDevice, "no ROCm-capable device is detected"},
        {hipErrorInvalidDevice, "invalid device ordinal"},
        {hipErrorInvalidImage, "device kernel image is invalid"},
        {hipErrorNoBinaryForGpu, "no kernel image is available for execution on the device"},
        {hipErrorFileNotFound, "file not found"},
        {hipErrorInvalidHandle, "invalid resource handle"},
        {hipErrorNotFound, "named symbol not found"},
        {hipErrorNotReady, "device not ready"},
        {hipErrorIllegalAddress, "an illegal memory access was encountered"},
        {hipErrorLaunchOutOfResources, "too many resources requested for launch"},
        {hipErrorLaunchFailure, "unspecified launch failure"},
        {hipErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"},
        {hipErrorNotSupported, "operation not supported"},
        {hipErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"},
        {hipErrorUnknown, "unknown error"},
    };
    for (const auto& [each, text] : texts) {
        if (each == error) return text;
    }
    return error_name(error);
}

hipError_t give_text(const char* text, const char** result) {
    if (!text || !result) return hipErrorInvalidValue;
    *result = text;
    return hipSuccess;
}

}  // namespace

hipError_t remember(hipError_t result) {
    // Before 7.0 every call replaced the last error, even one that succeeded.
    if (!HIP_SINCE(7, 0) || (result != hipSuccess && result != hipErrorNotReady)) last_error = result;
    return last_result = result;
}

hipError_t run_call(void (*run)(void*), void* body) {
    const std::lock_guard guard(runtime_mutex());
    [[maybe_unused]] static const bool checked = refuse_other_runtimes();
    if (gpu_count() == 0) return remember(hipErrorNoDevice);
    hipError_t result = hipSuccess;
    try {
        run(body);
    } catch (const Refusal& refusal) {
        result = refusal.error;
    } catch (const std::bad_alloc&) {
        result = hipErrorOutOfMemory;
    } catch (const std::exception& error) {
        give_up(Problem::broken, std::string("internal error: ") + error.what());
    }
    return remember(device().fault() ? fault_error() : result);
}

void on_kernel_fault() {
    if (HIP_SINCE(7, 0)) return;
    runtime_mutex().unlock();  // The test clients of ROCm's libraries catch the signal and go on.
    std::abort();
}

}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipPeekAtLastError() {
    const std::lock_guard guard(runtime_mutex());
    return device().fault() ? fault_error() : last_error;
}

hipError_t hipGetLastError() {
    const hipError_t error = hipPeekAtLastError();
    last_error = hipSuccess;
    return error;
}

extern "C" hipError_t hipExtGetLastError() { return std::exchange(last_result, hipSuccess); }

const char* hipGetErrorName(hipError_t error) {
    return error_name(error_name(error) ? error : hipErrorUnknown);
}
const char* hipGetErrorString(hipError_t error) {
    return error_text(error_name(error) ? error : hipErrorUnknown);
}
hipError_t hipDrvGetErrorName(hipError_t error, const char** name) {
    return give_text(error_name(error), name);
}
hipError_t hipDrvGetErrorString(hipError_t error, const char** text) {
    return give_text(error_text(error), text);
}
