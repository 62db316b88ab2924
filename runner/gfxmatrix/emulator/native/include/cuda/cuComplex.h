#pragma once

#include "../gfxemu/complex_numbers.h"
