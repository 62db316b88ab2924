#pragma once

#include <cuComplex.h>

#include "../../portable/cuda_number_names.h"
#include "hip_runtime.h"
