#include "regions.h"

namespace gfxsim::sanitizer {
namespace {

// A fill with zeros makes no pages real, so a larger one must not make its shadow real either.
constexpr u64 largest_exact_fill = 256 << 20;

std::unique_ptr<Pages> new_plane(u64 bytes, unsigned shift) {
    return std::make_unique<Pages>(((bytes + 3) >> shift) * 4 + 4 * simd::group);
}

// Scattered lanes are looked up a word at a time.
std::unique_ptr<Pages> nothing_defined(u64 bytes) { return std::make_unique<Pages>(bytes + 4); }

u32* cells_of(const Pages& plane) { return reinterpret_cast<u32*>(plane.data()); }

}  // namespace

[[gnu::noinline]] void Region::add_plane(Plane which) {
    planes[which] = new_plane(bytes, shift);
    if (!touched) touched = std::make_unique<Pages>((bytes >> chunk_shift) + 1);
}

void Region::refine(unsigned finer_shift) {
    const unsigned times_log = shift - finer_shift;
    for (std::unique_ptr<Pages>& coarse : planes) {
        if (!coarse) continue;
        std::unique_ptr<Pages> fine = new_plane(bytes, finer_shift);
        for_each_touched([&](u64 first, u64 count) {
            spread_cells(cells_of(*coarse) + first, count, times_log, cells_of(*fine) + (first << times_log));
        });
        coarse = std::move(fine);
    }
    shift = finer_shift;
}

void Regions::map(Allocation allocation) {
    if (free_.empty()) free_.push_back(&slots_.emplace_back());
    Region& region = *(by_address_[allocation.begin] = free_.back());
    free_.pop_back();
    static_cast<Allocation&>(region) = allocation;
    region.is_checked =
        allocation.kind != Allocation::Kind::runtime && allocation.kind != Allocation::Kind::device;
}

std::optional<Allocation> Regions::unmap(Address begin) {
    const auto entry = by_address_.extract(begin);
    if (!entry) return std::nullopt;
    free_.push_back(entry.mapped());
    return std::exchange(*entry.mapped(), {});
}

void Regions::hand_out(Address begin) {
    Region& region = *by_address_.at(begin);
    region.is_checked = true;
    if (region.kind == Allocation::Kind::device) region.defined = nothing_defined(region.bytes);
}

void Regions::filled(Address address, u64 bytes) {
    Region* region = find(address);
    if (!region || !region->defined) return;
    if (bytes == region->bytes || bytes > largest_exact_fill) return region->defined.reset();
    std::memset(region->defined->data() + (address - region->begin), 0xff, bytes);
}

void Regions::copied(Address to, Address from, u64 bytes) {
    Region *target = find(to), *source = find(from);
    if (!target || !source || !source->defined || target->kind != Allocation::Kind::device)
        return filled(to, bytes);
    if (!target->defined) {
        if (!target->is_checked || target->bytes > largest_exact_fill) return;
        target->defined = nothing_defined(target->bytes);
        std::memset(target->defined->data(), 0xff, target->bytes);
    }
    std::memmove(target->defined->data() + (to - target->begin),
                 source->defined->data() + (from - source->begin), bytes);
}

Region* Regions::find(Address address) const {
    const auto next = by_address_.upper_bound(address);
    if (next == by_address_.begin()) return nullptr;
    Region* region = std::prev(next)->second;
    return address - region->begin < region->bytes ? region : nullptr;
}

}  // namespace gfxsim::sanitizer
