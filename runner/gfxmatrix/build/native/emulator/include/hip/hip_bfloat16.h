#pragma once

#include "../gfxemu/narrow_float.h"

using hip_bfloat16 = gfxemu::NarrowFloat<gfxemu::Brain16>;
