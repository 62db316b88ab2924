#pragma once

#include "../../portable/math_constants.h"
