// Conversions between f32 and the two 8-bit float formats.
#include "arithmetic.h"
#include "minifloats.h"

namespace gfxsim {
namespace {

// gfx9 picks a source's byte or half with SDWA, and the destination's with op_sel. gfx12 has byte_sel, and
// names halves as it does for any 16-bit value.
template <Minifloat format>
void define_format(InstructionSet& set, const std::string& name) {
    set.vector("v_cvt_f32_" + name,
               [](Context context, u32 a) { return decode(format, a >> 8 * context.modifiers[0]); })
        .with("byte_sel");
    set.vector("v_cvt_pk_f32_" + name,
               [](u16 a) { return Pair<f32>{decode(format, a), decode(format, a >> 8)}; });
    set.vector("v_cvt_sr_" + name + "_f32",
               [](Context context, f32 a, u32 random, u32 word) {
                   const u32 code = encode(format, a, stochastically(random), context.mode.saturates_f16());
                   return with_element(word, 8, context.modifiers[0] | context.modifiers[1] >> 2, code);
               })
        .with("byte_sel", "op_sel")
        .accumulates();
    set.vector("v_cvt_pk_" + name + "_f32", [](Context context, f32 a, f32 b) {
        const auto code = [&](f32 value) {
            return encode(format, value, to_nearest_even, context.mode.saturates_f16());
        };
        return u16(code(a) | code(b) << 8);
    });
}

}  // namespace

void define_fp8_conversions(InstructionSet& set) {
    if (set.family() == Family::gfx942) {
        define_format<minifloat::e4m3_fnuz>(set, "fp8");
        define_format<minifloat::e5m2_fnuz>(set, "bf8");
    } else {
        define_format<minifloat::e4m3>(set, "fp8");
        define_format<minifloat::e5m2>(set, "bf8");
    }
}

}  // namespace gfxsim
