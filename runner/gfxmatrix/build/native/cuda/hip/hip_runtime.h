// HIP's kernel language on CUDA.
#pragma once

#include <assert.h>
#include <stdint.h>
#include <stdio.h>

#include "../../portable/spellings.h"
#include "hip_runtime_api.h"

#ifdef __CUDA_ARCH__
#define __HIP_DEVICE_COMPILE__ 1
#define __builtin_trap __trap
#endif

__device__ inline unsigned __lane_id() {
#ifdef GFXMATRIX_EMULATOR
    return gfxemu::lane_id();
#else
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
#endif
}

// CUDA must be told which lanes take part. A shuffle names its group of `width` lanes, and a vote the
// whole warp: all of them that have not returned must make the call.
__device__ inline unsigned gfxmatrix_group_mask(int width) {
    return width >= 32 ? ~0u : ((1u << width) - 1) << (__lane_id() & -width);
}

#define GFXMATRIX_SHUFFLE(name)                                                       \
    template <class T> __device__ auto gfxmatrix##name(T value, int operand, int width = 32) { \
        return name##_sync(gfxmatrix_group_mask(width), value, operand, width);       \
    }
GFXMATRIX_SHUFFLE(__shfl)
GFXMATRIX_SHUFFLE(__shfl_up)
GFXMATRIX_SHUFFLE(__shfl_down)
GFXMATRIX_SHUFFLE(__shfl_xor)
#undef GFXMATRIX_SHUFFLE

__device__ inline int gfxmatrix__any(int predicate) { return __any_sync(~0u, predicate); }

// Macros, because CUDA still declares these names for old targets.
#define __shfl gfxmatrix__shfl
#define __shfl_up gfxmatrix__shfl_up
#define __shfl_down gfxmatrix__shfl_down
#define __shfl_xor gfxmatrix__shfl_xor
#define __ballot(predicate) static_cast<unsigned long long>(__ballot_sync(~0u, predicate))
#define __any gfxmatrix__any  // with no parameters: libcu++ has a class of this name
#define __all(predicate) __all_sync(~0u, predicate)
