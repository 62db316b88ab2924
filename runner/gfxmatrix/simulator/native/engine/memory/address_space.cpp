#include "address_space.h"

#include <utility>

namespace gfxsim {
namespace {

// Further from an allocation than this, an address says nothing about it.
constexpr u64 nearby_bytes = 1 << 20;

std::string describe(const Allocation& allocation) {
    const std::string size = " of " + std::to_string(allocation.bytes);
    switch (allocation.kind) {
        case Allocation::Kind::device:
            return "a device allocation" + size;
        case Allocation::Kind::host:
            return "a host allocation" + size;
        case Allocation::Kind::managed:
            return "a managed allocation" + size;
        case Allocation::Kind::code:
            return "a code object's segment" + size;
        case Allocation::Kind::variable:
            return "a variable" + size;
        case Allocation::Kind::arguments:
            return "the kernel's arguments" + size;
        case Allocation::Kind::runtime:
            break;
    }
    return "a buffer of the runtime's" + size;
}

}  // namespace

void AddressSpace::map(Allocation allocation) {
    unmap(allocation.begin);
    if (free_slots_.empty()) {
        free_slots_.push_back(u32(slots_.size()));
        slots_.emplace_back();
    }
    slots_[free_slots_.back()] = allocation;
    slot_by_address_[allocation.begin] = free_slots_.back();
    free_slots_.pop_back();
}

std::optional<Allocation> AddressSpace::unmap(Address begin) {
    const auto removed = slot_by_address_.extract(begin);
    if (!removed) return std::nullopt;
    free_slots_.push_back(removed.mapped());
    return std::exchange(slots_[removed.mapped()], {});
}

const Allocation* AddressSpace::search(Address address, u32& hint) const {
    const auto next = slot_by_address_.upper_bound(address);
    if (next == slot_by_address_.begin()) return nullptr;
    const u32 slot = std::prev(next)->second;
    if (address - slots_[slot].begin >= slots_[slot].bytes) return nullptr;
    __atomic_store_n(&hint, slot, __ATOMIC_RELAXED);
    return &slots_[slot];
}

std::string AddressSpace::explain(Address address, u64 bytes) const {
    const auto next = slot_by_address_.upper_bound(address);
    const u64 gap_above = next == slot_by_address_.end() ? ~u64(0) : next->first - address;
    if (next != slot_by_address_.begin()) {
        const Allocation& below = slots_[std::prev(next)->second];
        const Address end = below.begin + below.bytes;
        if (address < end && bytes <= end - address) return "in " + describe(below) + ", which is read-only";
        if (address < end) return "across the end of " + describe(below);
        if (address - end <= std::min(gap_above, nearby_bytes)) {
            return std::to_string(address - end) + " bytes past the end of " + describe(below);
        }
    }
    if (gap_above > nearby_bytes) return "outside every allocation";
    return std::to_string(gap_above) + " bytes before " + describe(slots_[next->second]);
}

}  // namespace gfxsim
