// What HIP says about a kernel: its attributes and its occupancy.
#include "hip/modules.h"

namespace gfxsim {
namespace {

int resident_blocks(const Kernel& kernel, int threads, std::size_t shared_bytes) {
    require(threads > 0);
    const Configuration& limits = configuration();
    const bool fits = static_cast<std::uint32_t>(threads) <= limits.threads_per_workgroup &&
                      shared_bytes <= limits.lds_bytes_per_workgroup &&
                      shared_bytes + kernel.static_lds_bytes <= limits.lds_bytes_per_workgroup;
    return fits ? device().machine().occupancy(kernel.descriptor, threads, shared_bytes) : 0;
}

hipFuncAttributes function_attributes(const void* function) {
    const Kernel& kernel = kernel_of(function);
    hipFuncAttributes attributes{};
    attributes.maxThreadsPerBlock = kernel.max_threads;
    attributes.numRegs = kernel.vector_registers;
    attributes.localSizeBytes = kernel.scratch_bytes_per_lane;
    attributes.sharedSizeBytes = kernel.static_lds_bytes;
    attributes.maxDynamicSharedSizeBytes = configuration().lds_bytes_per_workgroup - kernel.static_lds_bytes;
    return attributes;
}

int attribute_value(const hipFuncAttributes& attributes, hipFunction_attribute which) {
    switch (which) {
        case HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
            return attributes.maxThreadsPerBlock;
        case HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
            return attributes.sharedSizeBytes;
        case HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
            return attributes.localSizeBytes;
        case HIP_FUNC_ATTRIBUTE_NUM_REGS:
            return attributes.numRegs;
        case HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
            return attributes.maxDynamicSharedSizeBytes;
        default:
            require(which < HIP_FUNC_ATTRIBUTE_MAX);
            return 0;
    }
}

}  // namespace
}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* function) {
    return api([&] { given(attributes) = function_attributes(function); });
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute which, hipFunction_t function) {
    return api([&] { given(value) = attribute_value(function_attributes(function), which); });
}

// On AMD's GPUs these three change nothing: LDS is no part of a cache, and a kernel may always use all of it.
hipError_t hipFuncSetAttribute(const void* function, hipFuncAttribute which, int value) {
    return api([&] {
        const int most = function_attributes(function).maxDynamicSharedSizeBytes;
        require(which != hipFuncAttributeMaxDynamicSharedMemorySize || (value >= 0 && value <= most));
    });
}

hipError_t hipFuncSetCacheConfig(const void* function, hipFuncCache_t) {
    return api([&] { kernel_of(function); });
}

hipError_t hipFuncSetSharedMemConfig(const void* function, hipSharedMemConfig) {
    return api([&] { kernel_of(function); });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                        size_t shared_bytes) {
    return api([&] { given(blocks) = resident_blocks(kernel_of(function), threads, shared_bytes); });
}

// The largest block among those that keep the most threads resident.
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* block, const void* function, size_t shared_bytes,
                                             int limit) {
    return api([&] {
        require(grid && block && limit >= 0);
        const Kernel& kernel = kernel_of(function);
        const int wave = configuration().wave_size;
        const int largest = std::min<int>(kernel.max_threads, limit > 0 ? limit : kernel.max_threads);
        int best_blocks = 0, best_threads = 0;
        for (int threads = largest; threads > 0; threads = (threads - 1) / wave * wave) {
            const int blocks = resident_blocks(kernel, threads, shared_bytes);
            if (blocks * threads <= best_blocks * best_threads) continue;
            best_blocks = blocks;
            best_threads = threads;
        }
        *grid = best_blocks * configuration().target.compute_units;
        *block = best_threads;
    });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function,
                                                                 int threads, size_t shared_bytes, unsigned) {
    return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t function,
                                                              int threads, size_t shared_bytes) {
    return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, static_cast<const void*>(function), threads,
                                                        shared_bytes);
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, hipFunction_t function,
                                                                       int threads, size_t shared_bytes,
                                                                       unsigned) {
    return hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

hipError_t hipModuleOccupancyMaxPotentialBlockSize(int* grid, int* block, hipFunction_t function,
                                                   size_t shared_bytes, int limit) {
    return hipOccupancyMaxPotentialBlockSize(grid, block, static_cast<const void*>(function), shared_bytes,
                                             limit);
}

hipError_t hipModuleOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* block, hipFunction_t function,
                                                            size_t shared_bytes, int limit, unsigned) {
    return hipModuleOccupancyMaxPotentialBlockSize(grid, block, function, shared_bytes, limit);
}
