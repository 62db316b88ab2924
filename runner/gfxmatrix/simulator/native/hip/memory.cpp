// Allocating, registering and freeing.
#include "hip/memory.h"

#include "device/leaks.h"
#include "hip/streams.h"

namespace gfxsim {
namespace {

constexpr std::size_t pitch_alignment = 256;

hipError_t allocate_into(void** result, std::size_t bytes, Allocation::Kind kind, unsigned flags) {
    return api([&] {
        given(result) = nullptr;
        refuse_during_strict_capture();
        *result = allocate(bytes, kind, {.flags = flags});
    });
}

bool is_registered(const ProgramMemory& memory) { return memory.origin == ProgramMemory::Origin::registered; }

// As in HIP, a peer that still uses device memory is not waited for.
void wait_for_users_of(const void* pointer) {
    const Block* block = device().block_at(address_of(pointer));
    if (block && block->kind == Allocation::Kind::device) return synchronize_device(block->gpu());
    synchronize_all_devices();
}

}  // namespace

void* allocate(std::size_t bytes, Allocation::Kind kind, ProgramMemory details) {
    if (bytes == 0) return nullptr;
    const std::shared_ptr<Pool>& from = details.pool;
    const Owner owner = from ? Owner{from->gpu, {from, &from->guests}} : Owner{current_gpu()};
    const Address begin = device().allocate(bytes, kind, 1, owner);
    if (Sanitizer* sanitizer = device().sanitizer()) {
        sanitizer->hand_out(begin);
        if (details.origin == ProgramMemory::Origin::allocated) note_allocation(begin, bytes, kind);
    }
    if (Pool* pool = details.pool.get())
        pool->most_used_bytes = std::max(pool->most_used_bytes, pool->used_bytes += bytes);
    program_memory().emplace(begin, std::move(details));
    return pointer_to(begin);
}

void release(Address begin) {
    const auto memory = program_memory().extract(begin);
    if (!memory) return;
    if (memory.mapped().pool) memory.mapped().pool->used_bytes -= device().block_at(begin)->bytes;
    note_release(begin);
    device().release(begin);
}

}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipMalloc(void** result, size_t bytes) { return hipExtMallocWithFlags(result, bytes, 0); }

hipError_t hipExtMallocWithFlags(void** result, size_t bytes, unsigned flags) {
    return allocate_into(result, bytes, Allocation::Kind::device, flags);
}

hipError_t hipHostMalloc(void** result, size_t bytes, unsigned flags) {
    if ((flags & hipHostMallocCoherent) && (flags & hipHostMallocNonCoherent))
        return remember(hipErrorInvalidValue);
    return allocate_into(result, bytes, Allocation::Kind::host, flags);
}

hipError_t hipHostAlloc(void** result, size_t bytes, unsigned flags) {
    return hipHostMalloc(result, bytes, flags);
}
hipError_t hipMallocHost(void** result, size_t bytes) { return hipHostMalloc(result, bytes, 0); }
hipError_t hipMemAllocHost(void** result, size_t bytes) { return hipHostMalloc(result, bytes, 0); }

hipError_t hipMallocManaged(void** result, size_t bytes, unsigned flags) {
    if (bytes == 0 || (flags != hipMemAttachGlobal && flags != hipMemAttachHost))
        return remember(hipErrorInvalidValue);
    return allocate_into(result, bytes, Allocation::Kind::managed, flags);
}

hipError_t hipMallocPitch(void** result, size_t* pitch, size_t width, size_t height) {
    if (!pitch) return remember(hipErrorInvalidValue);
    *pitch = round_up(width, pitch_alignment);
    std::size_t bytes = 0;
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &bytes))
        return remember(hipErrorOutOfMemory);
    return hipMalloc(result, bytes);
}

hipError_t hipMemAllocPitch(hipDeviceptr_t* result, size_t* pitch, size_t width, size_t height, unsigned) {
    return hipMallocPitch(result, pitch, width, height);
}

hipError_t hipMalloc3D(hipPitchedPtr* result, hipExtent extent) {
    if (!result) return remember(hipErrorInvalidValue);
    std::size_t rows = 0;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) return remember(hipErrorOutOfMemory);
    result->xsize = extent.width;
    result->ysize = extent.height;
    return hipMallocPitch(&result->ptr, &result->pitch, extent.width, rows);
}

hipError_t hipFree(void* pointer) {
    return api([&] {
        if (!pointer) return;
        refuse_during_strict_capture();
        wait_for_users_of(pointer);
        const auto found = program_memory().find(address_of(pointer));
        require(found != program_memory().end() && !is_registered(found->second));
        // The graph allocates it again, at the same address, in its next launch.
        if (found->second.origin != ProgramMemory::Origin::graph) release(found->first);
    });
}

hipError_t hipHostFree(void* pointer) { return hipFree(pointer); }
hipError_t hipFreeHost(void* pointer) { return hipFree(pointer); }

hipError_t hipHostRegister(void* pointer, size_t bytes, unsigned flags) {
    return api([&] {
        const Address begin = address_of(pointer);
        require(pointer && bytes > 0 && begin + bytes > begin);
        require(!device().overlaps_block(begin, bytes), hipErrorHostMemoryAlreadyRegistered);
        device().expose({begin, bytes, Allocation::Kind::host, true}, {}, Owner{current_gpu()});
        program_memory()[begin] = {.origin = ProgramMemory::Origin::registered, .flags = flags};
    });
}

hipError_t hipHostUnregister(void* pointer) {
    return api([&] {
        require(pointer);
        wait_for_users_of(pointer);
        const auto found = program_memory().find(address_of(pointer));
        require(found != program_memory().end() && is_registered(found->second),
                hipErrorHostMemoryNotRegistered);
        release(found->first);
    });
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
    return api([&] {
        store_if_wanted(free, device().free_bytes(current_gpu()));
        store_if_wanted(total, configuration().memory_bytes);
    });
}
