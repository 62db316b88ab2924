// Memory that is allocated and freed in a stream's order. A pool only counts: it keeps nothing for reuse,
// so that a use after hipFreeAsync is always a fault.
#include "device/leaks.h"
#include "hip/memory.h"
#include "hip/streams.h"

namespace gfxsim {
namespace {

using Pools = Handles<Pool, hipMemPool_t>;

std::array<hipMemPool_t, most_gpus> chosen_pools{};

hipMemPool_t new_pool(int gpu) { return Pools::add(std::make_shared<Pool>(Pool{.gpu = gpu})); }

hipMemPool_t default_pool(int gpu) {
    static std::array<hipMemPool_t, most_gpus> pools{};
    if (!pools[gpu]) pools[gpu] = new_pool(gpu);
    return pools[gpu];
}

hipMemPool_t current_pool(int gpu) {
    return Pools::all().contains(chosen_pools[gpu]) ? chosen_pools[gpu] : default_pool(gpu);
}

void allocate_in_stream(void** result, std::size_t bytes, hipMemPool_t pool, Stream& stream) {
    require(result);
    if (!stream.capture || bytes == 0) {
        *result = allocate(bytes, Allocation::Kind::device, {.pool = Pools::share(pool)});
        return;
    }
    GraphAllocation node{};
    node.parameters.bytesize = bytes;
    node.parameters.dptr = *result = allocate_for_graph(bytes);
    stream.submit(node);
}

bool is_reuse_policy(hipMemPoolAttr attribute) {
    return attribute >= hipMemPoolReuseFollowEventDependencies &&
           attribute <= hipMemPoolReuseAllowInternalDependencies;
}

std::uint64_t& counter_of(Pool& pool, hipMemPoolAttr attribute) {
    if (attribute == hipMemPoolAttrReleaseThreshold) return pool.release_threshold;
    if (attribute == hipMemPoolAttrUsedMemHigh || attribute == hipMemPoolAttrReservedMemHigh)
        return pool.most_used_bytes;
    require(attribute == hipMemPoolAttrUsedMemCurrent || attribute == hipMemPoolAttrReservedMemCurrent);
    return pool.used_bytes;
}

}  // namespace

void* allocate_for_graph(std::size_t bytes) {
    return allocate(bytes, Allocation::Kind::device, {.origin = ProgramMemory::Origin::graph});
}

// Every launch uses the same memory, which goes with the last copy of the graph that frees it.
GraphRelease release_in_graph(Graph& graph, void* pointer) {
    const auto found = program_memory().find(address_of(pointer));
    require(found != program_memory().end() && found->second.origin == ProgramMemory::Origin::graph);
    graph.retained.emplace_back(pointer, [](void* memory) { release(address_of(memory)); });
    return {pointer};
}

}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipMallocAsync(void** result, size_t bytes, hipStream_t stream) {
    return api(
        [&] { allocate_in_stream(result, bytes, current_pool(stream_of(stream).gpu), stream_of(stream)); });
}

hipError_t hipMallocFromPoolAsync(void** result, size_t bytes, hipMemPool_t pool, hipStream_t stream) {
    return api([&] { allocate_in_stream(result, bytes, pool, stream_of(stream)); });
}

hipError_t hipFreeAsync(void* pointer, hipStream_t handle) {
    return api([&] {
        Stream& stream = stream_of(handle);
        if (!pointer) return;
        if (stream.capture) return stream.submit(release_in_graph(*stream.capture->graph, pointer));
        const auto found = program_memory().find(address_of(pointer));
        require(found != program_memory().end());
        if (found->second.origin == ProgramMemory::Origin::graph) return;
        require(!std::exchange(found->second.being_freed, true));
        note_release(found->first);
        stream.submit(OtherWork{[begin = found->first] {
            release(begin);
            return WorkState::done;
        }});
    });
}

hipError_t hipMemPoolCreate(hipMemPool_t* pool, const hipMemPoolProps* properties) {
    return api([&] {
        require(pool && given(properties).allocType == hipMemAllocationTypePinned &&
                properties->location.id >= 0 && properties->location.id < gpu_count());
        *pool = new_pool(properties->location.id);
    });
}

hipError_t hipMemPoolDestroy(hipMemPool_t pool) {
    return api([&] {
        require(pool != default_pool(Pools::get(pool).gpu));
        Pools::remove(pool);
    });
}

hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t* pool, int ordinal) {
    return api([&] {
        require_device(ordinal);
        given(pool) = default_pool(ordinal);
    });
}

hipError_t hipDeviceGetMemPool(hipMemPool_t* pool, int ordinal) {
    return api([&] {
        require_device(ordinal);
        given(pool) = current_pool(ordinal);
    });
}

hipError_t hipDeviceSetMemPool(int ordinal, hipMemPool_t pool) {
    return api([&] {
        require_device(ordinal);
        require(Pools::get(pool).gpu == ordinal, hipErrorInvalidDevice);
        chosen_pools[ordinal] = pool;
    });
}

hipError_t hipMemPoolTrimTo(hipMemPool_t pool, size_t) {
    return api([&] { Pools::get(pool); });
}

hipError_t hipDeviceGraphMemTrim(int ordinal) {
    return api([&] { require_device(ordinal); });
}

hipError_t hipMemPoolGetAttribute(hipMemPool_t handle, hipMemPoolAttr attribute, void* value) {
    return api([&] {
        Pool& pool = Pools::get(handle);
        if (is_reuse_policy(attribute)) {
            given(static_cast<int*>(value)) = pool.reuse_policies.try_emplace(attribute, 1).first->second;
        } else {
            given(static_cast<std::uint64_t*>(value)) = counter_of(pool, attribute);
        }
    });
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t handle, hipMemPoolAttr attribute, void* value) {
    return api([&] {
        Pool& pool = Pools::get(handle);
        if (is_reuse_policy(attribute)) {
            pool.reuse_policies[attribute] = given(static_cast<int*>(value));
            return;
        }
        std::uint64_t& counter = counter_of(pool, attribute);
        const std::uint64_t wanted = given(static_cast<std::uint64_t*>(value));
        // A high-water mark can only be reset.
        require(&counter == &pool.release_threshold || (&counter == &pool.most_used_bytes && wanted == 0));
        counter = wanted;
    });
}

// A pool's own device can always read and write it.
hipError_t hipMemPoolSetAccess(hipMemPool_t handle, const hipMemAccessDesc* list, size_t count) {
    return api([&] {
        Pool& pool = Pools::get(handle);
        for (std::size_t index = 0; index < count; ++index) {
            const int gpu = (&given(list))[index].location.id;
            require_device(gpu);
            const bool allowed = list[index].flags == hipMemAccessFlagsProtReadWrite;
            require(allowed || (list[index].flags == hipMemAccessFlagsProtNone && gpu != pool.gpu));
            pool.guests[gpu] = allowed;
            device().remap();
        }
    });
}

hipError_t hipMemPoolGetAccess(hipMemAccessFlags* flags, hipMemPool_t handle, hipMemLocation* location) {
    return api([&] {
        const Pool& pool = Pools::get(handle);
        require_device(given(location).id);
        const bool allowed = location->id == pool.gpu || pool.guests[location->id];
        given(flags) = allowed ? hipMemAccessFlagsProtReadWrite : hipMemAccessFlagsProtNone;
    });
}
