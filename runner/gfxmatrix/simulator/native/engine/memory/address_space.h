// The allocations that kernels may touch. It changes only while no wave runs.
#pragma once

#include <map>
#include <vector>

#include "../engine.h"
#include "../values.h"

namespace gfxsim {

class AddressSpace {
  public:
    void map(Allocation);
    std::optional<Allocation> unmap(Address begin);

    // The allocation that has this byte, or null. `hint` is where the caller found one last time: an
    // instruction nearly always stays with one allocation. Threads may share a hint.
    GFXSIM_INLINE const Allocation* find(Address address, u32& hint) const {
        const Allocation& guess = slots_[__atomic_load_n(&hint, __ATOMIC_RELAXED)];
        return address - guess.begin < guess.bytes ? &guess : search(address, hint);
    }

    // Why these bytes may not be touched: "12 bytes past the end of a device allocation of 400".
    std::string explain(Address, u64 bytes) const;

  private:
    const Allocation* search(Address, u32& hint) const;

    std::vector<Allocation> slots_{1};  // Never shrinks, so that every hint stays valid. Free ones are empty.
    std::vector<u32> free_slots_;
    std::map<Address, u32> slot_by_address_;
};

}  // namespace gfxsim
