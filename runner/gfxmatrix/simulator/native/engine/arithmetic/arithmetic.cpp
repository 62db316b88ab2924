// The instructions that compute: vector integers, floats, compares, conversions and matrices.
#include <algorithm>
#include <cmath>

#include "../instruction_set.h"

namespace gfxsim {

void define_arithmetic(InstructionSet& set) {
    set.vector("v_add_u32 v_add_nc_u32", [](u32 a, u32 b) { return a + b; }).clamped([](u32 a, u32 b) {
        return a + std::min(b, ~a);
    });
    set.vector("v_addc_co_u32 v_add_co_ci_u32", [](u32 a, u32 b, bool carry) {
        const u32 sum = a + b;
        return Flagged<u32>{sum + carry, bool((sum < a) | (sum + carry < sum))};
    });
    set.vector("v_lshlrev_b64", [](u32 shift, u64 a) { return a << (shift & 63); });
    set.vector("v_cmp_lt_i32", [](i32 a, i32 b) { return a < b; });
    set.vector("v_fmac_f32", [](f32 a, f32 b, f32 c) { return std::fma(a, b, c); }).accumulates();
    set.vector("v_pk_add_u16", packed([](u16 a, u16 b) { return u16(a + b); }));
    set.vector("v_cvt_f32_f16", [](f16 a) { return widen(a); });
    set.scalar("s_add_f32", [](f32 a, f32 b) { return a + b; });
}

}  // namespace gfxsim
