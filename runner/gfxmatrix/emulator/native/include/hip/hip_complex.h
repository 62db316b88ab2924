#pragma once

#include "../gfxemu/complex_numbers.h"
#include "hip_runtime.h"
