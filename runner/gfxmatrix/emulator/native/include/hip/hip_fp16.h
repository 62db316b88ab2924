#pragma once

#include "../gfxemu/narrow_float.h"

using __half = gfxemu::floats::NarrowFloat<gfxemu::floats::Binary16>;
using __half2 = gfxemu::floats::NarrowPair<__half>;
using half = __half;
using half2 = __half2;
using __half_raw = gfxemu::floats::RawBits<gfxemu::floats::Binary16>;

GFXEMU_NARROW_FUNCTIONS(__half, __half2, half)
