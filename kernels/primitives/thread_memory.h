// Loads and stores of global memory with a cache policy. Each GPU family spells the policies differently.
#pragma once

#include "../common/wave.h"

namespace gfx {

enum class Cache {
    all_levels,  // CUDA's .ca and .wb
    global,      // .cg: bypass the compute unit's own cache
    streaming,   // .cs: will not be used again
    coherent,    // .cv and .wt: visible to the whole system
};

// Per family: the instruction for each word size, the suffix for each policy, and the wait for completion.
#if defined(__CUDA_ARCH__)
#define GFX_LOAD_POLICIES(X) X(all_levels, ".ca") X(global, ".cg") X(streaming, ".cs") X(coherent, ".cv")
#define GFX_STORE_POLICIES(X) X(all_levels, ".wb") X(global, ".cg") X(streaming, ".cs") X(coherent, ".wt")
#define GFX_WORDS(X, ...) \
    X(1, "u8", "u8", "r", __VA_ARGS__) X(2, "u16", "u16", "r", __VA_ARGS__) \
    X(4, "u32", "u32", "r", __VA_ARGS__) X(8, "u64", "u64", "l", __VA_ARGS__)
#define GFX_LOAD(size, policy) "ld" policy "." size " %0, [%1];"
#define GFX_STORE(size, policy) "st" policy "." size " [%0], %1;"
#define GFX_ADDRESS "l"

#elif defined(__HIP_DEVICE_COMPILE__)
#if defined(__GFX12__)
#define GFX_LOAD_POLICIES(X) \
    X(all_levels, "") X(global, "scope:SCOPE_DEV") X(streaming, "th:TH_LOAD_NT") X(coherent, "scope:SCOPE_SYS")
#define GFX_STORE_POLICIES(X) \
    X(all_levels, "") X(global, "scope:SCOPE_DEV") X(streaming, "th:TH_STORE_NT") X(coherent, "scope:SCOPE_SYS")
#define GFX_WAIT_FOR_LOAD "s_wait_loadcnt 0"
#define GFX_WAIT_FOR_STORE "s_wait_storecnt 0"
#elif defined(__GFX10__) || defined(__GFX11__)
#define GFX_LOAD_POLICIES(X) X(all_levels, "") X(global, "glc") X(streaming, "slc") X(coherent, "glc dlc")
#define GFX_STORE_POLICIES(X) X(all_levels, "") X(global, "glc") X(streaming, "glc slc") X(coherent, "glc dlc")
#define GFX_WAIT_FOR_LOAD "s_waitcnt vmcnt(0)"
#define GFX_WAIT_FOR_STORE "s_waitcnt_vscnt null, 0"
#else
#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__)
#define GFX_LOAD_POLICIES(X) X(all_levels, "") X(global, "sc1") X(streaming, "nt") X(coherent, "sc0 sc1")
#else
#define GFX_LOAD_POLICIES(X) X(all_levels, "") X(global, "glc") X(streaming, "glc slc") X(coherent, "glc")
#endif
#define GFX_STORE_POLICIES GFX_LOAD_POLICIES
#define GFX_WAIT_FOR_LOAD "s_waitcnt vmcnt(0)"
#define GFX_WAIT_FOR_STORE "s_waitcnt vmcnt(0)"
#endif

#if defined(__GFX11__) || defined(__GFX12__)
#define GFX_WORDS(X, ...) \
    X(1, "u8", "b8", "v", __VA_ARGS__) X(2, "u16", "b16", "v", __VA_ARGS__) \
    X(4, "b32", "b32", "v", __VA_ARGS__) X(8, "b64", "b64", "v", __VA_ARGS__)
#else
#define GFX_WORDS(X, ...) \
    X(1, "ubyte", "byte", "v", __VA_ARGS__) X(2, "ushort", "short", "v", __VA_ARGS__) \
    X(4, "dword", "dword", "v", __VA_ARGS__) X(8, "dwordx2", "dwordx2", "v", __VA_ARGS__)
#endif
// The compiler does not count memory operations inside assembly, so each waits for itself.
#define GFX_LOAD(size, policy) "global_load_" size " %0, %1, off " policy "\n" GFX_WAIT_FOR_LOAD
#define GFX_STORE(size, policy) "global_store_" size " %0, %1, off " policy "\n" GFX_WAIT_FOR_STORE
#define GFX_ADDRESS "v"
#endif

namespace detail {

// Words of under four bytes still occupy a whole register.
template <int Bytes> using Register = std::conditional_t<Bytes == 8, uint64_t, uint32_t>;

template <Cache Policy, int Bytes> __device__ inline Register<Bytes> load_word(const char* address) {
    Register<Bytes> word = 0;
#ifdef GFX_LOAD
#define GFX_WORD(bytes, load, store, constraint, name, suffix)  \
    if constexpr (Policy == Cache::name && Bytes == bytes)      \
        asm volatile(GFX_LOAD(load, suffix) : "=" constraint(word) : GFX_ADDRESS(address) : "memory");
#define GFX_POLICY(name, suffix) GFX_WORDS(GFX_WORD, name, suffix)
    GFX_LOAD_POLICIES(GFX_POLICY)
#undef GFX_WORD
#else  // the emulator has no caches
    __builtin_memcpy(&word, address, Bytes);
#endif
    return word;
}

template <Cache Policy, int Bytes> __device__ inline void store_word(char* address, Register<Bytes> word) {
#ifdef GFX_STORE
#define GFX_WORD(bytes, load, store, constraint, name, suffix)  \
    if constexpr (Policy == Cache::name && Bytes == bytes)      \
        asm volatile(GFX_STORE(store, suffix) : : GFX_ADDRESS(address), constraint(word) : "memory");
    GFX_STORE_POLICIES(GFX_POLICY)
#undef GFX_WORD
#undef GFX_POLICY
#else
    __builtin_memcpy(address, &word, Bytes);
#endif
}

// A value moves as words of its own alignment.
template <class T> struct Words {
    static constexpr int kBytes = alignof(T) < 8 ? alignof(T) : 8;
    static constexpr int kCount = sizeof(T) / kBytes;
};

}  // namespace detail

template <Cache Policy, class T> __device__ inline T thread_load(const T* address) {
    constexpr int kBytes = detail::Words<T>::kBytes;
    T value;
#pragma unroll
    for (int i = 0; i < detail::Words<T>::kCount; ++i) {
        const auto word = detail::load_word<Policy, kBytes>(reinterpret_cast<const char*>(address) + i * kBytes);
        __builtin_memcpy(reinterpret_cast<char*>(&value) + i * kBytes, &word, kBytes);
    }
    return value;
}

template <Cache Policy, class T> __device__ inline void thread_store(T* address, T value) {
    constexpr int kBytes = detail::Words<T>::kBytes;
#pragma unroll
    for (int i = 0; i < detail::Words<T>::kCount; ++i) {
        detail::Register<kBytes> word = 0;
        __builtin_memcpy(&word, reinterpret_cast<const char*>(&value) + i * kBytes, kBytes);
        detail::store_word<Policy, kBytes>(reinterpret_cast<char*>(address) + i * kBytes, word);
    }
}

}  // namespace gfx
