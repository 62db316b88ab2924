// Every way to launch a kernel, and the limits that a launch must keep.
#include <algorithm>

#include "hip/modules.h"
#include "hip/streams.h"

namespace gfxsim {
namespace {

struct Shape {
    std::array<std::uint64_t, 3> work_items;
    dim3 block;
    std::size_t shared_bytes;
};

Shape grid_of(dim3 grid, dim3 block, std::size_t shared_bytes) {
    return {
        {std::uint64_t{grid.x} * block.x, std::uint64_t{grid.y} * block.y, std::uint64_t{grid.z} * block.z},
        block,
        shared_bytes};
}

// What stands between <<< and >>>. Evaluating a launch's arguments may launch other kernels, so they nest.
struct PendingLaunch {
    dim3 grid, block;
    std::size_t shared_bytes;
    hipStream_t stream;
    std::vector<char> arguments = {};  // Only of hipSetupArgument.
};

// The slots are plain memory because static destructors, which run after those of threads, launch kernels
// too.
thread_local struct PendingSlot {
    PendingLaunch launch;
    PendingSlot* below;
}* pending = nullptr;

PendingLaunch pop_pending() {
    require(pending, hipErrorMissingConfiguration);
    const std::unique_ptr<PendingSlot> top(std::exchange(pending, pending->below));
    return std::move(top->launch);
}

Launch checked_launch(const Kernel& kernel, const Shape& shape) {
    const Configuration& limits = configuration();
    Launch launch{};
    launch.kernel = &kernel;
    launch.workgroup_size = {shape.block.x, shape.block.y, shape.block.z};
    std::uint64_t threads = 1;
    for (int axis = 0; axis < 3; ++axis) {
        require(shape.work_items[axis] > 0 && shape.work_items[axis] <= UINT32_MAX,
                hipErrorInvalidConfiguration);
        launch.work_items[axis] = static_cast<std::uint32_t>(shape.work_items[axis]);
        threads *= launch.workgroup_size[axis];
        require(threads > 0 && threads <= limits.threads_per_workgroup, hipErrorInvalidConfiguration);
        const std::uint64_t most_blocks = axis == 0 ? INT32_MAX : max_grid_height;
        require(shape.work_items[axis] <= most_blocks * launch.workgroup_size[axis],
                hipErrorInvalidConfiguration);
    }
    require(threads <= kernel.max_threads, hipErrorLaunchFailure);
    require(shape.shared_bytes <= limits.lds_bytes_per_workgroup &&
            shape.shared_bytes + kernel.static_lds_bytes <= limits.lds_bytes_per_workgroup);
    require(kernel.scratch_bytes_per_lane <= limits.scratch_bytes_per_lane, hipErrorLaunchOutOfResources);
    launch.dynamic_lds_bytes = static_cast<std::uint32_t>(shape.shared_bytes);
    launch.arguments.resize(kernel.argument_bytes);
    return launch;
}

// The arguments come as one pointer each, or in `extra` as a buffer that is laid out already.
void copy_arguments(Launch& launch, void** pointers, void** extra) {
    require(!pointers || !extra);
    if (extra) {
        require(extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE);
        const std::size_t bytes =
            std::min(given(static_cast<std::size_t*>(extra[3])), launch.arguments.size());
        std::copy_n(static_cast<const char*>(extra[1]), bytes, launch.arguments.begin());
        return;
    }
    for (const KernelArgument& argument : launch.kernel->arguments) {
        if (argument.is_hidden()) continue;
        require(pointers && *pointers);
        std::copy_n(static_cast<const char*>(*pointers++), argument.bytes,
                    launch.arguments.begin() + argument.offset);
    }
}

KernelCall call_of(const void* function, const Shape& shape, void** pointers, void** extra = nullptr) {
    KernelCall call{checked_launch(kernel_of(function), shape), function};
    copy_arguments(call.launch, pointers, extra);
    return call;
}

KernelCall cooperative(KernelCall call) {
    Launch& launch = call.launch;
    const Dim3& size = launch.workgroup_size;
    const std::uint64_t each = device().machine().occupancy(
        launch.kernel->descriptor, size[0] * size[1] * size[2], launch.dynamic_lds_bytes);
    require(launch.all_workgroups() <= each * configuration().target.compute_units,
            hipErrorCooperativeLaunchTooLarge);
    launch.cooperative = true;
    return call;
}

void submit_between(hipEvent_t start, KernelCall call, hipEvent_t stop, Stream& stream) {
    if (start) record_event(start, stream);
    stream.submit(std::move(call));
    if (stop) record_event(stop, stream);
}

const hipLaunchParams& only_launch(const hipLaunchParams* launches, int devices) {
    require(devices == 1);
    return given(launches);
}

}  // namespace

KernelCall kernel_call(const hipKernelNodeParams& given) {
    return call_of(given.func, grid_of(given.gridDim, given.blockDim, given.sharedMemBytes),
                   given.kernelParams, given.extra);
}

}  // namespace gfxsim

using namespace gfxsim;

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, hipStream_t stream) {
    pending = new PendingSlot{{grid, block, shared_bytes, stream}, pending};
    return remember(hipSuccess);
}

hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, hipStream_t* stream) {
    if (!pending) return remember(hipErrorMissingConfiguration);
    const PendingLaunch launch = pop_pending();
    *grid = launch.grid;
    *block = launch.block;
    *shared_bytes = launch.shared_bytes;
    *stream = launch.stream;
    return remember(hipSuccess);
}

hipError_t hipConfigureCall(dim3 grid, dim3 block, size_t shared_bytes, hipStream_t stream) {
    return __hipPushCallConfiguration(grid, block, shared_bytes, stream);
}

hipError_t hipSetupArgument(const void* argument, size_t bytes, size_t offset) {
    return api([&] {
        require(pending, hipErrorMissingConfiguration);
        std::vector<char>& arguments = pending->launch.arguments;
        arguments.resize(std::max(arguments.size(), offset + bytes));
        std::copy_n(static_cast<const char*>(argument), bytes, arguments.begin() + offset);
    });
}

hipError_t hipLaunchByPtr(const void* function) {
    return api([&] {
        PendingLaunch launch = pop_pending();
        std::size_t bytes = launch.arguments.size();
        void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, launch.arguments.data(),
                         HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes};
        const Shape shape = grid_of(launch.grid, launch.block, launch.shared_bytes);
        stream_of(launch.stream).submit(call_of(function, shape, nullptr, extra));
    });
}

hipError_t hipLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                           hipStream_t stream) {
    return hipExtLaunchKernel(function, grid, block, arguments, shared_bytes, stream, nullptr, nullptr, 0);
}

hipError_t hipExtLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                              size_t shared_bytes, hipStream_t stream, hipEvent_t start, hipEvent_t stop,
                              int) {
    return api([&] {
        submit_between(start, call_of(function, grid_of(grid, block, shared_bytes), arguments), stop,
                       stream_of(stream));
    });
}

hipError_t hipLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                      unsigned shared_bytes, hipStream_t stream) {
    return api([&] {
        stream_of(stream).submit(
            cooperative(call_of(function, grid_of(grid, block, shared_bytes), arguments)));
    });
}

hipError_t hipExtLaunchMultiKernelMultiDevice(hipLaunchParams* launches, int devices, unsigned) {
    return api([&] {
        const hipLaunchParams& only = only_launch(launches, devices);
        stream_of(only.stream)
            .submit(call_of(only.func, grid_of(only.gridDim, only.blockDim, only.sharedMem), only.args));
    });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 hipStream_t stream, void** arguments, void** extra) {
    return api([&] {
        const Shape shape = grid_of({grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes);
        stream_of(stream).submit(call_of(function, shape, arguments, extra));
    });
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                            unsigned grid_z, unsigned block_x, unsigned block_y,
                                            unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                            void** arguments) {
    return hipLaunchCooperativeKernel(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
                                      arguments, shared_bytes, stream);
}

// This one counts work-items and not blocks, so its last block may be partial.
hipError_t hipExtModuleLaunchKernel(hipFunction_t function, uint32_t items_x, uint32_t items_y,
                                    uint32_t items_z, uint32_t block_x, uint32_t block_y, uint32_t block_z,
                                    size_t shared_bytes, hipStream_t stream, void** arguments, void** extra,
                                    hipEvent_t start, hipEvent_t stop, uint32_t) {
    return api([&] {
        const dim3 block(std::min(block_x, items_x), std::min(block_y, items_y), std::min(block_z, items_z));
        KernelCall call =
            call_of(function, {{items_x, items_y, items_z}, block, shared_bytes}, arguments, extra);
        const bool whole = items_x % block.x == 0 && items_y % block.y == 0 && items_z % block.z == 0;
        require(whole || !call.launch.kernel->needs_whole_workgroups);
        submit_between(start, std::move(call), stop, stream_of(stream));
    });
}

// HIP exports it under its C++ name and under its C name.
namespace c_names {
extern "C" hipError_t hipExtModuleLaunchKernel(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t,
                                               uint32_t, uint32_t, size_t, hipStream_t, void**, void**,
                                               hipEvent_t, hipEvent_t, uint32_t)
    __attribute__((alias(
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j")));
}

#if HIP_SINCE(7, 0)
hipError_t hipLaunchKernelExC(const hipLaunchConfig_t* config, const void* function, void** arguments) {
    return api([&] {
        const Shape shape = grid_of(given(config).gridDim, config->blockDim, config->dynamicSmemBytes);
        KernelCall call = call_of(function, shape, arguments);
        // The other attributes are hints about caches and priority.
        for (unsigned index = 0; index < config->numAttrs; ++index) {
            const hipLaunchAttribute& attribute = config->attrs[index];
            if (attribute.id == hipLaunchAttributeCooperative && attribute.val.cooperative)
                call = cooperative(call);
        }
        stream_of(config->stream).submit(std::move(call));
    });
}
#endif
