#pragma once

#include "../gfxemu/bfloat16.h"
#include "hip_runtime.h"
