// Writes host code for the steps of a run, so that each falls through into the next.
//
// The code is entered and left like any handler, with the wave in rdi, and uses no stack. All state lives in
// the wave; host registers only remember base addresses and the mask of active lanes.
#pragma once

#include <optional>

#include "../program.h"
#include "../row_steps.h"
#include "assembler.h"

namespace gfxsim {

class CodeWriter {
  public:
    static constexpr unsigned strip_lanes = 16;

    // `aside` takes what seldom runs, so that it stays out of the host's caches.
    CodeWriter(Program& program, std::byte* code, std::byte* aside)
        : code(code), aside(aside), program(program) {}

    // Starts a step's code, and gives the handler that enters it.
    Handler begin(const Step&);
    // Goes on with a step that has no host code.
    void leave_for(const Step&);
    // Under this condition, the present step's own handler does its work instead.
    void hand_back_if(x86::Condition);

    unsigned strips() const { return program.wave_size() / strip_lanes; }
    x86::Width mask_width() const { return program.wave_size() == 64 ? x86::Width::pair : x86::Width::word; }
    static x86::Memory scalar(ScalarRegister index) {
        return {x86::Gpr::rdi, i32(offsetof(Wave, scalars) + 4 * index)};
    }
    void load(x86::Width, x86::Gpr to, ScalarSource);
    void store(x86::Width, ScalarRegister to, x86::Gpr);

    x86::Memory lanes(Rows, unsigned strip);
    x86::Mask active_lanes(ScalarRegister mask, unsigned strip);

    // A spread is put off, since the step behind it can often read the scalar itself.
    void put_off(const Spread& spread) { spreads_.push_back(spread); }
    void write_spreads(std::span<const Rows> but_for = {});
    void drop_spreads() { spreads_.clear(); }

    x86::Assembler code, aside;
    Program& program;

  private:
    static constexpr unsigned bases = 4;

    void load_base(x86::Assembler&, unsigned base) const;
    void load_masks(x86::Assembler&) const;
    void write_spread(x86::Assembler&, const Spread&) const;

    const Step* step_ = nullptr;  // Null where no code falls through.
    Handler handler_ = nullptr;
    bool has_base_[bases]{};
    std::optional<ScalarRegister> loaded_mask_;
    std::vector<Spread> spreads_;
};

}  // namespace gfxsim
