#pragma once

#include "../gfxemu/half.h"
