// Copies of every shape. All become one three-dimensional copy.
#include <unistd.h>

#include "hip/modules.h"
#include "hip/streams.h"

namespace gfxsim {
namespace {

// One end of a copy.
struct Rows {
    Rows(const hipPitchedPtr& memory, const hipPos& position)
        : pitch(memory.pitch),
          slice_pitch(memory.pitch * memory.ysize),
          first(address_of(memory.ptr) + position.z * slice_pitch + position.y * pitch + position.x) {}

    Address row(std::size_t y, std::size_t z) const { return first + z * slice_pitch + y * pitch; }

    std::size_t pitch, slice_pitch;
    Address first;
};

bool is_empty(const hipExtent& extent) { return !extent.width || !extent.height || !extent.depth; }

void check_end(const hipPitchedPtr& memory, const hipPos& position, const hipExtent& extent) {
    require(memory.ptr);
    require(extent.width <= memory.pitch, hipErrorInvalidPitchValue);
    const Rows rows(memory, position);
    const Address end = rows.row(extent.height - 1, extent.depth - 1) + extent.width;
    const Block* block = device().block_at(address_of(memory.ptr));
    require(block ? block->holds(rows.first, end - rows.first) : !device().is_unallocated(rows.first));
}

hipPitchedPtr pitched(const void* pointer, std::size_t pitch, std::size_t height) {
    return {const_cast<void*>(pointer), pitch, pitch, height};
}

Copy planar_copy(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                 std::size_t height, hipMemcpyKind kind) {
    hipMemcpy3DParms shape{};
    shape.dstPtr = pitched(to, to_pitch, height);
    shape.srcPtr = pitched(from, from_pitch, height);
    shape.extent = {width, height, 1};
    shape.kind = kind;
    return checked_copy(shape);
}

// The driver's forms, of which the 2D one lacks only the third dimension.
template <class Request>
Copy driver_copy(const Request& request) {
    const auto pick = [](hipMemoryType type, const void* host, const void* device) {
        if (type == hipMemoryTypeArray) unsupported("copies to and from arrays");
        return type == hipMemoryTypeHost ? host : device;
    };
    hipMemcpy3DParms shape{};
    shape.srcPtr = pitched(pick(request.srcMemoryType, request.srcHost, request.srcDevice),
                           request.srcPitch ? request.srcPitch : request.WidthInBytes, request.Height);
    shape.dstPtr = pitched(pick(request.dstMemoryType, request.dstHost, request.dstDevice),
                           request.dstPitch ? request.dstPitch : request.WidthInBytes, request.Height);
    shape.srcPos = {request.srcXInBytes, request.srcY, 0};
    shape.dstPos = {request.dstXInBytes, request.dstY, 0};
    shape.extent = {request.WidthInBytes, request.Height, 1};
    shape.kind = hipMemcpyDefault;
    if constexpr (std::is_same_v<Request, HIP_MEMCPY3D>) {
        if (request.srcHeight) shape.srcPtr.ysize = request.srcHeight;
        if (request.dstHeight) shape.dstPtr.ysize = request.dstHeight;
        shape.srcPos.z = request.srcZ;
        shape.dstPos.z = request.dstZ;
        shape.extent.depth = request.Depth;
    }
    return checked_copy(shape);
}

char* inside_symbol(const void* symbol, std::size_t bytes, std::size_t offset) {
    const Variable variable = variable_of(symbol);
    require(offset <= variable.bytes && bytes <= variable.bytes - offset);
    return pointer_to<char>(variable.address + offset);
}

void copy_now(const Copy& copy, hipStream_t handle = nullptr) {
    Stream& stream = stream_of(handle);
    stream.submit(copy);
    if (!stream.capture) stream.synchronize();
}

// HIP cannot know how long pageable memory lives, so it waits for a copy that touches it.
void copy_later(const Copy& copy, hipStream_t stream) {
    const auto is_pageable = [](const hipPitchedPtr& end) { return !device().block_at(address_of(end.ptr)); };
    if (is_pageable(copy.shape.srcPtr) || is_pageable(copy.shape.dstPtr)) return copy_now(copy, stream);
    stream_of(stream).submit(copy);
}

// HIP 7 made the source of hipMemcpyHtoD const.
using HostSource = std::conditional_t<HIP_SINCE(7, 0), const void*, void*>;

}  // namespace

Copy checked_copy(const hipMemcpy3DParms& shape) {
    if (shape.srcArray || shape.dstArray) unsupported("copies to and from arrays");
    constexpr unsigned without_compute_units = 1024;
    const unsigned kind = shape.kind;
    require(kind <= hipMemcpyDefault || kind == without_compute_units, hipErrorInvalidMemcpyDirection);
    if (!is_empty(shape.extent)) {
        check_end(shape.dstPtr, shape.dstPos, shape.extent);
        check_end(shape.srcPtr, shape.srcPos, shape.extent);
    }
    return {shape};
}

Copy linear_copy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind) {
    return planar_copy(to, bytes, from, bytes, bytes, 1, kind);
}

Copy copy_to_symbol(const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                    hipMemcpyKind kind) {
    return linear_copy(inside_symbol(symbol, bytes, offset), from, bytes, kind);
}

Copy copy_from_symbol(void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                      hipMemcpyKind kind) {
    return linear_copy(to, inside_symbol(symbol, bytes, offset), bytes, kind);
}

// One call for all the pages is cheaper than a fault for each. An older Linux refuses, which does no harm.
static void bring_in(Address begin, std::size_t bytes) {
    constexpr int populate_write = 23;
    constexpr std::size_t worthwhile = 32 << 10;
    if (bytes < worthwhile || !device().block_at(begin)) return;
    const std::size_t head = begin % getpagesize();
    madvise(pointer_to(begin - head), head + bytes, populate_write);
}

void perform(const Copy& copy) {
    const hipExtent& extent = copy.shape.extent;
    if (is_empty(extent)) return;
    const Rows to(copy.shape.dstPtr, copy.shape.dstPos), from(copy.shape.srcPtr, copy.shape.srcPos);
    if (device().is_unallocated(to.first) || device().is_unallocated(from.first)) {
        return device().raise(Fault::Kind::memory, "a copy touches memory that was freed before it ran");
    }
    for (std::size_t z = 0; z < extent.depth; ++z) {
        for (std::size_t y = 0; y < extent.height; ++y) {
            bring_in(to.row(y, z), extent.width);
            std::memmove(pointer_to(to.row(y, z)), pointer_to(from.row(y, z)), extent.width);
            if (Sanitizer* sanitizer = device().sanitizer())
                sanitizer->copied(to.row(y, z), from.row(y, z), extent.width);
        }
    }
}

}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                               hipStream_t stream) {
    return api([&] { copy_now(linear_copy(to, from, bytes, kind), stream); });
}

hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
    return hipMemcpyWithStream(to, from, bytes, kind, nullptr);
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
    return api([&] { copy_later(linear_copy(to, from, bytes, kind), stream); });
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, HostSource from, size_t bytes) {
    return hipMemcpy(to, from, bytes, hipMemcpyHostToDevice);
}

hipError_t hipMemcpyDtoH(void* to, hipDeviceptr_t from, size_t bytes) {
    return hipMemcpy(to, from, bytes, hipMemcpyDeviceToHost);
}

hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes) {
    return hipMemcpy(to, from, bytes, hipMemcpyDeviceToDevice);
}

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, HostSource from, size_t bytes, hipStream_t stream) {
    return hipMemcpyAsync(to, from, bytes, hipMemcpyHostToDevice, stream);
}

hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
    return hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToHost, stream);
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
    return hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream);
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                             hipMemcpyKind kind) {
    return api([&] { copy_now(copy_to_symbol(symbol, from, bytes, offset, kind)); });
}

hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream) {
    return api([&] { copy_later(copy_to_symbol(symbol, from, bytes, offset, kind), stream); });
}

hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                               hipMemcpyKind kind) {
    return api([&] { copy_now(copy_from_symbol(to, symbol, bytes, offset, kind)); });
}

hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream) {
    return api([&] { copy_later(copy_from_symbol(to, symbol, bytes, offset, kind), stream); });
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
    return api([&] { copy_now(planar_copy(to, to_pitch, from, from_pitch, width, height, kind)); });
}

hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                            size_t height, hipMemcpyKind kind, hipStream_t stream) {
    return api([&] { copy_later(planar_copy(to, to_pitch, from, from_pitch, width, height, kind), stream); });
}

hipError_t hipMemcpy3D(const hipMemcpy3DParms* shape) {
    return api([&] { copy_now(checked_copy(given(shape))); });
}

hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* shape, hipStream_t stream) {
    return api([&] { copy_later(checked_copy(given(shape)), stream); });
}

hipError_t hipMemcpyParam2D(const hip_Memcpy2D* request) {
    return api([&] { copy_now(driver_copy(given(request))); });
}

hipError_t hipDrvMemcpy2DUnaligned(const hip_Memcpy2D* request) { return hipMemcpyParam2D(request); }

hipError_t hipMemcpyParam2DAsync(const hip_Memcpy2D* request, hipStream_t stream) {
    return api([&] { copy_later(driver_copy(given(request)), stream); });
}

hipError_t hipDrvMemcpy3D(const HIP_MEMCPY3D* request) {
    return api([&] { copy_now(driver_copy(given(request))); });
}

hipError_t hipDrvMemcpy3DAsync(const HIP_MEMCPY3D* request, hipStream_t stream) {
    return api([&] { copy_later(driver_copy(given(request)), stream); });
}
