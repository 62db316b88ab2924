// NVIDIA has the OCP formats only.
#pragma once

#include <cuda_fp8.h>

#include "../../portable/cuda_number_names.h"
#include "hip_bf16.h"

#define HIP_FP8_TYPE_OCP 1
#define HIP_FP8_TYPE_FNUZ 0
