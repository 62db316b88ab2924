// Vector integer sums and products. Signed ones wrap, so they are computed as unsigned.
#include "integers.h"

#include "arithmetic.h"

namespace gfxsim {
namespace {

GFXSIM_INLINE u32 u24(u32 word) { return unsigned_element(word, 24, 0); }
GFXSIM_INLINE i32 i24(u32 word) { return signed_element(word, 24, 0); }
GFXSIM_INLINE u32 distance(u32 a, u32 b) { return greater(a, b) - lesser(a, b); }

GFXSIM_INLINE Flagged<u32> add_with_carry(u32 a, u32 b, bool carry) {
    const u32 one = carry ? 1 : 0;
    return {a + b + one, either(b > ~a, one > ~(a + b))};
}

GFXSIM_INLINE Flagged<Words<u64>> add_words(u32 low, u32 high, Words<u64> other) {
    auto [upper, carry] = add_with_carry(high, other.high, other.low > ~low);
    return {{low + other.low, upper}, carry};
}

void define_sums(InstructionSet& set) {
    const auto add = [](u32 a, u32 b) { return a + b; };
    const auto subtract = [](u32 a, u32 b) { return a - b; };
    const auto subtract_to_zero = [](u32 a, u32 b) { return a - lesser(a, b); };
    set.vector("v_add_u32 v_add_nc_u32", add).clamped([](u32 a, u32 b) { return a + lesser(b, ~a); });
    set.vector("v_sub_u32 v_sub_nc_u32", subtract).clamped(subtract_to_zero);
    set.vector("v_subrev_u32 v_subrev_nc_u32", subtract).clamped(subtract_to_zero).swaps_sources();
    set.vector("v_add_i32 v_add_nc_i32", add).clamped([](i32 a, i32 b) {
        return saturated<i32>(i64(a) + b);
    });
    set.vector("v_sub_i32 v_sub_nc_i32", subtract).clamped([](i32 a, i32 b) {
        return saturated<i32>(i64(a) - b);
    });
    set.vector("v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
    set.vector("v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
    set.vector("v_add_lshl_u32", [](u32 a, u32 b, u32 shift) { return (a + b) << (shift & 31); });
    set.vector("v_lshl_add_u32", [](u32 a, u32 shift, u32 b) { return (a << (shift & 31)) + b; });
    set.vector("v_lshl_add_u64", [](Words<u64> a, u32 shift, Words<u64> b) {
        return add_words(a.low << (shift & 7), funnel_left(a.high, a.low, shift & 7), b).value;
    });
}

void define_carries(InstructionSet& set) {
    const auto subtract = [](u32 a, u32 b) { return Flagged<u32>{a - b, a < b}; };
    const auto subtract_with_borrow = [](u32 a, u32 b, bool borrow) {
        const u32 one = borrow ? 1 : 0;
        return Flagged<u32>{a - b - one, bool((a < b) | (a - b < one))};
    };
    set.vector("v_add_co_u32", [](u32 a, u32 b) { return Flagged<u32>{a + b, b > ~a}; });
    set.vector("v_addc_co_u32 v_add_co_ci_u32",
               [](u32 a, u32 b, bool carry) { return add_with_carry(a, b, carry); });
    set.vector("v_sub_co_u32", subtract);
    set.vector("v_subrev_co_u32", subtract).swaps_sources();
    set.vector("v_subb_co_u32 v_sub_co_ci_u32", subtract_with_borrow);
    set.vector("v_subbrev_co_u32 v_subrev_co_ci_u32", subtract_with_borrow).swaps_sources();
}

void define_products(InstructionSet& set) {
    set.vector("v_mul_lo_u32", [](u32 a, u32 b) { return a * b; });
    set.vector("v_mul_hi_u32", [](u32 a, u32 b) { return u32(u64(a) * b >> 32); });
    set.vector("v_mul_hi_i32", [](i32 a, i32 b) { return i32(i64(a) * b >> 32); });
    set.vector("v_mul_u32_u24", [](u32 a, u32 b) { return u24(a) * u24(b); });
    set.vector("v_mul_i32_i24", [](u32 a, u32 b) { return u32(i24(a)) * u32(i24(b)); });
    set.vector("v_mul_hi_u32_u24", [](u32 a, u32 b) { return u32(u64(u24(a)) * u24(b) >> 32); });
    set.vector("v_mul_hi_i32_i24", [](u32 a, u32 b) { return i32(i64(i24(a)) * i24(b) >> 32); });
    set.vector("v_mad_u32_u24", [](u32 a, u32 b, u32 c) { return u24(a) * u24(b) + c; });
    set.vector("v_mad_i32_i24", [](u32 a, u32 b, u32 c) { return u32(i24(a)) * u32(i24(b)) + c; });
    set.vector("v_mad_u32_u16", [](u16 a, u16 b, u32 c) { return u32(a) * b + c; });
    set.vector("v_mad_i32_i16", [](i16 a, i16 b, u32 c) { return u32(a * b) + c; });
    // The flag of these two is bit 64 of the exact result.
    set.vector("v_mad_u64_u32 v_mad_co_u64_u32",
               [](u32 a, u32 b, Words<u64> c) { return add_words(a * b, u32(u64(a) * b >> 32), c); });
    set.vector("v_mad_i64_i32 v_mad_co_i64_i32", [](i32 a, i32 b, i64 c) {
        const i64 product = i64(a) * b, sum = i64(u64(product) + u64(c));
        return Flagged<i64>{sum, ((product & c) | ((product ^ c) & sum)) < 0};
    });
}

// Defines an instruction on 16 bits and its packed form, each with its clamped form.
template <class Wrapping, class Clamped>
void define_16(InstructionSet& set, std::string_view names, std::string_view packed_name, Wrapping wrapping,
               Clamped clamped) {
    set.vector(names, wrapping).clamped(clamped);
    set.vector(packed_name, packed(wrapping)).clamped(packed(clamped));
}

void define_16_bit(InstructionSet& set) {
    const auto add = [](u16 a, u16 b) { return u16(a + b); };
    const auto subtract = [](u16 a, u16 b) { return u16(a - b); };
    const auto subtract_to_zero = [](u16 a, u16 b) { return saturated<u16>(a - b); };
    const auto multiply = [](u16 a, u16 b) { return u16(u32(a) * b); };
    const auto multiply_add = [](u16 a, u16 b, u16 c) { return u16(u32(a) * b + c); };
    define_16(set, "v_add_u16 v_add_nc_u16", "v_pk_add_u16", add,
              [](u16 a, u16 b) { return saturated<u16>(a + b); });
    define_16(set, "v_add_i16 v_add_nc_i16", "v_pk_add_i16", add,
              [](i16 a, i16 b) { return saturated<i16>(a + b); });
    define_16(set, "v_sub_u16 v_sub_nc_u16", "v_pk_sub_u16", subtract, subtract_to_zero);
    define_16(set, "v_sub_i16 v_sub_nc_i16", "v_pk_sub_i16", subtract,
              [](i16 a, i16 b) { return saturated<i16>(a - b); });
    define_16(set, "v_mad_u16 v_mad_legacy_u16", "v_pk_mad_u16", multiply_add,
              [](u16 a, u16 b, u16 c) { return saturated<u16>(u32(a) * b + c); });
    define_16(set, "v_mad_i16 v_mad_legacy_i16", "v_pk_mad_i16", multiply_add,
              [](i16 a, i16 b, i16 c) { return saturated<i16>(a * b + c); });
    set.vector("v_subrev_u16", subtract).clamped(subtract_to_zero).swaps_sources();
    set.vector("v_mul_lo_u16", multiply);
    set.vector("v_pk_mul_lo_u16", packed(multiply));
}

// The sum of the distances between two words' bytes. The masked form leaves out the reference's zeros.
template <bool masked>
GFXSIM_INLINE u32 byte_distances(u32 word, u32 reference) {
    const auto at = [=](u32 index) {
        const u32 wanted = unsigned_element(reference, 8, index);
        return masked && wanted == 0 ? 0 : distance(unsigned_element(word, 8, index), wanted);
    };
    return at(0) + at(1) + at(2) + at(3);
}

// Those sums for four windows, a byte apart, each added to 16 bits of `sums`.
template <bool masked>
constexpr auto sliding_byte_distances = [](u64 bytes, u32 reference, u64 sums) {
    u64 result = 0;
    for (unsigned window = 0; window < 4; ++window) {
        const u32 sum = byte_distances<masked>(u32(bytes >> 8 * window), reference);
        result |= u64(u16(sum + (sums >> 16 * window))) << 16 * window;
    }
    return result;
};

void define_pixel_sums(InstructionSet& set) {
    set.vector("v_sad_u8", [](u32 a, u32 b, u32 c) { return byte_distances<false>(a, b) + c; });
    set.vector("v_sad_hi_u8", [](u32 a, u32 b, u32 c) { return (byte_distances<false>(a, b) << 16) + c; });
    set.vector("v_msad_u8", [](u32 a, u32 b, u32 c) { return byte_distances<true>(a, b) + c; });
    set.vector("v_sad_u16", [](u32 a, u32 b, u32 c) {
        return distance(a & 0xffff, b & 0xffff) + distance(a >> 16, b >> 16) + c;
    });
    set.vector("v_sad_u32", [](u32 a, u32 b, u32 c) { return distance(a, b) + c; });
    set.vector("v_qsad_pk_u16_u8", sliding_byte_distances<false>);
    set.vector("v_mqsad_pk_u16_u8", sliding_byte_distances<true>);
    // The mean of each pair of bytes, rounded up where that byte of `up` is odd.
    set.vector("v_lerp_u8", [](u32 a, u32 b, u32 up) {
        return (a & b) + ((a ^ b) >> 1 & 0x7f7f7f7f) + ((a ^ b) & up & 0x01010101);
    });
}

}  // namespace

void define_integers(InstructionSet& set) {
    define_sums(set);
    define_carries(set);
    define_products(set);
    define_16_bit(set);
    define_pixel_sums(set);
}

}  // namespace gfxsim
