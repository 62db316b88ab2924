// Each thread sorts one short row of bytes in its registers, and the host checks every row.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <random>

constexpr int kRows = 64;
constexpr int kLength = 10;

// Odd-even transposition: each round orders every other pair of neighbours.
__global__ __launch_bounds__(kRows) void sort_rows(uint8_t* rows) {
    uint8_t* const row = rows + threadIdx.x * kLength;
    uint8_t keys[kLength];
    for (int i = 0; i < kLength; ++i) keys[i] = row[i];
#pragma unroll
    for (int round = 0; round < kLength; ++round) {
#pragma unroll
        for (int right = 1 + round % 2; right < kLength; right += 2) {
            const uint8_t first = keys[right - 1], second = keys[right];
            if (second < first) keys[right - 1] = second, keys[right] = first;
        }
    }
    for (int i = 0; i < kLength; ++i) row[i] = keys[i];
}

static void show(const char* label, const uint8_t* row) {
    std::printf("%-9s", label);
    for (int i = 0; i < kLength; ++i) std::printf("%4d", row[i]);
    std::puts("");
}

int main() {
    uint8_t *rows, expected[kRows * kLength];
    if (hipMallocManaged(&rows, sizeof expected) != hipSuccess) return 2;
    std::generate_n(rows, sizeof expected, std::mt19937(1));
    std::copy_n(rows, sizeof expected, expected);

    sort_rows<<<1, kRows>>>(rows);
    if (hipDeviceSynchronize() != hipSuccess) return 2;

    for (int start = 0; start < kRows * kLength; start += kLength) {
        uint8_t* const row = expected + start;
        std::sort(row, row + kLength);
        if (std::equal(row, row + kLength, rows + start)) continue;
        show("expected", row);
        show("got", rows + start);
        return 1;
    }
}
