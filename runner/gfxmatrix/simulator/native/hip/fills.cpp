// hipMemset in all its forms.
#include <unistd.h>

#include <algorithm>

#include "hip/streams.h"

namespace gfxsim {
namespace {

Fill rows_fill(void* to, std::size_t pitch, unsigned value, unsigned element_bytes, std::size_t width,
               std::size_t height) {
    Fill fill{};
    fill.rows.dst = to;
    fill.rows.pitch = pitch;
    fill.rows.value = value;
    fill.rows.elementSize = element_bytes;
    fill.rows.width = width;
    fill.rows.height = height;
    return fill;
}

Fill linear_fill(void* to, unsigned value, unsigned element_bytes, std::size_t count) {
    return rows_fill(to, 0, value, element_bytes, count, 1);
}

Fill box_fill(const hipPitchedPtr& to, int value, const hipExtent& extent) {
    return {rows_fill(to.ptr, to.pitch, value, 1, extent.width, extent.height).rows, extent.depth,
            to.pitch * to.ysize};
}

hipError_t fill_later(const Fill& fill, hipStream_t stream) {
    return api([&] { stream_of(stream).submit(checked_fill(fill)); });
}

hipError_t fill_now(const Fill& fill) {
    return api([&] {
        stream_of(nullptr).submit(checked_fill(fill));
        stream_of(nullptr).synchronize();
    });
}

// Whole pages are given back instead, so that clearing a huge allocation does not make it real.
void clear(char* begin, std::size_t bytes) {
    constexpr std::size_t worthwhile = 1 << 20;
    const std::size_t page = getpagesize(), head = round_up(address_of(begin), page) - address_of(begin);
    const std::size_t whole = bytes < worthwhile ? 0 : (bytes - head) / page * page;
    if (whole == 0 || madvise(begin + head, whole, MADV_DONTNEED) != 0) {
        std::memset(begin, 0, bytes);
        return;
    }
    std::memset(begin, 0, head);
    std::memset(begin + head + whole, 0, bytes - head - whole);
}

}  // namespace

Fill checked_fill(const Fill& fill) {
    const hipMemsetParams& rows = fill.rows;
    require(rows.elementSize == 1 || rows.elementSize == 2 || rows.elementSize == 4);
    if (!rows.width || !rows.height || !fill.slices) return fill;
    const Block* block = device().block_at(address_of(rows.dst));
    require(block && std::max({rows.width, rows.height, fill.slices}) <= block->bytes);
    const std::size_t row_bytes = rows.width * rows.elementSize;
    require(rows.height == 1 || row_bytes <= rows.pitch);
    const std::size_t span =
        (fill.slices - 1) * fill.slice_pitch + (rows.height - 1) * rows.pitch + row_bytes;
    require(block->holds(address_of(rows.dst), span));
    return fill;
}

void perform(const Fill& fill) {
    const hipMemsetParams& rows = fill.rows;
    if (!rows.width || !rows.height || !fill.slices) return;
    const Block* block = device().block_at(address_of(rows.dst));
    if (!block)
        return device().raise(Fault::Kind::memory, "a memset touches memory that was freed before it ran");
    const std::size_t bytes = rows.width * rows.elementSize;
    for (std::size_t row = 0; row < fill.slices * rows.height; ++row) {
        char* begin = static_cast<char*>(rows.dst) + row / rows.height * fill.slice_pitch +
                      row % rows.height * rows.pitch;
        if (Sanitizer* sanitizer = device().sanitizer()) sanitizer->filled(address_of(begin), bytes);
        if (rows.value == 0 && block->pages.data()) {
            clear(begin, bytes);
            continue;
        }
        std::memcpy(begin, &rows.value, rows.elementSize);
        for (std::size_t done = rows.elementSize; done < bytes; done *= 2) {
            std::memcpy(begin + done, begin, std::min(done, bytes - done));
        }
    }
}

}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipMemset(void* to, int value, size_t bytes) { return fill_now(linear_fill(to, value, 1, bytes)); }

hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
    return fill_later(linear_fill(to, value, 1, bytes), stream);
}

hipError_t hipMemsetD8(hipDeviceptr_t to, unsigned char value, size_t count) {
    return hipMemset(to, value, count);
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t count, hipStream_t stream) {
    return hipMemsetAsync(to, value, count, stream);
}

hipError_t hipMemsetD16(hipDeviceptr_t to, unsigned short value, size_t count) {
    return fill_now(linear_fill(to, value, 2, count));
}

hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, size_t count, hipStream_t stream) {
    return fill_later(linear_fill(to, value, 2, count), stream);
}

hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count) {
    return fill_now(linear_fill(to, value, 4, count));
}

hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
    return fill_later(linear_fill(to, value, 4, count), stream);
}

hipError_t hipMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
    return fill_now(rows_fill(to, pitch, value, 1, width, height));
}

hipError_t hipMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream) {
    return fill_later(rows_fill(to, pitch, value, 1, width, height), stream);
}

hipError_t hipMemset3D(hipPitchedPtr to, int value, hipExtent extent) {
    return fill_now(box_fill(to, value, extent));
}

hipError_t hipMemset3DAsync(hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream) {
    return fill_later(box_fill(to, value, extent), stream);
}
