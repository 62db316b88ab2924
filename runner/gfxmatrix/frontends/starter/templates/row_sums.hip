// One source for AMD GPUs, NVIDIA GPUs and the emulator.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cstdint>

constexpr int kThreads = 128;

// One block adds up one row.
template <class T>
__global__ void row_sums_kernel(const T* matrix, T* sums, int64_t columns) {
    __shared__ float wave_sums[kThreads / 32];
    const T* row = matrix + blockIdx.x * columns;

    float sum = 0;
    for (int64_t column = threadIdx.x; column < columns; column += kThreads) sum += float(row[column]);

    // warpSize is 64 or 32, by arch. Start at 16 instead, and only the wave64 cells fail.
    for (int distance = warpSize / 2; distance > 0; distance /= 2) sum += __shfl_xor(sum, distance);
    if (threadIdx.x % warpSize == 0) wave_sums[threadIdx.x / warpSize] = sum;
    __syncthreads();

    if (threadIdx.x == 0) {
        for (int wave = 1; wave < kThreads / warpSize; ++wave) sum += wave_sums[wave];
        sums[blockIdx.x] = T(sum);
    }
}

template <class T>
int row_sums(const T* matrix, T* sums, int64_t rows, int64_t columns) {
    row_sums_kernel<<<rows, kThreads>>>(matrix, sums, columns);
    return 0;
}

// Tests call these. Arrays arrive as pointers, integers as int64_t and floats as double; 0 means success.
extern "C" int row_sums_fp16(const __half* matrix, __half* sums, int64_t rows, int64_t columns) {
    return row_sums(matrix, sums, rows, columns);
}

extern "C" int row_sums_fp32(const float* matrix, float* sums, int64_t rows, int64_t columns) {
    return row_sums(matrix, sums, rows, columns);
}
