// HIP on the CPU: the kernel language and the host API. emulator/source.py rewrites the
// __gfxemu_*__ markers and the <<<>>> launches after preprocessing.
#pragma once

#define __global__ __gfxemu_global__
#define __device__ __gfxemu_device__
#define __shared__ __gfxemu_shared__
#define __host__
#define __constant__
#define __managed__
#define __forceinline__ inline
#define __noinline__  // empty, because libstdc++ spells an attribute this way
#define __launch_bounds__(...) __gfxemu_bounds__(__VA_ARGS__)
#define __align__(bytes) __attribute__((aligned(bytes)))

#ifndef __clang__  // g++ would ignore the attribute, and compute on scalars
#define ext_vector_type(items) _Pragma("GCC error \"to emulate ext_vector_type, set CXX=clang++\"")
#endif

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, ...) GFXEMU_LAUNCH((kernel), __VA_ARGS__)
#define GFXEMU_LAUNCH(kernel, grid, block, shared_bytes, stream, ...) \
    (kernel(__VA_ARGS__), ::gfxemu::launch(grid, block, shared_bytes, stream))

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "../gfxemu/atomics.h"
#include "../gfxemu/collectives.h"
#include "../gfxemu/float_math.h"
#include "../gfxemu/intrinsics.h"
#include "../gfxemu/launch.h"
#include "hip_runtime_api.h"
#include "hip_vector_types.h"
