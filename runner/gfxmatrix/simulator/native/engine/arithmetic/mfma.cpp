// CDNA's matrix instructions. One may multiply several small matrices, its "blocks", at once.
#include "arithmetic.h"
#include "matrix_product.h"

namespace gfxsim {
namespace {

constexpr unsigned lanes = 64;

// blgp: B is taken from all lanes, from either half, from 16 lanes further on, or from one quarter.
struct LanePattern {
    u8 mask, offset;
};
constexpr LanePattern lane_patterns[] = {{63, 0}, {31, 0},  {31, 32}, {63, 16},
                                         {15, 0}, {15, 16}, {15, 32}, {15, 48}};

struct RowPlace {
    unsigned block, row;
};

// Which row of which block a group of `side` lanes holds in one element of D.
RowPlace row_at(unsigned element, unsigned group, unsigned side, bool is_f64) {
    if (is_f64) return side == 4 ? RowPlace{group % 4, group / 4} : RowPlace{0, 4 * element + group};
    // Four rows lie in four elements; the next four in the next lanes, and after those in the next elements.
    const unsigned count = 4 * (element / 4 * (lanes / side) + group) + element % 4;
    return {count / side, count % side};
}

u32 take(Translator& t, std::string_view modifier) {
    return u32(t.modifiers().take_number(modifier).value_or(0));
}

// The f8f6f4 instructions name their sources' formats with modifiers that mean something else in the others.
Element source_element(Translator& t, std::string_view name, std::string_view modifier) {
    constexpr std::string_view formats[] = {"fp8", "bf8", "fp6", "bf6", "fp4"};
    const u32 format = name == "f8f6f4" ? take(t, modifier) : ~0u;
    return Element::named(format < std::size(formats) ? formats[format] : name, t.family());
}

void translate_mfma(Translator& t, const Definition&) {
    const MatrixShape shape = MatrixShape::of(t.instruction().name);
    const Element a = source_element(t, shape.a, "cbsz"), b = source_element(t, shape.b, "blgp");
    // Lanes share out a row of 8-bit elements in another order than one of narrower elements.
    if ((a.bits == 8) != (b.bits == 8)) throw Unsupported("a product of 8-bit floats with narrower ones");
    const Element result = Element::named(shape.result, t.family());
    const unsigned results = t.operand(0).count * 32 / result.bits, groups = lanes / shape.side;
    const unsigned blocks = results * groups / shape.side, parts = groups / blocks;

    MatrixProduct product{};
    product.side = u8(shape.side);
    product.parts = u8(parts);
    product.part_distance = u8(lanes / parts);
    product.a = {{}, a, u8(shape.depth / parts)};
    product.b = {{}, b, product.a.count};
    product.c = product.d = {{}, result, u8(results)};
    product.flushes = t.family() == Family::gfx90a && a.bits == 16;

    // cbsz and abid: each run of 2^cbsz blocks shares the A of its block number abid.
    const u32 sharing = 1u << take(t, "cbsz"), shared = take(t, "abid"), pattern = take(t, "blgp"),
              negated = take(t, "neg");
    if (sharing > blocks || shared >= sharing || (result.bits == 64 && (sharing > 1 || pattern))) {
        throw Unsupported("cbsz, abid or blgp beyond what this shape defines");
    }
    product.b_lane_mask = lane_patterns[pattern].mask;
    product.b_lane_offset = lane_patterns[pattern].offset;
    product.a_signs.negates_even = negated & 1;
    product.b_signs.negates_even = negated & 2;
    product.c_signs.negates_even = product.c_signs.negates_odd = negated & 4;

    for (unsigned index = 0; index < results * groups; ++index) {
        const auto [block, row] = row_at(index / groups, index % groups, shape.side, result.bits == 64);
        const unsigned block_of_a = block / sharing * sharing + shared;
        product.rows[index] = {u8(block_of_a * shape.side + row), u8(block * shape.side)};
    }
    product.emit(t);
}

}  // namespace

void define_mfma(InstructionSet& set) {
    const auto define = [&](const std::string& result, std::initializer_list<const char*> shapes,
                            std::initializer_list<const char*> sources) {
        for (const char* shape : shapes) {
            for (const char* source : sources)
                set.custom("v_mfma_" + result + "_" + shape + source, translate_mfma);
        }
    };
    if (set.family() < Family::gfx942) {
        define("f32", {"32x32x1", "16x16x1", "4x4x1", "32x32x2", "16x16x4"}, {"f32"});
        define("f32", {"32x32x2", "16x16x2", "4x4x2", "32x32x4", "16x16x8"}, {"bf16"});
        define("f32", {"32x32x4", "16x16x4", "4x4x4", "32x32x8", "16x16x16"}, {"f16", "bf16_1k"});
        define("i32", {"32x32x4", "16x16x4", "4x4x4", "32x32x8", "16x16x16"}, {"i8"});
        define("f64", {"16x16x4", "4x4x4"}, {"f64"});
        return;
    }
    define("f32", {"32x32x1_2b", "16x16x1_4b", "4x4x1_16b", "32x32x2", "16x16x4"}, {"_f32"});
    define("f32", {"32x32x4", "16x16x8"}, {"_xf32"});
    define("f32", {"32x32x4_2b", "16x16x4_4b", "4x4x4_16b", "32x32x8", "16x16x16", "32x32x16", "16x16x32"},
           {"_f16", "_bf16"});
    define("f32", {"32x32x16", "16x16x32"}, {"_fp8_fp8", "_fp8_bf8", "_bf8_fp8", "_bf8_bf8"});
    define("i32", {"32x32x4_2b", "16x16x4_4b", "4x4x4_16b", "32x32x16", "16x16x32", "32x32x32", "16x16x64"},
           {"_i8"});
    define("f32", {"32x32x64", "16x16x128"}, {"_f8f6f4"});
    define("f64", {"16x16x4", "4x4x4_4b"}, {"_f64"});
}

}  // namespace gfxsim
