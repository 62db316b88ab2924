// The types in which instructions are defined. A definition's parameter and result types tell the machine
// how wide each operand is, how to read its constants, and which modifiers apply to it.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#define GFXSIM_INLINE [[gnu::always_inline]] inline

namespace gfxsim {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using f32 = float;
using f64 = double;

struct f16 {
    u16 bits;
};

struct bf16 {
    u16 bits;
};

// A packed operand or result, after op_sel, op_sel_hi, neg_lo and neg_hi.
template <class T>
struct Pair {
    T low, high;
};

// A u64 or an i64 as its two registers. On vectors, work on these is often quicker than joining them.
template <class T>
struct Words {
    u32 low, high;
};

// A source of the mix instructions: an f32, or either f16 half widened, as op_sel_hi and op_sel choose.
struct Mixed {
    f32 value;
};

// A result with one more bit: a vector instruction's carry, or a scalar instruction's SCC.
template <class T>
struct Flagged {
    T value;
    bool flag;
};

// Exact, and without branches so that loops over lanes vectorise.
GFXSIM_INLINE f32 widen(f16 half) {
    const u32 magnitude = u32(half.bits & 0x7fff) << 13;
    const u32 normal = magnitude + (magnitude >= 0x0f800000 ? 0x70000000 : 0x38000000);
    const u32 small = std::bit_cast<u32>(f32(i32(half.bits & 0x3ff)) * 0x1p-24f);
    return std::bit_cast<f32>((magnitude < 0x00800000 ? small : normal) | u32(half.bits & 0x8000) << 16);
}

GFXSIM_INLINE f32 widen(bf16 half) { return std::bit_cast<f32>(u32(half.bits) << 16); }

// One of the types above, as a value.
struct ValueType {
    enum class Kind : u8 { none, flag, unsigned_integer, signed_integer, ieee_float, brain_float, mixed };
    Kind kind = Kind::none;
    u8 element_bits = 0;
    bool packed = false;

    constexpr unsigned bits() const { return packed ? 2 * element_bits : element_bits; }
    constexpr unsigned registers() const { return (bits() + 31) / 32; }
    constexpr bool is_float() const { return kind >= Kind::ieee_float; }
};

// Encoding<T> gives T's ValueType and converts between a T and the bits of its registers.
template <class T>
struct Encoding;

template <class T, class Bits, ValueType::Kind kind>
struct PlainEncoding {
    static constexpr ValueType type{kind, 8 * sizeof(T)};
    GFXSIM_INLINE static T decode(u32 low, u32 high) {
        if constexpr (sizeof(T) == 8) {
            return std::bit_cast<T>(low | u64(high) << 32);
        } else if constexpr (std::is_same_v<T, f32>) {
            return std::bit_cast<T>(low);
        } else {
            return T(Bits(low));
        }
    }
    GFXSIM_INLINE static u32 low(T value) { return u32(bits(value)); }
    GFXSIM_INLINE static u32 high(T value) { return u32(u64(bits(value)) >> 32); }

  private:
    GFXSIM_INLINE static Bits bits(T value) {
        if constexpr (std::is_class_v<T>) {
            return value.bits;
        } else {
            return std::bit_cast<Bits>(value);
        }
    }
};

// clang-format off
template <> struct Encoding<u16> : PlainEncoding<u16, u16, ValueType::Kind::unsigned_integer> {};
template <> struct Encoding<u32> : PlainEncoding<u32, u32, ValueType::Kind::unsigned_integer> {};
template <> struct Encoding<u64> : PlainEncoding<u64, u64, ValueType::Kind::unsigned_integer> {};
template <> struct Encoding<i16> : PlainEncoding<i16, u16, ValueType::Kind::signed_integer> {};
template <> struct Encoding<i32> : PlainEncoding<i32, u32, ValueType::Kind::signed_integer> {};
template <> struct Encoding<i64> : PlainEncoding<i64, u64, ValueType::Kind::signed_integer> {};
template <> struct Encoding<f16> : PlainEncoding<f16, u16, ValueType::Kind::ieee_float> {};
template <> struct Encoding<f32> : PlainEncoding<f32, u32, ValueType::Kind::ieee_float> {};
template <> struct Encoding<f64> : PlainEncoding<f64, u64, ValueType::Kind::ieee_float> {};
template <> struct Encoding<bf16> : PlainEncoding<bf16, u16, ValueType::Kind::brain_float> {};
// clang-format on

template <>
struct Encoding<bool> {
    static constexpr ValueType type{ValueType::Kind::flag};
};

template <>
struct Encoding<Mixed> {
    static constexpr ValueType type{ValueType::Kind::mixed, 32};
    GFXSIM_INLINE static Mixed decode(u32 low, u32) { return {std::bit_cast<f32>(low)}; }
};

template <class T>
struct Encoding<Pair<T>> {
    using Element = Encoding<T>;
    static constexpr ValueType type{Element::type.kind, Element::type.element_bits, true};
    GFXSIM_INLINE static Pair<T> decode(u32 low, u32 high) {
        return {Element::decode(low, 0), Element::decode(sizeof(T) == 2 ? low >> 16 : high, 0)};
    }
    GFXSIM_INLINE static u32 low(Pair<T> pair) {
        return Element::low(pair.low) | (sizeof(T) == 2 ? Element::low(pair.high) << 16 : 0);
    }
    GFXSIM_INLINE static u32 high(Pair<T> pair) { return Element::low(pair.high); }
};

template <class T>
struct Encoding<Words<T>> {
    static constexpr ValueType type = Encoding<T>::type;
    GFXSIM_INLINE static Words<T> decode(u32 low, u32 high) { return {low, high}; }
    GFXSIM_INLINE static u32 low(Words<T> words) { return words.low; }
    GFXSIM_INLINE static u32 high(Words<T> words) { return words.high; }
};

template <class T>
struct Encoding<Flagged<T>> {
    static constexpr ValueType type = Encoding<T>::type;
    GFXSIM_INLINE static u32 low(const Flagged<T>& result) { return Encoding<T>::low(result.value); }
    GFXSIM_INLINE static u32 high(const Flagged<T>& result) { return Encoding<T>::high(result.value); }
};

template <class T>
inline constexpr bool is_flagged = false;
template <class T>
inline constexpr bool is_flagged<Flagged<T>> = true;

}  // namespace gfxsim
