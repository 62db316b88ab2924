// Vector clocks. A workgroup counts its own accesses, and a time is one of those counts.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/wave.h"

namespace gfxsim::sanitizer {

using Time = i32;
inline constexpr Time forever = std::numeric_limits<Time>::max();
inline constexpr unsigned most_waves = 32;

// A time for each wave of one workgroup.
struct alignas(64) LocalClock {
    Time of[most_waves] = {};

    GFXSIM_INLINE void join(const LocalClock& other, Time latest = forever) {
        for (unsigned at = 0; at < most_waves; at += simd::width) {
            const simd::Vector own = simd::load(of + at), its = simd::load(other.of + at);
            const simd::Vector limited = its < latest ? its : simd::Vector{} + latest;
            simd::store(of + at, own < limited ? limited : own);
        }
    }
    GFXSIM_INLINE bool covers(const LocalClock& other) const {
        return !simd::mask_where([&](unsigned wave) { return other.of[wave] > of[wave]; });
    }
};

// Up to when a wave's accesses have reached the whole device.
struct Reach {
    Time completed = 0;
    Time written_back = 0;  // From gfx942 on, a plain store may be complete and still lie in one die's cache.

    bool operator==(const Reach&) const = default;
};

// A Reach for each wave of a grid. In a look-back every workgroup learns of all before it, so these are
// immutable radix trees that share their branches: a copy is free, and a join costs only the difference.
class GridClock {
  public:
    GridClock() = default;
    GridClock(u64 workgroup, unsigned wave, Reach);
    GridClock(const GridClock& other) : root_(other.root_) { hold(); }
    GridClock(GridClock&& other) noexcept : root_(std::exchange(other.root_, nullptr)) {}
    GridClock& operator=(GridClock other) noexcept { return std::swap(root_, other.root_), *this; }
    ~GridClock() {
        if (root_) release();
    }

    bool empty() const { return !root_; }
    bool is(const GridClock& other) const { return root_ == other.root_; }
    Reach of(u64 workgroup, unsigned wave) const;
    void tell(u64 workgroup, LocalClock&) const;
    void join(const GridClock& other) {
        if (other.root_ && other.root_ != root_) *this = joined(*this, other);
    }

  private:
    struct Node;
    static GridClock joined(const GridClock&, const GridClock&);
    static GridClock fork(u64 key, u64 bit, GridClock low, GridClock high);
    void hold() const;
    void release();

    Node* root_ = nullptr;
};

}  // namespace gfxsim::sanitizer
