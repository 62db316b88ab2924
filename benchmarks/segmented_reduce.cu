// The device side of segmented_reduce.py: the input, the contenders under one timer, and the check.
#include <algorithm>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/version.cuh>
#include <vector>

#include "../kernels/common/numeric.h"

extern "C" int gfx_segmented_reduce(const char* dtype, int64_t reduction, const void* input, int64_t items,
                                    const void* offsets, int64_t offset_bytes, int64_t count, void* results,
                                    int64_t* indices, void* scratch, int64_t first);

namespace {

constexpr int kThreads = 256;
constexpr int kRepeats = 11;
constexpr bool kHasFixedSize = CUB_VERSION >= 300100;

enum class Contender { ours, cub, cub_fixed_size };

// Values are sixteenths between -1 and 1, so that float sums are exact in any order.
__device__ int sixteenths(uint64_t index) {
    index = (index + 1) * 0x9e3779b97f4a7c15;
    index = (index ^ index >> 31) * 0xbf58476d1ce4e5b9;
    return int((index >> 32) % 31) - 15;
}

__global__ void generate(__half* halves, float* floats, int* prefix_sums, int64_t items) {
    const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
    if (i == 0) prefix_sums[0] = 0;
    if (i >= items) return;
    prefix_sums[i + 1] = sixteenths(i);
    halves[i] = floats[i] = sixteenths(i) / 16.0f;
}

__global__ void count_wrong(const float* sums, const int* prefix_sums, const int64_t* offsets, int64_t count, int* wrong) {
    const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
    if (i < count && sums[i] * 16 != prefix_sums[offsets[i + 1]] - prefix_sums[offsets[i]]) atomicAdd(wrong, 1);
}

struct AddInFloat {
    template <class A, class B> __device__ float operator()(A a, B b) const { return float(a) + float(b); }
};

// `segments` are the first and last offsets, or the one length of all.
template <class T, class... Segments>
int cub_sum(const T* input, int64_t count, float* sums, void* scratch, size_t bytes, Segments... segments) {
    if constexpr (std::is_same_v<T, float>)
        return cub::DeviceSegmentedReduce::Sum(scratch, bytes, input, sums, count, segments...);
    else
        return cub::DeviceSegmentedReduce::Reduce(scratch, bytes, input, sums, count, segments..., AddInFloat{}, 0.0f);
}

template <class T>
int sum(Contender contender, const char* dtype, const T* input, int64_t items, const int64_t* offsets, int64_t count,
        float* sums, void* scratch, size_t bytes) {
    if (contender == Contender::ours) return gfx_segmented_reduce(dtype, 0, input, items, offsets, 8, count, sums, nullptr, scratch, 0);
    if (contender == Contender::cub) return cub_sum(input, count, sums, scratch, bytes, offsets, offsets + 1);
    if constexpr (kHasFixedSize) return cub_sum(input, count, sums, scratch, bytes, int(items / count));
    return cudaErrorNotSupported;
}

}  // namespace

extern "C" int bench_generate(__half* halves, float* floats, int* prefix_sums, int64_t items, void* scratch, size_t bytes) {
    generate<<<items / kThreads + 1, kThreads>>>(halves, floats, prefix_sums, items);
    return cub::DeviceScan::InclusiveSum(scratch, bytes, prefix_sums, items + 1);
}

extern "C" int bench_count_wrong(const float* sums, const int* prefix_sums, const int64_t* offsets, int64_t count, int* wrong) {
    count_wrong<<<count / kThreads + 1, kThreads>>>(sums, prefix_sums, offsets, count, wrong);
    return 0;
}

// The median of kRepeats runs, after one to warm up.
extern "C" int bench_time(int64_t contender, const char* dtype, const void* input, int64_t items, const int64_t* offsets,
                          int64_t count, float* sums, void* scratch, size_t bytes, float* milliseconds) {
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    std::vector<float> times(kRepeats + 1);
    for (float& time : times) {
        cudaEventRecord(start);
        const auto run = [&](auto* values) { return sum(Contender(contender), dtype, values, items, offsets, count, sums, scratch, bytes); };
        const int status = strcmp(dtype, "float32") == 0 ? run((const float*)input) : run((const __half*)input);
        if (status) return status;
        cudaEventRecord(stop);
        cudaEventSynchronize(stop);
        cudaEventElapsedTime(&time, start, stop);
    }
    std::sort(times.begin() + 1, times.end());
    *milliseconds = times[1 + kRepeats / 2];
    cudaEventDestroy(start);
    return cudaEventDestroy(stop);
}

extern "C" int bench_cub(int* version, bool* has_fixed_size) {
    *version = CUB_VERSION;
    *has_fixed_size = kHasFixedSize;
    return 0;
}

// The memory's rated bandwidth: its clock, twice per cycle, times the width of its bus.
extern "C" int bench_device(char* name, double* bytes_per_second) {
    cudaDeviceProp properties;
    int kilohertz = 0;
    if (const int error = cudaGetDeviceProperties(&properties, 0)) return error;
    const int error = cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, 0);
    strcpy(name, properties.name);
    *bytes_per_second = 2e3 * kilohertz * properties.memoryBusWidth / 8;
    return error;
}
