// Maps keys to unsigned integers in the same order, and back, bit for bit. Floats follow IEEE 754's total
// order: -NaN < -inf < ... < -0 < +0 < ... < +inf < +NaN. The FNUZ formats' one NaN comes last.
#pragma once

#include "../common/numeric.h"
#include "../common/wave.h"

namespace gfx {

template <class Key> struct RadixKey {
    using Bits = std::conditional_t<
        sizeof(Key) <= 2, std::conditional_t<sizeof(Key) == 1, uint8_t, uint16_t>,
        std::conditional_t<sizeof(Key) == 4, uint32_t, uint64_t>>;
    static constexpr bool kIsFloat = !std::is_integral_v<Key>;
    static constexpr Bits kAll = Bits(~Bits{0});
    static constexpr Bits kSign = std::is_unsigned_v<Key> ? 0 : kAll ^ kAll >> 1;
    static constexpr Bits kMinusZero = Bits(~kSign);  // its code

    bool descending;

    __device__ Bits twiddle_in(Key key) const {
        const Bits bits = bit_cast<Bits>(key);
        const Bits code = bits ^ (kIsFloat && (bits & kSign) ? kAll : kSign);
        if constexpr (kIsFnuz<Key>) return (code == kMinusZero ? kAll : code - (code > kMinusZero)) ^ direction();
        else return code ^ direction();
    }

    __device__ Key twiddle_out(Bits encoded) const {
        Bits bits = encoded ^ direction();
        if constexpr (kIsFnuz<Key>) bits = bits == kAll ? kMinusZero : bits + (bits >= kMinusZero);
        return bit_cast<Key>(Bits(bits ^ (kIsFloat && !(bits & kSign) ? kAll : kSign)));
    }

    // What a sorting pass ranks by. The two zeros get the same digits, so a stable sort keeps their order.
    __device__ unsigned digit(Bits encoded, int first_bit, int bit_count) const {
        if (kIsFloat && !kIsFnuz<Key> && Bits(encoded ^ direction()) == kMinusZero) encoded ^= kAll;
        return encoded >> first_bit & ((1u << bit_count) - 1);
    }

  private:
    __device__ Bits direction() const { return descending ? kAll : 0; }
};

}  // namespace gfx
