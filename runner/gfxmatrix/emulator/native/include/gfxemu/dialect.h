// Whose language the headers follow. emulator/commands.py sets these:
//   GFXEMU_AMD    1 for HIP as ROCm GFXEMU_MAJOR.GFXEMU_MINOR has it, mistakes included
//   GFXEMU_CUDA   1 for CUDA of that version
// With neither, it is HIP for a host cell: all that any version declares, computed as CUDA documents it.
#pragma once

#define GFXEMU_HIP_BEFORE(major, minor) \
    (GFXEMU_AMD && GFXEMU_MAJOR * 100 + GFXEMU_MINOR < (major) * 100 + (minor))
#define GFXEMU_HIP_SINCE(major, minor) (!GFXEMU_CUDA && !GFXEMU_HIP_BEFORE(major, minor))

// The lane functions that take a mask came in 6.2, on request, and are there by default from 7.0.
#if GFXEMU_HIP_BEFORE(6, 2) || (GFXEMU_HIP_BEFORE(7, 0) && !defined(HIP_ENABLE_WARP_SYNC_BUILTINS)) || \
    (GFXEMU_AMD && GFXEMU_HIP_SINCE(7, 0) && defined(HIP_DISABLE_WARP_SYNC_BUILTINS))
#define GFXEMU_HAS_MASKS 0
#else
#define GFXEMU_HAS_MASKS 1
#endif

#if GFXEMU_CUDA
#define GFXEMU_RUNTIME_VERSION (GFXEMU_MAJOR * 1000 + GFXEMU_MINOR * 10)
// From here on, what is declared under HIP's name gets CUDA's.
#include "../../../../build/native/portable/cuda_names.h"
#include "../../../../build/native/portable/cuda_number_names.h"
#else
#define GFXEMU_RUNTIME_VERSION (GFXEMU_MAJOR * 10000000 + GFXEMU_MINOR * 100000)
#endif
