// What HIP knows about an address, and advice about managed memory.
#include "hip/memory.h"
#include "hip/streams.h"

namespace gfxsim {
namespace {

const Block& block_holding(const void* pointer, std::size_t bytes = 1) {
    const Block& block = given(device().block_at(address_of(pointer)));
    require(bytes > 0 && block.holds(address_of(pointer), bytes));
    return block;
}

ProgramMemory& details_of(const Block& block) {
    static std::map<Address, ProgramMemory> of_variables;
    const auto found = program_memory().find(block.begin);
    return found != program_memory().end() ? found->second : of_variables[block.begin];
}

hipPointerAttribute_t attributes_of(const void* pointer) {
    const Block& block = block_holding(pointer);
    const bool on_host = block.kind == Allocation::Kind::host,
               managed = block.kind == Allocation::Kind::managed;
    hipPointerAttribute_t result{};
    result.type = managed ? hipMemoryTypeManaged : on_host ? hipMemoryTypeHost : hipMemoryTypeDevice;
    result.device = block.gpu();
    result.devicePointer = const_cast<void*>(pointer);
    result.hostPointer = on_host || managed ? result.devicePointer : nullptr;
    result.isManaged = managed;
    result.allocationFlags = details_of(block).flags;
    return result;
}

void give_attribute(void* result, hipPointer_attribute attribute, const void* pointer) {
    const auto give = [&](auto value) { given(static_cast<decltype(value)*>(result)) = value; };
    const hipPointerAttribute_t known = attributes_of(pointer);
    const Block& block = block_holding(pointer);
    switch (attribute) {
        case HIP_POINTER_ATTRIBUTE_MEMORY_TYPE:
            return give(static_cast<unsigned>(known.type));
        case HIP_POINTER_ATTRIBUTE_DEVICE_POINTER:
            return give(known.devicePointer);
        case HIP_POINTER_ATTRIBUTE_HOST_POINTER:
            require(known.hostPointer);
            return give(known.hostPointer);
        case HIP_POINTER_ATTRIBUTE_BUFFER_ID:
            return give(static_cast<std::uint32_t>(block.serial));
        case HIP_POINTER_ATTRIBUTE_IS_MANAGED:
            return give(known.isManaged != 0);
        case HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            return give(known.device);
        case HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR:
            return give(pointer_to(block.begin));
        case HIP_POINTER_ATTRIBUTE_RANGE_SIZE:
            return give(static_cast<std::uint32_t>(block.bytes));
        case HIP_POINTER_ATTRIBUTE_MAPPED:
            return give(true);
        default:
            unsupported("the pointer attribute " + std::to_string(attribute));
    }
}

// Advice moves nothing here. It is kept, for a whole allocation, so that the program can ask for it.
void advise(const void* pointer, std::size_t bytes, hipMemRangeAttribute attribute, int value) {
    require(pointer && bytes > 0);
    if (device().block_at(address_of(pointer)))
        details_of(block_holding(pointer, bytes)).advice[attribute] = value;
}

void require_device_or_host(int ordinal) {
    if (ordinal != hipCpuDeviceId) require_device(ordinal);
}

}  // namespace
}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
    return api([&] {
        given(attributes) = {};
        attributes->device = hipInvalidDeviceId;
        // Since 6.0 ordinary host memory is no error: its type is "unregistered", which is 0.
        if (!HIP_SINCE(6, 0) || device().block_at(address_of(pointer))) *attributes = attributes_of(pointer);
    });
}

hipError_t hipPointerGetAttribute(void* result, hipPointer_attribute attribute, hipDeviceptr_t pointer) {
    return api([&] { give_attribute(result, attribute, pointer); });
}

hipError_t hipDrvPointerGetAttributes(unsigned count, hipPointer_attribute* attributes, void** results,
                                      hipDeviceptr_t pointer) {
    return api([&] {
        require(count > 0 && attributes && results);
        for (unsigned index = 0; index < count; ++index)
            give_attribute(results[index], attributes[index], pointer);
    });
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* begin, size_t* bytes, hipDeviceptr_t pointer) {
    return api([&] {
        const Block* block = device().block_at(address_of(pointer));
        require(block, hipErrorNotFound);
        store_if_wanted(begin, pointer_to(block->begin));
        store_if_wanted(bytes, block->bytes);
    });
}

hipError_t hipMemPtrGetInfo(void* pointer, size_t* bytes) {
    return api([&] { given(bytes) = pointer ? block_holding(pointer).bytes : 0; });
}

hipError_t hipHostGetDevicePointer(void** result, void* pointer, unsigned flags) {
    return api([&] {
        require(flags == 0);
        given(result) = attributes_of(pointer).devicePointer;
    });
}

hipError_t hipHostGetFlags(unsigned* flags, void* pointer) {
    return api([&] { given(flags) = attributes_of(pointer).allocationFlags; });
}

hipError_t hipMemPrefetchAsync(const void* pointer, size_t bytes, int ordinal, hipStream_t stream) {
    return api([&] {
        stream_of(stream);
        require_device_or_host(ordinal);
        advise(pointer, bytes, hipMemRangeAttributeLastPrefetchLocation, ordinal);
    });
}

hipError_t hipStreamAttachMemAsync(hipStream_t stream, void* pointer, size_t, unsigned) {
    return api([&] {
        stream_of(stream);
        block_holding(pointer);
    });
}

hipError_t hipMemAdvise(const void* pointer, size_t bytes, hipMemoryAdvise advice, int ordinal) {
    return api([&] {
        switch (advice) {
            case hipMemAdviseSetReadMostly:
            case hipMemAdviseUnsetReadMostly:
                return advise(pointer, bytes, hipMemRangeAttributeReadMostly,
                              advice == hipMemAdviseSetReadMostly);
            case hipMemAdviseSetCoarseGrain:
            case hipMemAdviseUnsetCoarseGrain:
                return advise(pointer, bytes, hipMemRangeAttributeCoherencyMode,
                              advice == hipMemAdviseSetCoarseGrain);
            case hipMemAdviseSetPreferredLocation:
                require_device_or_host(ordinal);
                return advise(pointer, bytes, hipMemRangeAttributePreferredLocation, ordinal);
            case hipMemAdviseUnsetPreferredLocation:
                return advise(pointer, bytes, hipMemRangeAttributePreferredLocation, hipInvalidDeviceId);
            case hipMemAdviseSetAccessedBy:
                require_device_or_host(ordinal);
                return advise(pointer, bytes, hipMemRangeAttributeAccessedBy, ordinal);
            case hipMemAdviseUnsetAccessedBy:
                return advise(pointer, bytes, hipMemRangeAttributeAccessedBy, hipInvalidDeviceId);
        }
        throw Refusal{hipErrorInvalidValue};
    });
}

hipError_t hipMemRangeGetAttribute(void* result, size_t result_bytes, hipMemRangeAttribute attribute,
                                   const void* pointer, size_t bytes) {
    return api([&] {
        require(result && result_bytes >= sizeof(int) && result_bytes % sizeof(int) == 0);
        const auto& advice = details_of(block_holding(pointer, bytes)).advice;
        int* values = static_cast<int*>(result);
        std::fill_n(values, result_bytes / sizeof(int), hipInvalidDeviceId);
        if (attribute == hipMemRangeAttributeReadMostly || attribute == hipMemRangeAttributeCoherencyMode)
            *values = 0;
        if (advice.contains(attribute)) *values = advice.at(attribute);
    });
}
