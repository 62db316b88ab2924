// One lane runs at a time and is never interrupted, so a plain read and write is atomic.
#pragma once

#include <type_traits>

#include "dialect.h"

namespace gfxemu {

template <class T, class... Types>
constexpr bool kIsOneOf = (std::is_same_v<T, Types> || ...);

// Which types each kind of atomic is declared for. A host cell takes any.
constexpr bool kAnyAtomic = !GFXEMU_AMD && !GFXEMU_CUDA;
template <class T>
constexpr bool kIsWord =
    kIsOneOf<T, int, unsigned, unsigned long long> || (GFXEMU_AMD && kIsOneOf<T, unsigned long>);
template <class T>
constexpr bool kIsReal = kIsOneOf<T, float, double>;
template <class T>
constexpr bool kIsAmdReal = GFXEMU_AMD && kIsReal<T>;
template <class T>
constexpr bool kHasAdd = kIsWord<T> || kIsReal<T>;
template <class T>
constexpr bool kHasSub = GFXEMU_AMD ? kHasAdd<T> : kIsOneOf<T, int, unsigned>;
template <class T>
constexpr bool kHasExchange = kIsWord<T> || kIsAmdReal<T> || kIsOneOf<T, float>;
template <class T>
constexpr bool kHasExtremes = kIsWord<T> || kIsAmdReal<T> || kIsOneOf<T, long long>;
template <class T>
constexpr bool kHasBitwise = kIsWord<T> || (GFXEMU_CUDA && kIsOneOf<T, long long>);
template <class T>
constexpr bool kHasSwap =
    kIsWord<T> || kIsAmdReal<T> || (!GFXEMU_HIP_BEFORE(7, 0) && kIsOneOf<T, unsigned short>);
template <class T>
constexpr bool kHasCounter = kIsOneOf<T, unsigned>;

template <class T, class Update>
T update(T* address, Update updated) {
    const T old = *address;
    *address = updated(old);
    return old;
}

}  // namespace gfxemu

// Templates, so that a project's own overload wins. The operand's type follows the address.
#define GFXEMU_ATOMIC(name, has, updated)                                                         \
    template <class T>                                                                            \
    std::enable_if_t<gfxemu::kAnyAtomic || gfxemu::has<T>, T> name(T* address,                    \
                                                                   std::common_type_t<T> value) { \
        return gfxemu::update(address, [=](T old) { return updated; });                           \
    }
#define GFXEMU_SWAP(name)                                                                                 \
    template <class T>                                                                                    \
    std::enable_if_t<gfxemu::kAnyAtomic || gfxemu::kHasSwap<T>, T> name(                                  \
        T* address, std::common_type_t<T> expected, std::common_type_t<T> value) {                        \
        return gfxemu::update(                                                                            \
            address, [=](T old) { return __builtin_memcmp(&old, &expected, sizeof old) ? old : value; }); \
    }
#define GFXEMU_ATOMICS(scope)                                                \
    GFXEMU_ATOMIC(atomicAdd##scope, kHasAdd, old + value)                    \
    GFXEMU_ATOMIC(atomicSub##scope, kHasSub, old - value)                    \
    GFXEMU_ATOMIC(atomicExch##scope, kHasExchange, (void(old), value))       \
    GFXEMU_ATOMIC(atomicMin##scope, kHasExtremes, value < old ? value : old) \
    GFXEMU_ATOMIC(atomicMax##scope, kHasExtremes, value > old ? value : old) \
    GFXEMU_ATOMIC(atomicAnd##scope, kHasBitwise, old& value)                 \
    GFXEMU_ATOMIC(atomicOr##scope, kHasBitwise, old | value)                 \
    GFXEMU_ATOMIC(atomicXor##scope, kHasBitwise, old ^ value)                \
    GFXEMU_SWAP(atomicCAS##scope)
GFXEMU_ATOMICS()
GFXEMU_ATOMICS(_system)
GFXEMU_ATOMIC(atomicInc, kHasCounter, old >= value ? 0 : old + 1)
GFXEMU_ATOMIC(atomicDec, kHasCounter, old == 0 || old > value ? value : old - 1)
#if GFXEMU_CUDA
GFXEMU_ATOMICS(_block)
#else
GFXEMU_ATOMIC(unsafeAtomicAdd, kIsReal, old + value)
GFXEMU_ATOMIC(unsafeAtomicMin, kIsReal, value < old ? value : old)
GFXEMU_ATOMIC(unsafeAtomicMax, kIsReal, value > old ? value : old)
GFXEMU_ATOMIC(safeAtomicAdd, kIsReal, old + value)
GFXEMU_ATOMIC(safeAtomicMin, kIsReal, value < old ? value : old)
GFXEMU_ATOMIC(safeAtomicMax, kIsReal, value > old ? value : old)
inline void atomicAddNoRet(float* address, float value) { *address += value; }
#endif
#undef GFXEMU_ATOMICS
#undef GFXEMU_SWAP
#undef GFXEMU_ATOMIC
