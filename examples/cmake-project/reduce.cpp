// Sums small integers with rocPRIM, so that the result is exact in either type. Usage: reduce fp32|int32
#include <cstring>  // Before rocPRIM 7.2, which uses memset without it.

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <rocprim/device/device_reduce.hpp>
#include <vector>

constexpr int kSkipped = 77;

void check(hipError_t error) {
    if (error == hipSuccess) return;
    std::fprintf(stderr, "%s\n", hipGetErrorString(error));
    std::exit(1);
}

template <class T> bool sum_is_right() {
    std::vector<T> items(100'003);
    for (size_t i = 0; i < items.size(); ++i) items[i] = T(i % 7);

    T *input, *output, sum;
    check(hipMalloc(&input, items.size() * sizeof(T)));
    check(hipMalloc(&output, sizeof(T)));
    check(hipMemcpy(input, items.data(), items.size() * sizeof(T), hipMemcpyHostToDevice));

    void* scratch = nullptr;
    size_t bytes = 0;
    const auto reduce = [&] { return rocprim::reduce(scratch, bytes, input, output, T(0), items.size()); };
    check(reduce());  // Without scratch memory, this only asks how much is needed.
    check(hipMalloc(&scratch, bytes));
    check(reduce());
    check(hipMemcpy(&sum, output, sizeof(T), hipMemcpyDeviceToHost));

    const T expected = std::accumulate(items.begin(), items.end(), T(0));
    std::printf("sum %.0f, expected %.0f\n", double(sum), double(expected));
    return sum == expected;
}

int main(int argc, char** argv) {
    int devices = 0;
    if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0) {
        std::puts("no AMD GPU");
        return kSkipped;
    }
    const bool integers = argc > 1 && std::strcmp(argv[1], "int32") == 0;
    return (integers ? sum_is_right<int>() : sum_is_right<float>()) ? 0 : 1;
}
