#pragma once

#include "../gfxemu/fp8.h"
