#pragma once

#include "../gfxemu/groups.h"
#include "hip_runtime.h"
