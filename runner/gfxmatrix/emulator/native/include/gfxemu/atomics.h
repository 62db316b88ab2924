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

enum {
    __HIP_MEMORY_SCOPE_SINGLETHREAD = 1,
    __HIP_MEMORY_SCOPE_WAVEFRONT,
    __HIP_MEMORY_SCOPE_WORKGROUP,
    __HIP_MEMORY_SCOPE_AGENT,
    __HIP_MEMORY_SCOPE_SYSTEM,
};
#define __hip_atomic_load(address, order, scope) __ldg(address)
#define __hip_atomic_store(address, value, order, scope) static_cast<void>(atomicExch(address, value))
#define __hip_atomic_exchange(address, value, order, scope) atomicExch(address, value)
#define __hip_atomic_fetch_add(address, value, order, scope) atomicAdd(address, value)
#define __hip_atomic_fetch_min(address, value, order, scope) atomicMin(address, value)
#define __hip_atomic_fetch_max(address, value, order, scope) atomicMax(address, value)
#define __hip_atomic_fetch_and(address, value, order, scope) atomicAnd(address, value)
#define __hip_atomic_fetch_or(address, value, order, scope) atomicOr(address, value)
#define __hip_atomic_fetch_xor(address, value, order, scope) atomicXor(address, value)
