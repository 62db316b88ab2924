// The shadow of global memory. It is mapped when first needed, and costs only the pages that are touched.
#pragma once

#include <deque>
#include <map>
#include <span>
#include <string_view>

#include "engine/pages.h"
#include "engine/wave.h"

namespace gfxsim::sanitizer {

// A plane has a stamp in each cell, which names an access. Race checks keep the last store, and two each of
// the loads and the atomics since: whoever comes next is a stranger to one of the two.
enum Plane : unsigned { stored, loaded, loaded_too, updated, updated_too, plane_count };

// Repeats each of `count` cells, for cells that stand for fewer bytes.
inline void spread_cells(const u32* from, u64 count, unsigned times_log, u32* to) {
    for (u64 cell = count << times_log; cell-- > 0;) to[cell] = from[cell >> times_log];
}

struct Region : Allocation {
    static constexpr unsigned chunk_shift = 12;

    GFXSIM_INLINE u32* plane(Plane which) {
        if (!planes[which]) add_plane(which);
        return reinterpret_cast<u32*>(planes[which]->data());
    }
    void add_plane(Plane);
    // Cells stand for words until something smaller is touched.
    void refine(unsigned finer_shift);
    GFXSIM_INLINE void touch(u64 base, std::span<const u32> offsets) {
        std::byte* const chunks = touched->data();
        for (const u32 offset : offsets) chunks[(base + offset) >> chunk_shift] = std::byte{1};
    }
    // Calls `visit(first cell, count)` for the cells that may have stamps.
    template <class Visit>
    void for_each_touched(Visit visit) const {
        if (!touched) return;
        const std::string_view chunks(touched->characters(), touched->size());
        for (u64 chunk = chunks.find(1); chunk != chunks.npos; chunk = chunks.find(1, chunk + 1)) {
            const u64 first = chunk << chunk_shift, end = std::min(first + (1 << chunk_shift), bytes + 3);
            visit(first >> shift, (end - first) >> shift);
        }
    }

    bool is_checked = false;  // The runtime's own memory only passes on order.
    u32 released_in = 0;      // The last launch whose atomics passed on order here.
    unsigned shift = 2;
    u32 newest[plane_count] = {};
    std::unique_ptr<Pages> planes[plane_count], touched;
    // A set bit for each that has a value; null once all have.
    std::unique_ptr<Pages> defined;
};

class Regions {
  public:
    void map(Allocation);
    std::optional<Allocation> unmap(Address begin);
    void hand_out(Address begin);
    void filled(Address, u64 bytes);
    void copied(Address to, Address from, u64 bytes);

    // `hint` is the region that the caller found last time, or null.
    GFXSIM_INLINE Region* find(Address address, Region*& hint) {
        return hint && address - hint->begin < hint->bytes ? hint : hint = find(address);
    }
    std::deque<Region>& all() { return slots_; }

  private:
    Region* find(Address) const;

    std::deque<Region> slots_;  // Never shrinks, so that every hint stays valid. Free ones are empty.
    std::vector<Region*> free_;
    std::map<Address, Region*> by_address_;
};

}  // namespace gfxsim::sanitizer
