// Compares. The machine derives each one's v_cmpx.
#include "arithmetic.h"
#include "floats.h"

namespace gfxsim {
namespace {

template <class T>
GFXSIM_INLINE bool equal(T a, T b) {
    return a == b;
}

template <class T>
GFXSIM_INLINE bool below(T a, T b) {
    return a < b;
}

template <class T>
GFXSIM_INLINE bool equal(Words<T> a, Words<T> b) {
    return ((a.low ^ b.low) | (a.high ^ b.high)) == 0;
}

template <class T>
GFXSIM_INLINE bool below(Words<T> a, Words<T> b) {
    using Word = std::conditional_t<std::is_signed_v<T>, i32, u32>;
    return either(Word(a.high) < Word(b.high), both(a.high == b.high, a.low < b.low));
}

template <class T>
void define_integer_order(InstructionSet& set) {
    const auto less = [](T a, T b) { return below(a, b); };
    const auto at_most = [](T a, T b) { return !below(b, a); };
    set.vector(typed<T>("v_cmp_lt_#"), less);
    set.vector(typed<T>("v_cmp_gt_#"), less).swaps_sources();
    set.vector(typed<T>("v_cmp_le_#"), at_most);
    set.vector(typed<T>("v_cmp_ge_#"), at_most).swaps_sources();
    set.vector(typed<T>("v_cmp_eq_#"), [](T a, T b) { return equal(a, b); });
    set.vector(typed<T>("v_cmp_ne_#"), [](T a, T b) { return !equal(a, b); });
}

// Defines one compare of floats: for vectors and, below 64 bits, for scalars; and its mirror image, if any.
template <class T, class Test>
void define_float_compare(InstructionSet& set, Test, std::string_view relation,
                          std::string_view mirror = {}) {
    const auto compare = [](T a, T b) -> bool { return Test{}(widen(a), widen(b)); };
    const auto name = [](const char* prefix, std::string_view middle) {
        return typed<T>(std::string(prefix).append(middle).append("_#"));
    };
    set.vector(name("v_cmp_", relation), compare);
    if (!mirror.empty()) set.vector(name("v_cmp_", mirror), compare).swaps_sources();
    if constexpr (sizeof(T) < 8) {
        set.scalar(name("s_cmp_", relation), compare);
        if (!mirror.empty())
            set.scalar(name("s_cmp_", mirror), [](T a, T b) -> bool { return Test{}(widen(b), widen(a)); });
    }
}

// The bit of v_cmp_class's mask: two for NaNs, then the classes from minus infinity to plus infinity.
template <class T>
GFXSIM_INLINE u32 class_of(T value) {
    const auto magnitude = magnitude_of(value);
    const u32 size = (magnitude > 0 ? 1 : 0) + (magnitude >= Format<T>::smallest_normal ? 1 : 0) +
                     (magnitude >= Format<T>::infinity ? 1 : 0);
    const u32 number = sign_of(value) ? 5 - size : 6 + size;
    const u32 nan = magnitude & Format<T>::quiet ? 1 : 0;
    return is_nan(value) ? nan : number;
}

template <class T>
void define_float_order(InstructionSet& set) {
    using W = Wide<T>;
    using Mask = std::conditional_t<sizeof(T) == 2, u16, u32>;
    define_float_compare<T>(set, [](W a, W b) { return a < b; }, "lt", "gt");
    define_float_compare<T>(set, [](W a, W b) { return a <= b; }, "le", "ge");
    define_float_compare<T>(set, [](W a, W b) { return !(a < b); }, "nlt", "ngt");
    define_float_compare<T>(set, [](W a, W b) { return !(a <= b); }, "nle", "nge");
    define_float_compare<T>(set, [](W a, W b) { return a == b; }, "eq");
    define_float_compare<T>(set, [](W a, W b) { return a != b; }, "neq");
    define_float_compare<T>(set, [](W a, W b) { return std::islessgreater(a, b); }, "lg");
    define_float_compare<T>(set, [](W a, W b) { return !std::islessgreater(a, b); }, "nlg");
    define_float_compare<T>(set, [](W a, W b) { return !std::isunordered(a, b); }, "o");
    define_float_compare<T>(set, [](W a, W b) { return std::isunordered(a, b); }, "u");
    set.vector(typed<T>("v_cmp_class_#"),
               [](T a, Mask classes) { return (u32(classes) >> class_of(a) & 1) != 0; })
        .keeps_denormals();
}

}  // namespace

void define_compares(InstructionSet& set) {
    define_integer_order<i16>(set);
    define_integer_order<u16>(set);
    define_integer_order<i32>(set);
    define_integer_order<u32>(set);
    define_integer_order<Words<i64>>(set);
    define_integer_order<Words<u64>>(set);
    define_float_order<f16>(set);
    define_float_order<f32>(set);
    define_float_order<f64>(set);
}

}  // namespace gfxsim
