// A close look at an instruction, for the rare time that one of its registers is awaited or undefined.
#pragma once

#include "registers.h"

namespace gfxsim::sanitizer {

enum class Role : u8 { computes, shuffles, accesses, branches, jumps, other };
Role role_of(const Effects&);

class Inspection {
  public:
    Inspection(Translator&, const Effects&);

    // The registers that make it worth a look: those that it names, and those that it may use unnamed.
    static RegisterSet registers_of(Translator&, const Effects&);
    // Just before the instruction takes effect.
    void inspect(Wave&) const;
    void execute(Wave& wave) const {
        for (const Step* step = reinterpret_cast<const Step*>(steps.data()); step;)
            step = step->run(wave, step);
    }

    std::vector<u64> steps;  // Of the instruction alone.

  private:
    struct Involved {
        Register which;
        bool is_read = false, is_written = false, is_address = false;
    };

    void involve(RegisterRange, bool is_written);
    void check_waits(Wave&) const;
    void check_branch(Wave&) const;
    void compute(Wave&) const;
    bool compute_quickly(Wave&) const;
    void probe(Wave&, std::span<const Involved>) const;
    u32 compared_with(const Wave&, Register, unsigned lane) const;

    RegisterSet registers_;
    const Site* site_;
    Role role_;
    std::vector<Involved> involved_;
    std::size_t named_;              // Those behind these are not operands.
    std::vector<Operand> compared_;  // Of a test for equality.
    bool takes_halves_, is_lanewise_, overwrites_, only_moves_, is_indexed_;
};

}  // namespace gfxsim::sanitizer
