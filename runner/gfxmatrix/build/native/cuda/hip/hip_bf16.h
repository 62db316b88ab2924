#pragma once

#include <cuda_bf16.h>

#include "../../portable/cuda_number_names.h"
#include "hip_runtime.h"
