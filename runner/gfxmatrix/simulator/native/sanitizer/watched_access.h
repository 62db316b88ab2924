// An instruction's access to memory, and what its machine code tells about the source that it came from.
#pragma once

#include "registers.h"

namespace gfxsim::sanitizer {

struct Region;

// How far an access is atomic.
enum class Scope : u8 { none, workgroup, device };

struct WatchedAccess : Access {
    enum class Update : u8 { none, exchange, compare_and_swap, sum, other };

    WatchedAccess(const Access&, Translator&, const Effects&);

    bool is_load() const { return kind == Kind::load; }
    bool is_store() const { return kind == Kind::store; }
    bool is_atomic() const { return kind == Kind::atomic; }
    bool returns() const { return !is_store() && registers.count; }
    u32 field() const { return keeps_other_half ? 0xffffu << shift : ~0u; }
    std::string action(Location) const;

    // It waits in a loop for one address to change, as only an atomic or a volatile access does.
    bool spins() const;
    // It loads what the next few instructions change and store back.
    bool starts_update() const;

    Program* program;
    Mode mode;
    RegisterRange registers;  // What a store stores, or else where the result goes.
    RegisterRange result;     // Of the whole instruction, which may have two accesses.
    RegisterRange operand;    // Of an atomic.
    u8 shift = 0;             // Of the value in its register.
    bool keeps_other_half = false, sign_extends = false;
    Scope scope = Scope::none;
    Update update = Update::none;
    bool stores_look_alike;  // On this family, atomic stores and plain ones.
    bool needs_write_back;

    // What running it has shown.
    mutable bool is_flag = false;      // A store: it releases a lock, or an atomic has waited for it.
    mutable bool seeds_swap = false;   // A load: it is the first guess of a compare-and-swap.
    mutable bool accumulates = false;  // An atomic: it has done more than look, or swap with no guess.
    mutable Region* region = nullptr;  // Where it was last.

  private:
    mutable std::optional<bool> spins_, starts_update_;
};

// Two accesses to the same bytes that nothing orders, of which one at least writes.
struct Encounter {
    const WatchedAccess *earlier, *later;
    Space space;
    bool in_one_workgroup;

    // If not, they are how waves talk to each other.
    bool is_race() const;
    auto operator<=>(const Encounter&) const = default;
};

Scope scope_in(std::string_view text, Family);

}  // namespace gfxsim::sanitizer
