// The checks of `--sanitize`, as the HIP runtime sees them. docs/internals/simulator.md gives the method.
#pragma once

#include "engine/engine.h"

namespace gfxsim {

// One of the accesses that make a finding.
struct Witness {
    WavePlace place;
    std::optional<std::uint32_t> lane;
    std::string action;  // "writes 4 bytes at LDS offset 128"
    std::string instruction;
};

struct Finding {
    enum class Kind { lds_race, global_race, uninitialised, out_of_bounds, missing_wait, leak, misaligned };
    Kind kind;
    // Where it showed; then the other access of a race, or the load that the value came from.
    std::vector<Witness> witnesses;
    std::string advice;
};

// The checks of one launch.
class LaunchCheck {
  public:
    virtual ~LaunchCheck() = default;
    // To be called before each advance of its execution.
    virtual void resume() = 0;
    // Those since the last call: one for each pair of instructions.
    virtual std::vector<Finding> take_findings() = 0;
};

class Sanitizer {
  public:
    static std::unique_ptr<Sanitizer> create();
    virtual ~Sanitizer() = default;
    virtual Observer& observer() = 0;

    virtual void map(Allocation) = 0;
    virtual void unmap(Address begin) = 0;
    // The program owns this allocation, and has written nothing to it yet if it is device memory.
    virtual void hand_out(Address begin) = 0;
    // What the host and the queue do to memory. Either end may lie in no allocation.
    virtual void filled(Address, std::uint64_t bytes) = 0;
    virtual void copied(Address to, Address from, std::uint64_t bytes) = 0;

    // `lds_bytes` is what the kernel asked for, which the hardware rounds up.
    virtual std::unique_ptr<LaunchCheck> check_launch(Dim3 grid, std::uint32_t lds_bytes, Address packet) = 0;
};

}  // namespace gfxsim
