// A large grid with little work for the host: each workgroup sorts keys of its own in LDS, and checks them.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

constexpr unsigned keys = 256;

__global__ void sort_and_check(unsigned salt, unsigned* sorted_workgroups) {
    __shared__ unsigned slots[keys];
    const unsigned t = threadIdx.x;
    unsigned key = (blockIdx.x * keys + t + salt) * 2654435761u;
    for (unsigned run = 2; run <= keys; run *= 2) {
        for (unsigned distance = run / 2; distance; distance /= 2) {
            slots[t] = key;
            __syncthreads();
            const unsigned other = slots[t ^ distance];
            key = !(t & run) == !(t & distance) ? min(key, other) : max(key, other);
            __syncthreads();
        }
    }
    slots[t] = key;
    __syncthreads();
    if (__syncthreads_and(t == 0 || slots[t - 1] < key) && t == 0) atomicAdd(sorted_workgroups, 1);
}

// Run as `program WORKGROUPS LAUNCHES`.
int main(int, char** arguments) {
    const unsigned workgroups = std::atoi(arguments[1]), launches = std::atoi(arguments[2]);
    unsigned *counter, sorted = 0;
    if (hipMalloc(&counter, sizeof sorted) || hipMemset(counter, 0, sizeof sorted)) return 1;
    for (unsigned salt = 0; salt < launches; ++salt) sort_and_check<<<workgroups, keys>>>(salt, counter);
    if (hipMemcpy(&sorted, counter, sizeof sorted, hipMemcpyDeviceToHost)) return 1;
    puts(sorted == workgroups * launches ? "all sorted" : "wrong");
}
