// RDNA's matrix instructions, which all make 16 x 16 results.
#include "arithmetic.h"
#include "matrix_product.h"

namespace gfxsim {
namespace {

constexpr unsigned side = 16;

// Every 16 lanes hold a copy of all of A and B, and take turns at the rows of D. A 16-bit result has a
// register to itself, in the half that op_sel names.
void lay_out_gfx11(Translator& t, MatrixProduct& product, unsigned groups) {
    product.parts = 1;
    for (unsigned row = 0; row < side; ++row) {
        const unsigned copy = row % groups * side;
        product.rows[row] = {u8(copy + row), u8(copy)};
    }
    if (product.d.element.bits == 16) {
        product.d.first_bit = t.modifiers().take_number("op_sel").value_or(0) & 4 ? 16 : 0;
        product.d.gap_bits = 16;
    }
}

// Each 16 lanes hold a part of A and B, as long as a part fills a register. Rows 0 to 7 of D lie in the first
// 16 lanes and the rest in the next; at wave 64, the later half of each eight lies 32 lanes further on.
void lay_out_gfx12(MatrixProduct& product, unsigned groups, unsigned depth) {
    product.parts = u8(lesser(groups, product.a.element.registers(depth)));
    for (unsigned index = 0; index < side; ++index) {
        const unsigned element = index / groups, group = index % groups;
        product.rows[index] = {u8(group % 2 * 8 + group / 2 * 4 + element), 0};
    }
}

// For integers, neg_lo says which sources are signed.
void take_signs(Translator& t, MatrixProduct& product) {
    const i64 low = t.modifiers().take_number("neg_lo").value_or(0);
    if (product.d.element.is_integer()) {
        if (low & 1) product.a.element.kind = Element::Kind::signed_integer;
        if (low & 2) product.b.element.kind = Element::Kind::signed_integer;
        product.saturates = t.modifiers().take_flag("clamp");
        return;
    }
    const i64 high = t.modifiers().take_number("neg_hi").value_or(0);
    product.a_signs = {bool(low & 1), bool(high & 1)};
    product.b_signs = {bool(low & 2), bool(high & 2)};
    product.c_signs = {bool(low & 4), bool(low & 4), bool(high & 4)};
}

void translate_wmma(Translator& t, const Definition&) {
    const MatrixShape shape = MatrixShape::of(t.instruction().name);
    const unsigned groups = t.wave_size() / side;
    MatrixProduct product{};
    product.side = product.part_distance = side;
    product.a.element = Element::named(shape.a, t.family());
    product.b.element = Element::named(shape.b, t.family());
    product.d = {{}, Element::named(shape.result, t.family()), u8(side / groups)};
    t.family() == Family::gfx11 ? lay_out_gfx11(t, product, groups)
                                : lay_out_gfx12(product, groups, shape.depth);
    product.a.count = product.b.count = u8(shape.depth / product.parts);
    product.c = product.d;
    take_signs(t, product);
    product.emit(t);
}

}  // namespace

void define_wmma(InstructionSet& set) {
    set.custom(
        "v_wmma_f32_16x16x16_f16 v_wmma_f32_16x16x16_bf16 v_wmma_f16_16x16x16_f16 v_wmma_bf16_16x16x16_bf16 "
        "v_wmma_i32_16x16x16_iu8 v_wmma_i32_16x16x16_iu4 v_wmma_i32_16x16x32_iu4 "
        "v_wmma_f32_16x16x16_fp8_fp8 v_wmma_f32_16x16x16_fp8_bf8 v_wmma_f32_16x16x16_bf8_fp8 "
        "v_wmma_f32_16x16x16_bf8_bf8",
        translate_wmma);
}

}  // namespace gfxsim
