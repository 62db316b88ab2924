// What the reductions and scans combine values with.
#pragma once

#include <limits>

#include "../common/numeric.h"

namespace gfx {

template <class T> struct KeyValue {
    int64_t key;
    T value;
};

struct Sum {
    // Integers wrap, as numpy's do; signed overflow would be undefined.
    template <class T> __device__ T operator()(T a, T b) const {
        if constexpr (std::is_integral_v<T>) return std::make_unsigned_t<T>(a) + std::make_unsigned_t<T>(b);
        else return convert<T>(convert<Accumulator<T>>(a) + convert<Accumulator<T>>(b));
    }
};

// Minimum or maximum. The direction is a member, not a template argument, which halves the kernels to compile.
// As in numpy, a NaN beats any number, and of equal values the one with the lowest key wins.
struct Extreme {
    bool largest;

    template <class T> __device__ bool beats(T first, T second) const {
        const auto a = convert<Accumulator<T>>(first), b = convert<Accumulator<T>>(second);
        return (largest ? a > b : a < b) || (a != a && b == b);
    }
    template <class T> __device__ T operator()(T a, T b) const { return beats(b, a) ? b : a; }
    template <class T> __device__ KeyValue<T> operator()(KeyValue<T> a, KeyValue<T> b) const {
        return beats(b.value, a.value) || (!beats(a.value, b.value) && b.key < a.key) ? b : a;
    }

    template <class T> T identity() const {
        using Limits = std::numeric_limits<T>;
        if constexpr (Limits::has_infinity) return largest ? -Limits::infinity() : Limits::infinity();
        else return largest ? Limits::lowest() : Limits::max();
    }
};

}  // namespace gfx
