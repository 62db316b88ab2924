// Minimum, maximum and median. For floats, -0 is below +0, and the generations differ over NaNs.
#include "arithmetic.h"
#include "floats.h"

namespace gfxsim {
namespace {

template <class T>
void define_for_integers(InstructionSet& set) {
    const auto least = [](T a, T b) { return lesser(a, b); };
    const auto greatest = [](T a, T b) { return greater(a, b); };
    set.vector(typed<T>("v_min_#"), least);
    set.vector(typed<T>("v_max_#"), greatest);
    set.vector(typed<T>("v_min3_#"), [](T a, T b, T c) { return lesser(lesser(a, b), c); });
    set.vector(typed<T>("v_max3_#"), [](T a, T b, T c) { return greater(greater(a, b), c); });
    set.vector(typed<T>("v_med3_#"), [](T a, T b, T c) { return bounded(c, lesser(a, b), greater(a, b)); });
    if constexpr (sizeof(T) == 2) {
        set.vector(typed<T>("v_pk_min_#"), packed(least));
        set.vector(typed<T>("v_pk_max_#"), packed(greatest));
    } else {
        set.vector(typed<T>("v_minmax_#"), [](T a, T b, T c) { return greater(lesser(a, b), c); });
        set.vector(typed<T>("v_maxmin_#"), [](T a, T b, T c) { return lesser(greater(a, b), c); });
    }
}

enum class End { low, high };

// Which NaNs become the result even when the other source is a number.
enum class WinningNans {
    signalling_in_ieee_mode,  // v_min, before gfx12
    none,                     // v_min_num
    all,                      // v_minimum
};

// An integer that sorts as the float does.
template <class T>
GFXSIM_INLINE auto rank(T value) {
    const auto magnitude = std::make_signed_t<BitsOf<T>>(magnitude_of(value));
    return sign_of(value) ? ~magnitude : magnitude;
}

template <class T, End end, WinningNans nans>
GFXSIM_INLINE T extreme(Context context, T a, T b) {
    const BitsOf<T> first = bits_of(a), second = bits_of(b);
    const BitsOf<T> ordered = (end == End::low ? rank(a) < rank(b) : rank(a) > rank(b)) ? first : second;
    const BitsOf<T> number = is_nan(b) ? first : is_nan(a) ? second : ordered;
    const BitsOf<T> quiet_first = first | Format<T>::quiet, quiet_second = second | Format<T>::quiet;
    if constexpr (nans == WinningNans::none) {
        return from_bits<T>(both(is_nan(a), is_nan(b)) ? quiet_first : number);
    } else {
        const BitsOf<T> nan = is_nan(a) ? first : second;
        const BitsOf<T> if_quiet =
            both(nans == WinningNans::all, either(is_nan(a), is_nan(b))) ? nan : number;
        const BitsOf<T> signalled = is_signalling(a)   ? quiet_first
                                    : is_signalling(b) ? quiet_second
                                                       : if_quiet;
        // A mask, since g++ does not vectorise a choice between lanes on a condition that all of them share.
        const BitsOf<T> signals = -BitsOf<T>(nans == WinningNans::all || context.mode.ieee());
        return from_bits<T>((signalled & signals) | (if_quiet & ~signals));
    }
}

template <class T, End end, WinningNans nans>
constexpr auto of_two = [](Context context, T a, T b) { return extreme<T, end, nans>(context, a, b); };

// The forms with three f16 sources are many and rare, so they trade speed for the simulator's build time.
template <End end, WinningNans nans>
[[gnu::noinline]] f16 extreme_by_call(Context context, f16 a, f16 b) {
    return extreme<f16, end, nans>(context, a, b);
}

template <class T, End first, End then, WinningNans nans>
constexpr auto of_three = [](Context context, T a, T b, T c) {
    if constexpr (std::is_same_v<T, f16>) {
        return extreme_by_call<then, nans>(context, extreme_by_call<first, nans>(context, a, b), c);
    } else {
        return extreme<T, then, nans>(context, extreme<T, first, nans>(context, a, b), c);
    }
};

// With a NaN among the sources, it is their minimum.
template <class T, WinningNans nans>
constexpr auto median = [](Context context, T a, T b, T c) {
    const auto top = greater(greater(widen(a), widen(b)), widen(c));
    const T first = from_bits<T>(top == widen(a) ? bits_of(b) : bits_of(a));
    const T second = from_bits<T>(either(top == widen(a), top == widen(b)) ? bits_of(c) : bits_of(b));
    const BitsOf<T> middle = rank(first) > rank(second) ? bits_of(first) : bits_of(second);
    const BitsOf<T> least = bits_of(of_three<T, End::low, End::low, nans>(context, a, b, c));
    return from_bits<T>(either(is_nan(a), is_nan(b), is_nan(c)) ? least : middle);
};

// `low` and `high` are the stems of the names, and `tail` stands between them and the type.
template <class T, WinningNans nans>
void define_for_floats(InstructionSet& set, const std::string& low, const std::string& high,
                       std::string_view tail) {
    const auto name = [&](const char* prefix, std::string_view stem, std::string_view more = {}) {
        return typed<T>(std::string(prefix).append(stem).append(more).append(tail).append("_#"));
    };
    set.vector(name("v_", low), of_two<T, End::low, nans>);
    set.vector(name("v_", high), of_two<T, End::high, nans>);
    if constexpr (sizeof(T) < 8) {
        set.scalar(name("s_", low), of_two<T, End::low, nans>);
        set.scalar(name("s_", high), of_two<T, End::high, nans>);
        set.vector(name("v_", low, "3"), of_three<T, End::low, End::low, nans>);
        set.vector(name("v_", high, "3"), of_three<T, End::high, End::high, nans>);
        set.vector(name("v_", low, high), of_three<T, End::low, End::high, nans>);
        set.vector(name("v_", high, low), of_three<T, End::high, End::low, nans>);
        if constexpr (nans != WinningNans::all) set.vector(name("v_", "med3"), median<T, nans>);
    }
    if constexpr (sizeof(T) == 2) {
        set.vector(name("v_pk_", low), packed(of_two<T, End::low, nans>));
        set.vector(name("v_pk_", high), packed(of_two<T, End::high, nans>));
    }
}

template <class T>
void define_for_floats(InstructionSet& set) {
    define_for_floats<T, WinningNans::signalling_in_ieee_mode>(set, "min", "max", "");
    define_for_floats<T, WinningNans::none>(set, "min", "max", "_num");
    define_for_floats<T, WinningNans::all>(set, "minimum", "maximum", "");
}

}  // namespace

void define_extremes(InstructionSet& set) {
    define_for_integers<i16>(set);
    define_for_integers<u16>(set);
    define_for_integers<i32>(set);
    define_for_integers<u32>(set);
    define_for_floats<f16>(set);
    define_for_floats<f32>(set);
    define_for_floats<f64>(set);
    set.vector("v_pk_minimum3_f16", packed(of_three<f16, End::low, End::low, WinningNans::all>));
    set.vector("v_pk_maximum3_f16", packed(of_three<f16, End::high, End::high, WinningNans::all>));
}

}  // namespace gfxsim
