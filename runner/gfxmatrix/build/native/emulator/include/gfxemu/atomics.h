// One lane runs at a time and is never interrupted, so a plain read and write is atomic.
#pragma once

#include <type_traits>

// The operand's type follows the address, as it would with HIP's overloads.
#define GFXEMU_ATOMIC(name, updated)                                          \
    template <class T> T name(T* address, std::common_type_t<T> value) {      \
        const T old = *address;                                               \
        *address = updated;                                                   \
        return old;                                                           \
    }                                                                         \
    template <class T> T name##_system(T* address, std::common_type_t<T> value) { return name(address, value); }
GFXEMU_ATOMIC(atomicAdd, old + value)
GFXEMU_ATOMIC(unsafeAtomicAdd, old + value)
GFXEMU_ATOMIC(atomicSub, old - value)
GFXEMU_ATOMIC(atomicExch, value)
GFXEMU_ATOMIC(atomicMin, value < old ? value : old)
GFXEMU_ATOMIC(atomicMax, value > old ? value : old)
GFXEMU_ATOMIC(atomicAnd, old & value)
GFXEMU_ATOMIC(atomicOr, old | value)
GFXEMU_ATOMIC(atomicXor, old ^ value)
GFXEMU_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
GFXEMU_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef GFXEMU_ATOMIC

template <class T> T atomicCAS(T* address, std::common_type_t<T> expected, std::common_type_t<T> value) {
    const T old = *address;
    if (__builtin_memcmp(&old, &expected, sizeof old) == 0) *address = value;
    return old;
}
