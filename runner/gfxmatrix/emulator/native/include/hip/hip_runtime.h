#pragma once

#include "../../../../build/native/portable/spellings.h"
#include "../gfxemu/language.h"
#include "hip_runtime_api.h"
