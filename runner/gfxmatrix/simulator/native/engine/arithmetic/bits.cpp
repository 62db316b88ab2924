// Vector logic, shifts, bit fields, counts of bits, and the rearranging of bytes.
#include "arithmetic.h"
#include "integers.h"

namespace gfxsim {
namespace {

constexpr u32 not_found = ~0u;

GFXSIM_INLINE u32 low_bits(u32 count) { return (1u << (count & 31)) - 1; }

// The position of the highest set bit, read from a float's exponent, since few hosts count bits in vectors.
// Clearing the bit below it keeps the conversion from rounding up to the next power of two.
GFXSIM_INLINE u32 highest_bit(u32 word) {
    return i32(word) < 0 ? 31 : (std::bit_cast<u32>(f32(i32(word & ~(word >> 1)))) >> 23) - 127;
}

GFXSIM_INLINE u32 leading_zeros(u32 word) { return word ? 31 - highest_bit(word) : not_found; }

GFXSIM_INLINE u32 count_ones(u32 word) {
    word -= word >> 1 & 0x55555555;
    word = (word & 0x33333333) + (word >> 2 & 0x33333333);
    word = (word + (word >> 4)) & 0x0f0f0f0f;
    word += word >> 8;
    return (word + (word >> 16)) & 63;
}

GFXSIM_INLINE u32 reversed(u32 word) {
    word = choose_bits(0x55555555, word >> 1, word << 1);
    word = choose_bits(0x33333333, word >> 2, word << 2);
    word = choose_bits(0x0f0f0f0f, word >> 4, word << 4);
    word = choose_bits(0x00ff00ff, word >> 8, word << 8);
    return word >> 16 | word << 16;
}

// Selectors 0 to 7 name a byte, 8 to 11 the sign of a 16-bit half, 12 zero, and the rest all ones.
GFXSIM_INLINE u32 selected_byte(u32 high, u32 low, u32 selector) {
    const u32 byte = (selector & 4 ? high : low) >> 8 * (selector & 3);
    const u32 sign = u32(i32((selector & 2 ? high : low) << (~selector & 1) * 16) >> 31);
    const u32 constant = selector == 12 ? 0 : ~0u;
    return (selector < 8 ? byte : selector < 12 ? sign : constant) & 0xff;
}

// Any function of three bits. Bit 4a + 2b + c of the truth table is its value.
template <class T>
constexpr auto by_truth_table = [](Context context, T a, T b, T c) {
    const auto entry = [&](u32 index) { return u32(signed_element(context.modifiers[0], 1, index)); };
    const auto by_c = [&](u32 first) { return choose_bits(c, entry(first + 1), entry(first)); };
    return T(choose_bits(a, choose_bits(b, by_c(6), by_c(4)), choose_bits(b, by_c(2), by_c(0))));
};

template <class T, class Word>
constexpr auto shift_words_right = [](u32 shift, Words<T> a) {
    const u32 low = funnel_right(a.high, a.low, shift & 31), high = u32(Word(a.high) >> (shift & 31));
    const u32 filling = u32(Word(a.high) >> 31 >> 1);
    return Words<T>{shift & 32 ? high : low, shift & 32 ? filling : high};
};

void define_logic(InstructionSet& set) {
    set.vector("v_not_b32", [](u32 a) { return ~a; });
    set.vector("v_and_b32", [](u32 a, u32 b) { return a & b; });
    set.vector("v_or_b32", [](u32 a, u32 b) { return a | b; });
    set.vector("v_xor_b32", [](u32 a, u32 b) { return a ^ b; });
    set.vector("v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
    set.vector("v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
    set.vector("v_xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; });
    set.vector("v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
    set.vector("v_bfi_b32", [](u32 mask, u32 a, u32 b) { return choose_bits(mask, a, b); });
    set.vector("v_bitop3_b32", by_truth_table<u32>).with("bitop3");
    set.vector("v_not_b16", [](u16 a) { return u16(~a); });
    set.vector("v_and_b16", [](u16 a, u16 b) { return u16(a & b); });
    set.vector("v_or_b16", [](u16 a, u16 b) { return u16(a | b); });
    set.vector("v_xor_b16", [](u16 a, u16 b) { return u16(a ^ b); });
    set.vector("v_bitop3_b16", by_truth_table<u16>).with("bitop3");
    set.vector("v_prng_b32", [](u32 a) { return a << 1 ^ (a >> 31 ? 197u : 0); });
}

void define_shifts(InstructionSet& set) {
    const auto left_16 = [](u16 shift, u16 a) { return u16(a << (shift & 15)); };
    const auto right_16 = [](u16 shift, u16 a) { return u16(a >> (shift & 15)); };
    const auto signed_right_16 = [](u16 shift, i16 a) { return i16(a >> (shift & 15)); };
    set.vector("v_lshlrev_b16", left_16);
    set.vector("v_lshrrev_b16", right_16);
    set.vector("v_ashrrev_i16", signed_right_16);
    set.vector("v_pk_lshlrev_b16", packed(left_16));
    set.vector("v_pk_lshrrev_b16", packed(right_16));
    set.vector("v_pk_ashrrev_i16", packed(signed_right_16));
    set.vector("v_lshlrev_b32", [](u32 shift, u32 a) { return a << (shift & 31); });
    set.vector("v_lshrrev_b32", [](u32 shift, u32 a) { return a >> (shift & 31); });
    set.vector("v_ashrrev_i32", [](u32 shift, i32 a) { return a >> (shift & 31); });
    set.vector("v_lshlrev_b64", [](u32 shift, Words<u64> a) {
        const u32 low = a.low << (shift & 31), high = funnel_left(a.high, a.low, shift & 31);
        return Words<u64>{shift & 32 ? 0 : low, shift & 32 ? low : high};
    });
    set.vector("v_lshrrev_b64", shift_words_right<u64, u32>);
    set.vector("v_ashrrev_i64", shift_words_right<i64, i32>);
    set.vector("v_lshl_or_b32", [](u32 a, u32 shift, u32 b) { return a << (shift & 31) | b; });
    set.vector("v_alignbit_b32",
               [](u32 high, u32 low, u32 bits) { return funnel_right(high, low, bits & 31); });
    set.vector("v_alignbyte_b32",
               [](u32 high, u32 low, u32 bytes) { return funnel_right(high, low, 8 * (bytes & 3)); });
}

void define_fields(InstructionSet& set) {
    set.vector("v_bfm_b32", [](u32 width, u32 first) { return low_bits(width) << (first & 31); });
    set.vector("v_bfe_u32", [](u32 a, u32 first, u32 width) { return a >> (first & 31) & low_bits(width); });
    set.vector("v_bfe_i32", [](i32 a, u32 first, u32 width) {
        const u32 field = u32(a >> (first & 31)) & low_bits(width), sign = 1u << (width & 31) >> 1;
        return i32((field ^ sign) - sign);
    });
    set.vector("v_bfrev_b32", [](u32 a) { return reversed(a); });
    set.vector("v_bcnt_u32_b32", [](u32 a, u32 b) { return count_ones(a) + b; });
    set.vector("v_ffbh_u32 v_clz_i32_u32", [](u32 a) { return leading_zeros(a); });
    set.vector("v_ffbh_i32 v_cls_i32", [](i32 a) { return leading_zeros(u32(a ^ a >> 31)); });
    set.vector("v_ffbl_b32 v_ctz_i32_b32", [](u32 a) { return a ? highest_bit(a & -a) : not_found; });
    set.vector("v_perm_b32", [](u32 high, u32 low, u32 selectors) {
        const auto at = [=](u32 index) {
            return selected_byte(high, low, unsigned_element(selectors, 8, index)) << 8 * index;
        };
        return at(0) | at(1) | at(2) | at(3);
    });
    // Each source's low half is the one that op_sel chose.
    set.vector("v_pk_mov_b32", [](Pair<u32> a, Pair<u32> b) { return Pair<u32>{a.low, b.low}; });
}

}  // namespace

void define_bits(InstructionSet& set) {
    define_logic(set);
    define_shifts(set);
    define_fields(set);
}

}  // namespace gfxsim
