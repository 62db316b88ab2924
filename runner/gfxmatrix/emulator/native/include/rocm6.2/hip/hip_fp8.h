#pragma once

#include "../../gfxemu/fp8.h"
#include "../../hip/hip_runtime.h"
