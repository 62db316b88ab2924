// Translated code is a run of steps laid end to end. A step is a function and the values that it was given
// at translation; when done it jumps straight to the function of the step behind it.
#pragma once

#include "wave.h"

namespace gfxsim {

// Returns the step at which the wave goes on after a jump, or null once the wave has stopped.
using Handler = const Step* (*)(Wave&, const Step*);

struct Step {
    Handler run;
};

template <class Payload>
struct StepWith : Step {
    Payload payload;

    GFXSIM_INLINE static const Payload& of(const Step* step) {
        return static_cast<const StepWith*>(step)->payload;
    }
    GFXSIM_INLINE static const Step* after(const Step* step) {
        return static_cast<const StepWith*>(step) + 1;
    }
    GFXSIM_INLINE static const Step* go_on(Wave& wave, const Step* step) {
        const Step* next = after(step);
        return next->run(wave, next);
    }
};

// The handler of a step whose payload is a closure, `void(Wave&)`.
template <class Closure>
const Step* run_closure(Wave& wave, const Step* step) {
    StepWith<Closure>::of(step)(wave);
    return StepWith<Closure>::go_on(wave, step);
}

}  // namespace gfxsim
