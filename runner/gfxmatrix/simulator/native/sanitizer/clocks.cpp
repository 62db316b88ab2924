#include "clocks.h"

namespace gfxsim::sanitizer {

// A leaf has no `bit`. The keys below a fork agree with its own above its bit.
struct GridClock::Node {
    u64 key, bit;
    Reach reach;
    GridClock halves[2];
    u32 holders = 1;

    // A join makes and drops a whole path of them, which is more than malloc keeps at hand.
    static inline std::vector<void*> spare;
    static void* operator new(std::size_t bytes) {
        if (spare.empty()) return ::operator new(bytes);
        void* const memory = spare.back();
        spare.pop_back();
        return memory;
    }
    static void operator delete(void* memory) { spare.push_back(memory); }

    bool spans(u64 other) const { return (other ^ key) <= (bit ? 2 * bit - 1 : 0); }
    const GridClock& towards(u64 other) const { return halves[(other & bit) != 0]; }
};

GridClock::GridClock(u64 workgroup, unsigned wave, Reach reach) {
    if (reach.completed) root_ = new Node{workgroup * most_waves + wave, 0, reach, {}};
}

void GridClock::hold() const {
    if (root_) ++root_->holders;
}

void GridClock::release() {
    if (--root_->holders == 0) delete root_;
}

Reach GridClock::of(u64 workgroup, unsigned wave) const {
    const u64 key = workgroup * most_waves + wave;
    const Node* node = root_;
    while (node && node->bit) node = node->towards(key).root_;
    return node && node->key == key ? node->reach : Reach{};
}

void GridClock::tell(u64 workgroup, LocalClock& clock) const {
    if (!root_) return;
    if (root_->bit >= most_waves) return root_->towards(workgroup * most_waves).tell(workgroup, clock);
    if (root_->key / most_waves != workgroup) return;
    for (const GridClock& half : root_->halves) half.tell(workgroup, clock);
    Time& time = clock.of[root_->key % most_waves];
    time = std::max(time, root_->reach.completed);
}

GridClock GridClock::fork(u64 key, u64 bit, GridClock low, GridClock high) {
    GridClock clock;
    clock.root_ = new Node{key, bit, {}, {std::move(low), std::move(high)}};
    return clock;
}

// Where nothing changes, it gives one of its arguments. Of two equal ones it always prefers the same, so
// that equal branches come to be shared.
GridClock GridClock::joined(const GridClock& one, const GridClock& other) {
    if (!one.root_ || one.is(other)) return other;
    const bool swaps = one.root_->bit != other.root_->bit ? one.root_->bit < other.root_->bit
                                                          : std::less<>()(other.root_, one.root_);
    const GridClock &wide = swaps ? other : one, &narrow = swaps ? one : other;
    const Node &a = *wide.root_, &b = *narrow.root_;
    if (!a.spans(b.key)) {
        const u64 bit = std::bit_floor(a.key ^ b.key);
        return a.key & bit ? fork(a.key, bit, narrow, wide) : fork(a.key, bit, wide, narrow);
    }
    if (!a.bit) {
        const Reach both{std::max(a.reach.completed, b.reach.completed),
                         std::max(a.reach.written_back, b.reach.written_back)};
        if (both == a.reach || both == b.reach) return both == a.reach ? wide : narrow;
        return {a.key / most_waves, unsigned(a.key % most_waves), both};
    }
    const auto half = [&](bool high) {
        if (a.bit == b.bit) return joined(a.halves[high], b.halves[high]);
        return high == bool(b.key & a.bit) ? joined(a.halves[high], narrow) : a.halves[high];
    };
    GridClock low = half(false), high = half(true);
    if (low.is(a.halves[0]) && high.is(a.halves[1])) return wide;
    if (low.is(b.halves[0]) && high.is(b.halves[1])) return narrow;
    return fork(a.key, a.bit, std::move(low), std::move(high));
}

}  // namespace gfxsim::sanitizer
