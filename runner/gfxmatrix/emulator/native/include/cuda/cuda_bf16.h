#pragma once

#include "../gfxemu/bfloat16.h"
