#pragma once

#include "../gfxemu/vectors.h"
