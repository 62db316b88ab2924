// The kernels of `gfxmatrix doctor --verify`. Each result is the same bits on every correct device.
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <string.h>

#define RETURN_ON_ERROR(call) \
    if (const hipError_t error = (call)) return error

namespace {

constexpr unsigned blocks = 4, threads = 256, wave = GFXMATRIX_WAVEFRONT;
constexpr unsigned words_per_thread = 8, words = blocks * threads * words_per_thread;

using Wide = unsigned long long;

__device__ unsigned thread_number() { return blockIdx.x * threads + threadIdx.x; }
__device__ unsigned* own_words(unsigned* all) { return all + thread_number() * words_per_thread; }

// Never zero. Of the thread's number and a salt.
__device__ unsigned noise(unsigned salt) {
    unsigned bits = (thread_number() * 8 + salt + 1) * 0x9e3779b1u;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6du;
    return (bits ^ bits >> 13) | 0x100;
}

// Of either sign, from 2^-8 to 2^8, so that no result is subnormal or infinite.
__device__ float real_noise(unsigned salt) {
    const unsigned bits = noise(salt);
    return __uint_as_float((bits & 0x807fffffu) | (119 + (bits >> 23 & 15)) << 23);
}

__device__ unsigned folded(Wide bits) { return unsigned(bits) ^ unsigned(bits >> 32); }
__device__ unsigned folded(double value) { return folded(Wide(__double_as_longlong(value))); }

__global__ void multiply_add(unsigned* all) {
    for (unsigned index = thread_number(); index < words; index += blocks * threads) all[index] = 3 * index + 1;
}

__global__ void integer(unsigned* all) {
    const unsigned a = noise(0), b = noise(1), small = (b >> (a & 31) >> 1) + 1;
    unsigned* out = own_words(all);
    out[0] = a * b + (a - b);
    out[1] = __umulhi(a, b);
    out[2] = a / small + a % small;
    out[3] = unsigned(int(a) / int(small >> 1 | 1)) ^ unsigned(int(a) >> (b & 31));
    out[4] = unsigned(__popc(a)) + 64 * unsigned(__clz(int(small))) + 4096 * unsigned(__ffs(int(a << (b & 15))));
    out[5] = __brev(a) ^ (a < b ? a : b);
    out[6] = folded((Wide(a) << 32 | b) * (Wide(b) << 7 | a));
    out[7] = folded((Wide(a) << 32 | b) / small);
}

// No product feeds a sum, which a compiler would be free to fuse.
__global__ void floating_point(unsigned* all) {
    const float a = real_noise(0), b = real_noise(1), c = real_noise(2);
    const double x = double(a) / double(c), y = double(b) / 3;
    unsigned* out = own_words(all);
    out[0] = __float_as_uint(a + b);
    out[1] = __float_as_uint(a * b);
    out[2] = __float_as_uint(fmaf(a, b, c));
    out[3] = __float_as_uint(a / b);
    out[4] = unsigned(int(rintf(a * 64))) ^ __float_as_uint(float(noise(3))) ^ __float_as_uint(fminf(b, c));
    out[5] = folded(x + y);
    out[6] = folded(fma(x, y, double(c)));
    out[7] = __float_as_uint(float(x * y));
}

__global__ void cross_lane(unsigned* all) {
    const unsigned value = noise(0), lane = threadIdx.x % wave;
    unsigned sum = value, scan = value;
    for (unsigned step = 1; step < wave; step *= 2) {
        sum += __shfl_xor(sum, step, wave);
        const unsigned below = __shfl_up(scan, step, wave);
        if (lane >= step) scan += below;
    }
    unsigned* out = own_words(all);
    out[0] = sum;
    out[1] = scan;
    out[2] = __shfl(value, int(noise(1) % wave), wave);
    out[3] = __shfl_down(value, 3, wave);
    out[4] = __shfl_xor(value, 5, 8);
    out[5] = folded(Wide(__ballot(int(value & 1))));
    out[6] = __any(value % 64 == 0) != 0;
    out[7] = __all(value % 64 != 1) != 0;
}

__global__ void lds(unsigned* all) {
    __shared__ unsigned tile[threads];
    __shared__ unsigned char bytes[threads];
    __shared__ Wide pairs[threads];
    const unsigned own = threadIdx.x;
    tile[own] = noise(0);
    bytes[own] = static_cast<unsigned char>(noise(1));
    pairs[own] = Wide(noise(2)) << 32 | noise(3);
    __syncthreads();
    unsigned* out = own_words(all);
    out[0] = tile[threads - 1 - own];
    out[1] = tile[own % 16 * 16 + own / 16];
    out[2] = tile[own * 32 % threads];  // All in one bank.
    out[3] = tile[noise(4) % threads];
    out[4] = bytes[(own + 67) % threads];
    out[5] = folded(pairs[own ^ 129]);
    for (unsigned step = 1; step < threads; step *= 2) {
        const unsigned below = own >= step ? tile[own - step] : 0;
        __syncthreads();
        tile[own] += below;
        __syncthreads();
    }
    out[6] = tile[own];
    out[7] = tile[threads - 1];
}

// Only operations whose order does not matter. The sums of floats are of small integers, and so exact.
__global__ void atomics(unsigned* all) {
    constexpr unsigned bins = 64;
    __shared__ unsigned counts[bins];
    const unsigned value = noise(0), bin = noise(1) % bins;
    if (threadIdx.x < bins) counts[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&counts[bin], value);
    atomicAdd(&all[bin], value);
    atomicMax(&all[bins + bin], value);
    atomicXor(&all[2 * bins + bin], value);
    atomicOr(&all[3 * bins + bin], 1u << value % 32);
    atomicAdd(reinterpret_cast<float*>(all + 4 * bins) + bin, float(value % 100));
    atomicAdd(reinterpret_cast<Wide*>(all + 5 * bins) + bin, Wide(value) << 8);
    unsigned* product = &all[7 * bins + bin];  // Of odd numbers, less one.
    for (unsigned seen = 0, before = 1; seen != before;) {
        before = seen;
        seen = atomicCAS(product, before, (before + 1) * (value | 1) - 1);
    }
    __syncthreads();
    if (threadIdx.x < bins) all[(8 + blockIdx.x) * bins + threadIdx.x] = counts[threadIdx.x];
}

template <class Launch> int results_of(unsigned* host, Launch launch) {
    unsigned* all = nullptr;
    RETURN_ON_ERROR(hipMalloc(&all, words * sizeof *all));
    RETURN_ON_ERROR(hipMemset(all, 0, words * sizeof *all));
    launch(all);
    RETURN_ON_ERROR(hipGetLastError());
    RETURN_ON_ERROR(hipMemcpy(host, all, words * sizeof *all, hipMemcpyDeviceToHost));
    return hipFree(all);
}

}  // namespace

extern "C" int result_words() { return words; }

#define EXPORT(kernel)                                                                \
    extern "C" int run_##kernel(unsigned* host) {                                     \
        return results_of(host, [](unsigned* all) { kernel<<<blocks, threads>>>(all); }); \
    }
EXPORT(multiply_add)
EXPORT(integer)
EXPORT(floating_point)
EXPORT(cross_lane)
EXPORT(lds)
EXPORT(atomics)

#ifndef GFXMATRIX_EMULATOR

__global__ void store_outside(unsigned* nowhere) { *nowhere = 1; }

extern "C" int fault() {
    store_outside<<<1, 1>>>(reinterpret_cast<unsigned*>(4096));
    return hipSuccess;
}

// One thread, which ends by the GPU's own clock and needs nothing of its process. Should that clock stand
// still, a count of cycles ends it.
#ifdef __NVCC__
__global__ void spin(Wide nanoseconds, Wide most_cycles) {
    const auto now = [] {
        Wide time;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
        return time;
    };
    const Wide began = now(), first_cycle = clock64();
    while (now() - began < nanoseconds && clock64() - first_cycle < most_cycles) {}
}

extern "C" int spin_for(long milliseconds) {
    spin<<<1, 1>>>(milliseconds * 1'000'000, milliseconds * 3'000'000);
    return hipSuccess;
}

extern "C" int describe_device(int* count, char* arch, char* uuid, int*) {
    RETURN_ON_ERROR(cudaGetDeviceCount(count));
    cudaDeviceProp properties;
    RETURN_ON_ERROR(cudaGetDeviceProperties(&properties, 0));
    snprintf(arch, 256, "sm_%d%d", properties.major, properties.minor);
    memcpy(uuid, properties.uuid.bytes, 16);
    return hipSuccess;
}
#else
__global__ void spin(Wide ticks, Wide most_naps) {
    const Wide began = wall_clock64();
    for (Wide naps = 0; wall_clock64() - began < ticks && naps < most_naps; ++naps) {
        __builtin_amdgcn_s_sleep(127);  // About 8,000 cycles.
    }
}

extern "C" int spin_for(long milliseconds) {
    int kilohertz = 0;
    RETURN_ON_ERROR(hipDeviceGetAttribute(&kilohertz, hipDeviceAttributeWallClockRate, 0));
    spin<<<1, 1>>>(milliseconds * (kilohertz > 0 ? kilohertz : 100'000), milliseconds * 300);
    return hipSuccess;
}

extern "C" int describe_device(int* count, char* arch, char* uuid, int* pci_slot) {
    RETURN_ON_ERROR(hipGetDeviceCount(count));
    hipDeviceProp_t properties;
    RETURN_ON_ERROR(hipGetDeviceProperties(&properties, 0));
    snprintf(arch, 256, "%s", properties.gcnArchName);
    *pci_slot = properties.pciBusID * 32 + properties.pciDeviceID;
    hipUUID own{};
    if (hipDeviceGetUuid(&own, 0) != hipSuccess) (void)hipGetLastError();  // Then the slot must tell.
    memcpy(uuid, own.bytes, 16);
    return hipSuccess;
}
#endif
#endif
