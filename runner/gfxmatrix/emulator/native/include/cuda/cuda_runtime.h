#pragma once

#include "../gfxemu/language.h"
#include "cuda_runtime_api.h"
