// Lets a test reach the few elements in use in a buffer of many gigabytes. hipMemcpy2D stops at a pitch of 2 GiB.
#include <hip/hip_runtime.h>

#include <cstdint>

namespace {

__global__ void copy_lines(char* to, int64_t to_pitch, const char* from, int64_t from_pitch, int64_t width) {
    for (int64_t i = threadIdx.x; i < width; i += blockDim.x)
        to[blockIdx.x * to_pitch + i] = from[blockIdx.x * from_pitch + i];
}

}  // namespace

extern "C" int sparse_copy_lines(char* to, int64_t to_pitch, const char* from, int64_t from_pitch, int64_t width,
                                 int64_t lines) {
    copy_lines<<<lines, GFXMATRIX_WAVEFRONT>>>(to, to_pitch, from, from_pitch, width);
    return hipGetLastError();
}
