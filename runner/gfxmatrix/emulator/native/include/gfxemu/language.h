// The kernel language on the CPU. emulator/source.py rewrites the __gfxemu_*__ markers and the <<<>>>
// launches after preprocessing.
#pragma once

#include "dialect.h"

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

#if GFXEMU_CUDA
#define __grid_constant__
#endif

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "api_variants.h"
#include "atomics.h"
#include "collectives.h"
#include "float_math.h"
#include "intrinsics.h"
#include "launch.h"
#if !GFXEMU_CUDA
#include "amd_builtins.h"
#endif
