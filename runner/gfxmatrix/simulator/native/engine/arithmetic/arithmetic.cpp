#include "arithmetic.h"

namespace gfxsim {

std::string typed(std::string_view names, ValueType type) {
    const char kind = type.is_float() ? 'f' : type.kind == ValueType::Kind::signed_integer ? 'i' : 'u';
    const std::string spelling = kind + std::to_string(type.element_bits);
    std::string result;
    for (const char letter : names) result += letter == '#' ? spelling : std::string(1, letter);
    return result;
}

void define_arithmetic(InstructionSet& set) {
    define_integers(set);
    define_bits(set);
    define_compares(set);
    define_floats(set);
    define_extremes(set);
    define_division(set);
    define_transcendentals(set);
    define_cube_maps(set);
    define_conversions(set);
    define_fp8_conversions(set);
    define_dot_products(set);
    if (set.family() == Family::gfx950) define_scaled_conversions(set);
    if (set.family() < Family::gfx10) define_mfma(set);
    if (set.family() > Family::gfx10) define_wmma(set);
}

}  // namespace gfxsim
