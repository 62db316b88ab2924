#pragma once

#include "../../../../build/native/portable/math_constants.h"
