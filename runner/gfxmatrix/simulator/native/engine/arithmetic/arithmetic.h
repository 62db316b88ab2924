// The instructions that compute, in one file for each kind, and what those files share.
#pragma once

#include <string>

#include "../instruction_set.h"

namespace gfxsim {

void define_integers(InstructionSet&);
void define_bits(InstructionSet&);
void define_compares(InstructionSet&);
void define_floats(InstructionSet&);
void define_extremes(InstructionSet&);
void define_division(InstructionSet&);
void define_transcendentals(InstructionSet&);
void define_cube_maps(InstructionSet&);
void define_conversions(InstructionSet&);
void define_fp8_conversions(InstructionSet&);
void define_scaled_conversions(InstructionSet&);
void define_dot_products(InstructionSet&);
void define_mfma(InstructionSet&);
void define_wmma(InstructionSet&);

// `names` with each # replaced by a type as mnemonics spell it: typed<f32>("v_add_#") is "v_add_f32".
std::string typed(std::string_view names, ValueType);

template <class T>
std::string typed(std::string_view names) {
    return typed(names, Encoding<T>::type);
}

}  // namespace gfxsim
