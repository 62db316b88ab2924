// Sums the indices in each segment, one block to a segment. The matrix file chooses OFFSET.
#include <hip/hip_runtime.h>

#include <cstdint>

constexpr unsigned kThreads = 256;
constexpr unsigned kItemsPerThread = 16;
constexpr unsigned kTile = kThreads * kItemsPerThread;
constexpr long long kMaxTicks = 20'000'000'000;  // 10 s at 2 GHz

__global__ void segmented_sum(const uint64_t* offsets, unsigned long long* sums) {
    if (offsets[blockIdx.x] > offsets[blockIdx.x + 1]) __builtin_trap();
    const long long started = clock64();
    const OFFSET end = offsets[blockIdx.x + 1];
    OFFSET offset = offsets[blockIdx.x];
    unsigned long long sum = 0;

    // The bug: in 32 bits, offset + kTile wraps before it reaches an end of 2^32 - 1.
    for (; offset + kTile < end; offset += kTile) {
        for (unsigned i = 0; i < kItemsPerThread; ++i) sum += offset + i * kThreads + threadIdx.x;
        // Not part of the bug: a GPU that others share must be given back, even if nobody ends this process.
        if (offset < kTile && clock64() - started > kMaxTicks) __builtin_trap();
    }
    for (OFFSET i = threadIdx.x; i < end - offset; i += kThreads) sum += offset + i;
    atomicAdd(&sums[blockIdx.x], sum);
}

extern "C" int sum_indices(const uint64_t* offsets, unsigned long long* sums, int64_t segments) {
    segmented_sum<<<segments, kThreads>>>(offsets, sums);
    return 0;
}
