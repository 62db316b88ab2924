// One launch of a kernel, and the work of running it.
#pragma once

#include <string>
#include <vector>

#include "device/gpus.h"
#include "device/scheduler.h"
#include "loading/code_object.h"

namespace gfxsim {

struct Launch {
    const Kernel* kernel;
    Dim3 work_items;
    Dim3 workgroup_size;
    std::uint32_t dynamic_lds_bytes = 0;
    bool cooperative = false;
    std::vector<char> arguments;  // The kernel's whole segment. The hidden ones are filled in when it starts.
    int gpu = current_gpu();

    std::uint32_t workgroups(int axis) const {
        return static_cast<std::uint32_t>(round_up(work_items[axis], workgroup_size[axis]) /
                                          workgroup_size[axis]);
    }
    std::uint64_t all_workgroups() const {
        return std::uint64_t{workgroups(0)} * workgroups(1) * workgroups(2);
    }
};

// "scale<float>, grid (4, 1, 1), block (256, 1, 1)"
std::string describe(const Launch&);
std::string describe(const Dim3&);

Work kernel_work(Launch);

}  // namespace gfxsim
