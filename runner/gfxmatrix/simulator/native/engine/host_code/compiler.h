// Gives the commonest steps a handler that is written for their very operands, on hosts with AVX-512.
#pragma once

#include <memory>
#include <span>

#include "../step.h"

namespace gfxsim {

class HostCompiler {
  public:
    // Null on other hosts, and where the system gives no executable memory.
    static std::unique_ptr<HostCompiler> create(Program&);
    virtual ~HostCompiler() = default;

    // The steps of one run, at the addresses where they will stay, before any wave has seen them.
    virtual void compile(std::span<Step* const>) = 0;
};

}  // namespace gfxsim
