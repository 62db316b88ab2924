// Leaves the latest launch where the supervisor can read it after it has killed a hung test.
#pragma once

#include <fcntl.h>
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

namespace gfxmatrix {

inline const char* last_kernel_file() { return getenv("GFXMATRIX_LAST_KERNEL"); }

inline void record_launch(const char* kernel, dim3 grid, dim3 block) {
    const char* path = last_kernel_file();
    const int file = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644) : -1;
    if (file < 0) return;
    dprintf(file, "%.800s, grid (%u, %u, %u), block (%u, %u, %u)\n", kernel, grid.x, grid.y, grid.z, block.x,
            block.y, block.z);
    close(file);
}

}  // namespace gfxmatrix
