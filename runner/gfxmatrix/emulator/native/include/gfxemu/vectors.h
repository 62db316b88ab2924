// dim3, and char1 to double4. HIP's have element-wise arithmetic; CUDA's are plain structures.
#pragma once

#include <type_traits>

#include "dialect.h"

namespace gfxemu {

template <class T, int N>
struct VectorItems;
template <class T>
struct VectorItems<T, 1> {
    T x;
};
template <class T>
struct alignas(2 * sizeof(T)) VectorItems<T, 2> {
    T x, y;
};
template <class T>
struct VectorItems<T, 3> {
    T x, y, z;
};
template <class T>
struct alignas(GFXEMU_CUDA && sizeof(T) > 4 ? 16 : 4 * sizeof(T)) VectorItems<T, 4> {
    T x, y, z, w;
};

}  // namespace gfxemu

#if GFXEMU_CUDA
template <class T, int N>
using HIP_vector_type = gfxemu::VectorItems<T, N>;
#else
template <class T, int N>
struct HIP_vector_type : gfxemu::VectorItems<T, N> {
    HIP_vector_type() = default;
    template <class... U,
              class = std::enable_if_t<sizeof...(U) == N && (std::is_convertible_v<U, T> && ...)> >
    constexpr HIP_vector_type(U... items) : gfxemu::VectorItems<T, N>{static_cast<T>(items)...} {}
    template <int M = N, class = std::enable_if_t<M != 1> >
    explicit HIP_vector_type(T each) {
        for (int i = 0; i < N; ++i) reinterpret_cast<T*>(this)[i] = each;
    }
};

template <class T, int N>
HIP_vector_type<T, N> operator-(HIP_vector_type<T, N> a) {
    return a * T(-1);
}
template <class T, int N>
HIP_vector_type<T, N> operator+(HIP_vector_type<T, N> a) {
    return a;
}
template <class T, int N>
HIP_vector_type<T, N> operator~(HIP_vector_type<T, N> a) {
    return a ^ T(~T{});
}
template <class T, int N>
HIP_vector_type<T, N>& operator++(HIP_vector_type<T, N>& a) {
    return a += T{1};
}
template <class T, int N>
HIP_vector_type<T, N>& operator--(HIP_vector_type<T, N>& a) {
    return a -= T{1};
}
template <class T, int N>
bool operator==(const HIP_vector_type<T, N>& a, const HIP_vector_type<T, N>& b) {
    for (int i = 0; i < N; ++i)
        if (reinterpret_cast<const T*>(&a)[i] != reinterpret_cast<const T*>(&b)[i]) return false;
    return true;
}
template <class T, int N>
bool operator!=(const HIP_vector_type<T, N>& a, const HIP_vector_type<T, N>& b) {
    return !(a == b);
}

#define GFXEMU_VECTOR_OPERATOR(op)                                                                        \
    template <class T, int N>                                                                             \
    HIP_vector_type<T, N> operator op(HIP_vector_type<T, N> a, const HIP_vector_type<T, N>& b) {          \
        for (int i = 0; i < N; ++i) reinterpret_cast<T*>(&a)[i] op## = reinterpret_cast<const T*>(&b)[i]; \
        return a;                                                                                         \
    }                                                                                                     \
    template <class T, int N>                                                                             \
    HIP_vector_type<T, N> operator op(HIP_vector_type<T, N> a, decltype(a.x) b) {                         \
        for (int i = 0; i < N; ++i) reinterpret_cast<T*>(&a)[i] op## = b;                                 \
        return a;                                                                                         \
    }                                                                                                     \
    template <class T, int N>                                                                             \
    HIP_vector_type<T, N> operator op(std::common_type_t<T> a, HIP_vector_type<T, N> b) {                 \
        for (int i = 0; i < N; ++i) reinterpret_cast<T*>(&b)[i] = a op reinterpret_cast<T*>(&b)[i];       \
        return b;                                                                                         \
    }                                                                                                     \
    template <class T, int N, class U>                                                                    \
    HIP_vector_type<T, N>& operator op## = (HIP_vector_type<T, N> & a, const U& b) {                      \
        return a = a op b;                                                                                \
    }
GFXEMU_VECTOR_OPERATOR(+)
GFXEMU_VECTOR_OPERATOR(-)
GFXEMU_VECTOR_OPERATOR(*)
GFXEMU_VECTOR_OPERATOR(/)
GFXEMU_VECTOR_OPERATOR(%)
GFXEMU_VECTOR_OPERATOR(&)
GFXEMU_VECTOR_OPERATOR(|)
GFXEMU_VECTOR_OPERATOR(^)
GFXEMU_VECTOR_OPERATOR(<<)
GFXEMU_VECTOR_OPERATOR(>>)
#undef GFXEMU_VECTOR_OPERATOR
#endif

#define GFXEMU_VECTORS(name, T)                                        \
    using name##1 = HIP_vector_type<T, 1>;                             \
    using name##2 = HIP_vector_type<T, 2>;                             \
    using name##3 = HIP_vector_type<T, 3>;                             \
    using name##4 = HIP_vector_type<T, 4>;                             \
    inline name##1 make_##name##1(T x) { return {x}; }                 \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
#if GFXEMU_CUDA
GFXEMU_VECTORS(char, signed char)
#else
GFXEMU_VECTORS(char, char)
#endif
GFXEMU_VECTORS(uchar, unsigned char)
GFXEMU_VECTORS(short, short)
GFXEMU_VECTORS(ushort, unsigned short)
GFXEMU_VECTORS(int, int)
GFXEMU_VECTORS(uint, unsigned)
GFXEMU_VECTORS(long, long)
GFXEMU_VECTORS(ulong, unsigned long)
GFXEMU_VECTORS(longlong, long long)
GFXEMU_VECTORS(ulonglong, unsigned long long)
GFXEMU_VECTORS(float, float)
GFXEMU_VECTORS(double, double)
#undef GFXEMU_VECTORS

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 sizes) : dim3(sizes.x, sizes.y, sizes.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
