#pragma once

#include "../gfxemu/half.h"
#include "hip_runtime.h"
