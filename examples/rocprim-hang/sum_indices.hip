// Sums the indices in each segment with the toolchain's own rocPRIM. No array holds them, so any size is
// cheap.
#include <cstring>  // Before rocPRIM 7.2, which uses memset without it.

#include <hip/hip_runtime.h>

#include <cstdint>
#include <rocprim/device/device_segmented_reduce.hpp>
#include <rocprim/iterator/counting_iterator.hpp>

// With no `scratch`, this only says how many bytes of it are needed.
static hipError_t reduce(void* scratch, size_t& bytes, const uint64_t* offsets, uint64_t* sums,
                         unsigned segments) {
    const rocprim::counting_iterator<uint64_t> indices(0);
    return rocprim::segmented_reduce(scratch, bytes, indices, sums, segments, offsets, offsets + 1,
                                     rocprim::plus<uint64_t>(), uint64_t{0});
}

extern "C" int sum_indices(const uint64_t* offsets, uint64_t* sums, int64_t segments) {
    void* scratch = nullptr;
    size_t bytes = 0;
    hipError_t error = reduce(nullptr, bytes, offsets, sums, segments);
    if (!error) error = hipMalloc(&scratch, bytes);
    if (!error) error = reduce(scratch, bytes, offsets, sums, segments);
    return error ? error : hipFree(scratch);
}
