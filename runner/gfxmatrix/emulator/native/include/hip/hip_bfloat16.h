#pragma once

#include "../gfxemu/narrow_float.h"

using hip_bfloat16 = gfxemu::floats::NarrowFloat<gfxemu::floats::Brain16>;
