// How steps leave a run: by a jump, or by stopping the wave.
#pragma once

#include "program.h"

namespace gfxsim {

// Stops the wave before `site`, or inside it. `resume` is the step to go on with.
GFXSIM_INLINE const Step* stop(Wave& wave, Wave::State state, const Site* site, const Step* resume) {
    wave.state = state;
    wave.site = site;
    wave.resume = resume;
    return nullptr;
}

// Goes from the end of `from` to an address that is known only now, under the wave's present MODE.
const Step* jump(Wave&, const Site& from, Address target);

// The step of a conditional branch, and the two registers whose OR it tests.
Handler branch_handler(bool when_set);
std::array<ScalarRegister, 2> branch_condition(const Step*);

// Holds the wave back until no other workgroup runs. Whatever lets workgroups see each other's progress comes
// behind this step, and so happens in an order that the number of host threads does not change.
void emit_wait_for_turn(Translator&);

// The time, in ticks of the 100 MHz clock. An instruction takes one.
GFXSIM_INLINE u64 ticks(const Wave& wave, const Site& site) {
    return u64(wave.clock_offset + wave.instruction_balance + site.position);
}
inline constexpr u64 cycles_per_tick = 16;

std::string hexadecimal(u64);

}  // namespace gfxsim
