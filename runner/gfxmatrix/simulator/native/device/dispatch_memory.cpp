#include "device/dispatch_memory.h"

#include "device/device.h"
#include "device/host_calls.h"
#include "device/reports.h"

namespace gfxsim {

struct DispatchMemory::Structures {
    struct alignas(64) Packet {  // hsa_kernel_dispatch_packet_t
        std::uint16_t header, dimensions;
        std::uint16_t workgroup_size[4];
        Dim3 work_items;
        std::uint32_t scratch_bytes, lds_bytes;
        Address descriptor, arguments;
    } packet;
    struct Queue {  // amd_queue_t
        char before[64];
        std::uint32_t shared_aperture, private_aperture;
        char after[184];
    } queue;
    struct GridSync {  // What the device library's cooperative groups read.
        Address barrier_of_all_grids;
        std::uint32_t grid, grids;
        std::uint64_t work_items_before, work_items;
        std::uint32_t barrier[2];
        std::uint32_t workgroups;
    } grid_sync;
};

DispatchMemory::DispatchMemory(const Launch& launch)
    // One line more, since the compiler widens its loads of the last arguments.
    : arguments_(launch.arguments.size() / sizeof(Line) + 2), structures_(std::make_unique<Structures>()) {
    const Kernel& kernel = *launch.kernel;
    char* arguments = reinterpret_cast<char*>(arguments_.data());
    std::ranges::copy(launch.arguments, arguments);
    for (const KernelArgument& argument : kernel.arguments) {
        if (!argument.is_hidden()) continue;
        const std::uint64_t value = hidden_argument(launch, std::string_view(argument.kind).substr(7));
        std::memcpy(arguments + argument.offset, &value, std::min<std::size_t>(argument.bytes, sizeof value));
    }

    auto& [packet, queue, grid_sync] = *structures_;
    constexpr std::uint16_t kernel_dispatch_packet = 2;
    packet.header = kernel_dispatch_packet;
    packet.dimensions = 3;
    std::ranges::copy(launch.workgroup_size, packet.workgroup_size);
    packet.work_items = launch.work_items;
    packet.scratch_bytes = kernel.scratch_bytes_per_lane;
    packet.lds_bytes = kernel.static_lds_bytes + launch.dynamic_lds_bytes;
    packet.descriptor = kernel.descriptor;
    packet.arguments = address_of(arguments);
    queue.shared_aperture = shared_aperture;
    queue.private_aperture = private_aperture;
    grid_sync.grids = 1;
    grid_sync.work_items = std::uint64_t{launch.work_items[0]} * launch.work_items[1] * launch.work_items[2];
    grid_sync.workgroups = static_cast<std::uint32_t>(launch.all_workgroups());

    dispatch_.descriptor = kernel.descriptor;
    dispatch_.arguments = packet.arguments;
    dispatch_.packet = address_of(&packet);
    dispatch_.queue = address_of(&queue);
    dispatch_.work_items = launch.work_items;
    dispatch_.workgroup_size = launch.workgroup_size;
    dispatch_.dynamic_lds_bytes = launch.dynamic_lds_bytes;
    device().expose({packet.arguments, arguments_.size() * sizeof(Line), Allocation::Kind::arguments, false});
    device().expose({dispatch_.packet, sizeof(Structures), Allocation::Kind::runtime, true});
}

DispatchMemory::~DispatchMemory() {
    device().release(dispatch_.arguments);
    device().release(dispatch_.packet);
}

std::uint64_t DispatchMemory::hidden_argument(const Launch& launch, std::string_view kind) {
    if (kind.ends_with("_x") || kind.ends_with("_y") || kind.ends_with("_z")) {
        const int axis = kind.back() - 'x';
        if (kind.starts_with("block_count")) return launch.work_items[axis] / launch.workgroup_size[axis];
        if (kind.starts_with("group_size")) return launch.workgroup_size[axis];
        if (kind.starts_with("remainder")) return launch.work_items[axis] % launch.workgroup_size[axis];
        if (kind.starts_with("global_offset")) return 0;
    }
    if (kind == "grid_dims") return 3;
    if (kind == "dynamic_lds_size") return launch.dynamic_lds_bytes;
    if (kind == "shared_base") return shared_aperture;
    if (kind == "private_base") return private_aperture;
    if (kind == "queue_ptr") return address_of(&structures_->queue);
    if (kind == "multigrid_sync_arg") return launch.cooperative ? address_of(&structures_->grid_sync) : 0;
    if (kind == "hostcall_buffer") return host_call_buffer();
    if (kind == "heap_v1") return device_heap();
    if (kind == "printf_buffer") return print_buffer_.emplace().address();
    // HIP has no use for OpenCL's launches from the device.
    if (kind == "none" || kind == "default_queue" || kind == "completion_action") return 0;
    unsupported("the kernel argument hidden_" + std::string(kind));
}

}  // namespace gfxsim
