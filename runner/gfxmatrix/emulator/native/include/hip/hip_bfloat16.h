// HIP's older bfloat16: a type of its own, so that code may overload on both.
#pragma once

#include "../gfxemu/narrow_float.h"
#include "hip_runtime.h"

struct hip_bfloat16 {
    using Format = gfxemu::Brain16;
    enum truncate_t { truncate };
    uint16_t data;

    hip_bfloat16() = default;
#if GFXEMU_AMD
    explicit
#endif
        hip_bfloat16(float value)
        : data(Format::narrow(value)) {
    }
    explicit hip_bfloat16(float value, truncate_t) : data(__float_as_uint(value) >> 16 | (value != value)) {}
    static hip_bfloat16 round_to_bfloat16(float value) { return hip_bfloat16(value); }
    static hip_bfloat16 round_to_bfloat16(float value, truncate_t) { return hip_bfloat16(value, truncate); }
    hip_bfloat16& operator=(float value) { return *this = hip_bfloat16(value); }
    operator float() const { return Format::widen(data); }

    GFXEMU_OPERATORS(hip_bfloat16, GFXEMU_AMD)
};
