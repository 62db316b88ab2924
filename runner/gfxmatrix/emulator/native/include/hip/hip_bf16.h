#pragma once

#include "../gfxemu/narrow_float.h"

// A type of its own, as in HIP: code may overload on both it and hip_bfloat16.
namespace gfxemu::floats {
struct IntrinsicBrain16 : Brain16 {};
}  // namespace gfxemu::floats

using __hip_bfloat16 = gfxemu::floats::NarrowFloat<gfxemu::floats::IntrinsicBrain16>;
using __hip_bfloat162 = gfxemu::floats::NarrowPair<__hip_bfloat16>;
using __hip_bfloat16_raw = gfxemu::floats::RawBits<gfxemu::floats::IntrinsicBrain16>;

GFXEMU_NARROW_FUNCTIONS(__hip_bfloat16, __hip_bfloat162, bfloat16)
