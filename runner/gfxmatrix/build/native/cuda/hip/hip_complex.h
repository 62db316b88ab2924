#pragma once

#include <cuComplex.h>

#include "../../portable/cuda_number_names.h"
#include "hip_runtime.h"

#ifndef GFXMATRIX_EMULATOR
__host__ __device__ inline float hipCsqabsf(cuFloatComplex z) { return z.x * z.x + z.y * z.y; }
__host__ __device__ inline double hipCsqabs(cuDoubleComplex z) { return z.x * z.x + z.y * z.y; }
#endif
