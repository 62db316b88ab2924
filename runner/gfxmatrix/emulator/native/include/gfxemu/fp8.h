// The 8-bit floats: OCP's two formats, and gfx942's FNUZ pair, which has no infinity, no -0 and one NaN.
#pragma once

#include "bfloat16.h"
#include "half.h"

#if !GFXEMU_CUDA
// As device code sees them. Where an arch has neither in hardware, HIP has both in software.
#ifdef GFXMATRIX_FP8_OCP
#define HIP_FP8_TYPE_FNUZ 0
#else
#define HIP_FP8_TYPE_FNUZ 1
#endif
#if defined(GFXMATRIX_FP8_FNUZ) || GFXEMU_HIP_BEFORE(6, 3)
#define HIP_FP8_TYPE_OCP 0
#else
#define HIP_FP8_TYPE_OCP 1
#endif
#endif

enum __hip_fp8_interpretation_t { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ };
enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };
using __hip_fp8_storage_t = unsigned char;
using __hip_fp8x2_storage_t = unsigned short;
using __hip_fp8x4_storage_t = unsigned;

namespace gfxemu {

class Minifloat {
  public:
    Minifloat(__hip_fp8_interpretation_t format)
        : fnuz(format == __HIP_E4M3_FNUZ || format == __HIP_E5M2_FNUZ),
          has_infinity(format == __HIP_E5M2),
          fraction_bits(format == __HIP_E4M3 || format == __HIP_E4M3_FNUZ ? 3 : 2) {
        require(fnuz ? kFp8Fnuz : kFp8Ocp, fnuz ? "FNUZ fp8" : "OCP fp8");
    }

    float widen(uint8_t bits) const {
        const int magnitude = bits & ~kSign, exponent = magnitude >> fraction_bits;
        if (fnuz && bits == kSign) return NAN;
        const int steps = magnitude - (exponent ? (exponent - 1) << fraction_bits : 0);
        float value = ldexpf(steps, (exponent ? exponent - 1 : 0) + least_power());
        if (magnitude > largest()) value = has_infinity && magnitude == largest() + 1 ? INFINITY : NAN;
        return bits & kSign ? -value : value;
    }

    uint8_t narrow(double value, __hip_saturation_t saturation) const {
        const int sign = signbit(value) ? kSign : 0;
        // HIP saturates only finite values; but in software before 7.0, infinities and FNUZ's NaN too.
        const bool is_old_software = GFXEMU_HIP_BEFORE(7, 0) && !(lacking_features & (kFp8Ocp | kFp8Fnuz));
        const bool saturates =
            saturation == __HIP_SATFINITE && (GFXEMU_CUDA || is_old_software || isfinite(value));
        if (value != value && !(fnuz && saturates)) return fnuz ? kSign : (GFXEMU_CUDA ? 0 : sign) | 0x7f;
        int magnitude = largest() + 1;
        if (isfinite(value)) {
            // Counted in steps of the last bit, a carry into the exponent needs no care.
            const int power = value ? max(ilogb(value) - fraction_bits, least_power()) : least_power();
            magnitude = ((power - least_power()) << fraction_bits) + int(rint(ldexp(fabs(value), -power)));
        }
        if (saturates) magnitude = min(magnitude, largest());
        if (magnitude > largest())
            return fnuz ? kSign : (GFXEMU_CUDA && !has_infinity ? 0 : sign) | (largest() + 1);
        return fnuz && !magnitude ? 0 : sign | magnitude;
    }

  private:
    static constexpr int kSign = 0x80;
    bool fnuz, has_infinity;
    int fraction_bits;

    int largest() const { return fnuz ? 0x7f : has_infinity ? 0x7b : 0x7e; }
    int least_power() const { return (fraction_bits == 3 ? -9 : -16) - fnuz; }  // of the smallest subnormal
};

}  // namespace gfxemu

#define GFXEMU_TO_FP8(name, pair_name, From, Pair, low, high, value)                            \
    inline __hip_fp8_storage_t name(From x, __hip_saturation_t saturation,                      \
                                    __hip_fp8_interpretation_t format) {                        \
        return gfxemu::Minifloat(format).narrow(value, saturation);                             \
    }                                                                                           \
    inline __hip_fp8x2_storage_t pair_name(Pair x, __hip_saturation_t saturation,               \
                                           __hip_fp8_interpretation_t format) {                 \
        return name(From{low}, saturation, format) | name(From{high}, saturation, format) << 8; \
    }
GFXEMU_TO_FP8(__hip_cvt_float_to_fp8, __hip_cvt_float2_to_fp8x2, float, float2, x.x, x.y, x)
GFXEMU_TO_FP8(__hip_cvt_double_to_fp8, __hip_cvt_double2_to_fp8x2, double, double2, x.x, x.y, x)
GFXEMU_TO_FP8(__hip_cvt_halfraw_to_fp8, __hip_cvt_halfraw2_to_fp8x2, __half_raw, __half2_raw, x.x, x.y,
              __half2float(x))
GFXEMU_TO_FP8(__hip_cvt_bfloat16raw_to_fp8, __hip_cvt_bfloat16raw2_to_fp8x2, __hip_bfloat16_raw,
              __hip_bfloat162_raw, x.x, x.y, __bfloat162float(x))
#undef GFXEMU_TO_FP8

inline __half_raw __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t bits, __hip_fp8_interpretation_t format) {
    return __float2half(gfxemu::Minifloat(format).widen(bits));
}
inline __half2_raw __hip_cvt_fp8x2_to_halfraw2(__hip_fp8x2_storage_t bits,
                                               __hip_fp8_interpretation_t format) {
    return __half2(__hip_cvt_fp8_to_halfraw(bits, format), __hip_cvt_fp8_to_halfraw(bits >> 8, format));
}

// CUDA's conversions must be asked for.
#if GFXEMU_CUDA
#define GFXEMU_FP8_EXPLICIT explicit
#else
#define GFXEMU_FP8_EXPLICIT
#endif
#define GFXEMU_FP8_TO(To)                                                                 \
    GFXEMU_FP8_EXPLICIT operator To() const {                                             \
        return gfxemu::convert_to<To>(gfxemu::Minifloat(__default_interpret).widen(__x)); \
    }
#define GFXEMU_FP8_STORAGE(T, Storage, format)                                  \
    static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE; \
    static constexpr __hip_fp8_interpretation_t __default_interpret = format;   \
    Storage __x;                                                                \
    T() = default;

#define GFXEMU_FP8(T, Pair, Quad, format)                                                                   \
    struct T {                                                                                              \
        GFXEMU_FP8_STORAGE(T, __hip_fp8_storage_t, format)                                                  \
        template <class From, class = std::enable_if_t<std::is_arithmetic_v<From>>>                         \
        GFXEMU_FP8_EXPLICIT T(From value) : __x(__hip_cvt_double_to_fp8(value, __HIP_SATFINITE, format)) {} \
        GFXEMU_FP8_EXPLICIT T(__half value) : T(__half2float(value)) {}                                     \
        GFXEMU_FP8_EXPLICIT T(__hip_bfloat16 value) : T(__bfloat162float(value)) {}                         \
        GFXEMU_FOR_NUMBERS(GFXEMU_FP8_TO)                                                                   \
        GFXEMU_FP8_EXPLICIT operator __half() const { return __float2half(float(*this)); }                  \
        GFXEMU_FP8_EXPLICIT operator __hip_bfloat16() const { return __float2bfloat16(float(*this)); }      \
    };                                                                                                      \
    struct Pair {                                                                                           \
        GFXEMU_FP8_STORAGE(Pair, __hip_fp8x2_storage_t, format)                                             \
        GFXEMU_FP8_EXPLICIT Pair(float2 a) : __x(T(a.x).__x | T(a.y).__x << 8) {}                           \
        GFXEMU_FP8_EXPLICIT Pair(double2 a) : __x(T(a.x).__x | T(a.y).__x << 8) {}                          \
        GFXEMU_FP8_EXPLICIT Pair(__half2 a) : Pair(__half22float2(a)) {}                                    \
        GFXEMU_FP8_EXPLICIT Pair(__hip_bfloat162 a) : Pair(__bfloat1622float2(a)) {}                        \
        GFXEMU_FP8_EXPLICIT operator __half2() const { return __hip_cvt_fp8x2_to_halfraw2(__x, format); }   \
        GFXEMU_FP8_EXPLICIT operator float2() const { return __half22float2(operator __half2()); }          \
    };                                                                                                      \
    struct Quad {                                                                                           \
        GFXEMU_FP8_STORAGE(Quad, __hip_fp8x4_storage_t, format)                                             \
        GFXEMU_FP8_EXPLICIT Quad(float4 a) : Quad(Pair(float2{a.x, a.y}), Pair(float2{a.z, a.w}), 0) {}     \
        GFXEMU_FP8_EXPLICIT Quad(double4 a) : Quad(Pair(double2{a.x, a.y}), Pair(double2{a.z, a.w}), 0) {}  \
        GFXEMU_FP8_EXPLICIT operator float4() const {                                                       \
            const gfxemu::Minifloat each(format);                                                           \
            return {each.widen(__x), each.widen(__x >> 8), each.widen(__x >> 16), each.widen(__x >> 24)};   \
        }                                                                                                   \
                                                                                                            \
      private:                                                                                              \
        Quad(Pair low, Pair high, int) : __x(low.__x | unsigned{high.__x} << 16) {}                         \
    };
#if !GFXEMU_HIP_BEFORE(6, 3)
GFXEMU_FP8(__hip_fp8_e4m3, __hip_fp8x2_e4m3, __hip_fp8x4_e4m3, __HIP_E4M3)
GFXEMU_FP8(__hip_fp8_e5m2, __hip_fp8x2_e5m2, __hip_fp8x4_e5m2, __HIP_E5M2)
#endif
#if !GFXEMU_CUDA
GFXEMU_FP8(__hip_fp8_e4m3_fnuz, __hip_fp8x2_e4m3_fnuz, __hip_fp8x4_e4m3_fnuz, __HIP_E4M3_FNUZ)
GFXEMU_FP8(__hip_fp8_e5m2_fnuz, __hip_fp8x2_e5m2_fnuz, __hip_fp8x4_e5m2_fnuz, __HIP_E5M2_FNUZ)
#endif
#undef GFXEMU_FP8
#undef GFXEMU_FP8_STORAGE
#undef GFXEMU_FP8_TO
#undef GFXEMU_FP8_EXPLICIT
