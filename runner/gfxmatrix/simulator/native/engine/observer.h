// A tool that watches kernels run, such as a sanitizer. It adds steps of its own while code is translated, so
// code that is not watched has no trace of it. With an observer, all waves run on the caller's thread.
#pragma once

#include <span>

#include "memory/access.h"

namespace gfxsim {

// What translation found out about one instruction.
struct Effects {
    std::span<const Instruction> parts;  // Two for dual issue. Barriers, fences and waits are told by name.
    std::span<const RegisterUse> registers;
    std::span<const Access> accesses;  // A step may keep a copy, and ask it to locate each active lane.
};

class Observer {
  public:
    virtual ~Observer() = default;
    // The steps that this emits run just before the instruction takes effect, and after any wait for a turn.
    virtual void instrument(Translator&, const Effects&) = 0;
    // Asked after each instruction. If not, a wave that jumps to it gets a translation that starts there.
    virtual bool allows_entry() const = 0;
    virtual void started(Workgroup&) = 0;
    virtual void ended(Workgroup&) = 0;

  protected:
    // Where the instruction's steps begin and, so far, end: in bytes from the start of its run.
    static std::size_t begin_of_steps(const Translator& t) { return sizeof(u64) * t.effects_start_; }
    static std::size_t end_of_steps(const Translator& t) { return sizeof(u64) * t.steps_.size(); }

    // The steps of one instruction, and then one that returns null. `instrument` is called for it as usual.
    static std::vector<u64> translate_alone(Program& program, Mode mode, const Site& site) {
        Translator t(program, mode);
        t.translate(site);
        t.emit([](Wave&, const Step*) -> const Step* { return nullptr; }, &site);
        return std::move(t.steps_);
    }
};

}  // namespace gfxsim
