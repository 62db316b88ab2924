// A case launches a kernel with its bug or, if `Fixed`, without, and says whether the result is right.
// cases.py reads the CASE lines, and the `<- name` comments that mark the lines which a finding must give.
#pragma once

#include <hip/hip_runtime.h>

#include <numeric>
#include <vector>

#define CASE(name, kind, where)                                     \
    template <bool Fixed>                                           \
    static bool run_##name();                                       \
    extern "C" int case_##name(int64_t fixed) {                     \
        return !(fixed ? run_##name<true>() : run_##name<false>()); \
    }                                                               \
    template <bool Fixed>                                           \
    static bool run_##name()

constexpr int threads = 256;
using Values = std::vector<int>;

class Buffer {
  public:
    explicit Buffer(int count) : count(count) { (void)hipMalloc(&data, count * sizeof(int)); }
    explicit Buffer(const Values& values) : Buffer(values.size()) {
        (void)hipMemcpy(data, values.data(), count * sizeof(int), hipMemcpyHostToDevice);
    }
    Buffer(const Buffer&) = delete;
    ~Buffer() { (void)hipFree(data); }

    operator int*() const { return data; }
    Values read() const {
        Values values(count);
        (void)hipMemcpy(values.data(), data, count * sizeof(int), hipMemcpyDeviceToHost);
        return values;
    }

  private:
    int* data = nullptr;
    int count;
};

template <class Function>
Values tabulate(int count, Function value_at) {
    Values values(count);
    for (int i = 0; i < count; ++i) values[i] = value_at(i);
    return values;
}
inline Values indices(int count) {
    return tabulate(count, [](int i) { return i; });
}
inline Values filled(int count, int value) { return Values(count, value); }

__device__ inline int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The sum is in each wave's first lane.
__device__ inline int wave_sum(int value) {
    for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_down(value, distance);
    return value;
}
