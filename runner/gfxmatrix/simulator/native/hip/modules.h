// The program's kernels and variables, by the names and handles that it has for them.
#pragma once

#include "hip/api.h"

namespace gfxsim {

// Of a kernel's address in the program, or of a hipFunction_t. Its code is loaded now if it was not yet.
const Kernel& kernel_of(const void* function, int gpu = current_gpu());

// Of a __device__ variable's address in the program. Each device has its own.
Variable variable_of(const void* symbol);

}  // namespace gfxsim
