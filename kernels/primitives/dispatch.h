// What the C entry points share: statuses, and the step from a numpy dtype's name to a C++ type.
#pragma once

#include <cstring>

#include "../common/grid.h"
#include "../common/numeric.h"

namespace gfx::primitives {

// Any other nonzero status is a hipError_t.
constexpr int kInvalidArgument = -1;
constexpr int kUnsupportedType = -2;

template <class T> struct Type {
    using type = T;
};

// Returns function(Type<T>{}).
template <class Function> int with_type(const char* name, Function function) {
    if (!strcmp(name, "int8")) return function(Type<int8_t>{});
    if (!strcmp(name, "int32")) return function(Type<int32_t>{});
    if (!strcmp(name, "int64")) return function(Type<int64_t>{});
    if (!strcmp(name, "float16")) return function(Type<Half>{});
    if (!strcmp(name, "bfloat16")) return function(Type<BFloat16>{});
    if (!strcmp(name, "float32")) return function(Type<float>{});
    if (!strcmp(name, "float64")) return function(Type<double>{});
    if (!strcmp(name, "complex64")) return function(Type<Complex<float>>{});
    if (!strcmp(name, "complex128")) return function(Type<Complex<double>>{});
#define GFX_DISPATCH(dtype, T) if (!strcmp(name, #dtype)) return function(Type<T>{});
    GFX_FP8_TYPES(GFX_DISPATCH)
#undef GFX_DISPATCH
    return kUnsupportedType;
}

}  // namespace gfx::primitives
