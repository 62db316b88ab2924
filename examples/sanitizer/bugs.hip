// One translation unit, since HIP's headers take longer to compile than all these kernels.
#include "bugs/bounds.h"
#include "bugs/global_races.h"
#include "bugs/lds_races.h"
#include "bugs/leaks.h"
#include "bugs/uninitialised.h"
#include "bugs/wave_size.h"
#ifdef __NVCC__
#include "bugs/nvidia.h"
#else
#include "bugs/waits.h"
#endif
