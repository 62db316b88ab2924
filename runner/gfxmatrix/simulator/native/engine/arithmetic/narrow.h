// Rounding to the 16-bit float formats.
#pragma once

#include "integers.h"

namespace gfxsim {

// Rounds as the host does, which is to the nearest even value unless the machine has set it for MODE.
GFXSIM_INLINE f16 to_f16(f32 value) {
    const u32 bits = std::bit_cast<u32>(value), sign = bits & 0x80000000;
    // Passing through the top of f32's range overflows where f16 does, to infinity or not as rounding asks.
    const f32 limited = value * 0x1p112f * 0x1p-112f;
    const u32 exponent = bounded<u32>(std::bit_cast<u32>(limited) & 0x7f800000, 0x38800000, 0x47800000);
    // Beside a number 2^13 times as large, only f16's eleven bits of the value survive, at the sum's low end.
    const u32 anchor = sign | (exponent + (13 << 23));
    const u32 significand = std::bit_cast<u32>(limited + std::bit_cast<f32>(anchor)) - anchor;
    const u32 number = lesser<u32>(((exponent - 0x38800000) >> 13) + significand, 0x7c00);
    const u32 nan = 0x7e00 | (bits >> 13 & 0x3ff);
    return {u16(sign >> 16 | (value != value ? nan : number))};
}

// Always to the nearest even value.
GFXSIM_INLINE bf16 to_bf16(f32 value) {
    const u32 bits = std::bit_cast<u32>(value);
    return {u16((value != value ? bits | 0x00400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

}  // namespace gfxsim
