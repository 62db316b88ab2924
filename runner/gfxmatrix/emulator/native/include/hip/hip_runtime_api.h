#pragma once

#include "../gfxemu/hip_only_api.h"
#include "hip_version.h"
