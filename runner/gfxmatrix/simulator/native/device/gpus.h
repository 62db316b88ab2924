// The simulated GPUs that this process sees. They are alike, and are named by their ordinals.
#pragma once

#include <bitset>
#include <string>

namespace gfxsim {

inline constexpr int most_gpus = 16;
using GpuSet = std::bitset<most_gpus>;

// How many the masks in the environment leave visible.
int gpu_count();

// The same under any mask, and from 1.
int serial_number(int gpu);
std::string uuid_of(int gpu);

// The calling thread's.
int& current_gpu();

}  // namespace gfxsim
