// A generated kernel takes turns between steps that each thread runs alone, and exchanges among threads.
// On a GPU a Workgroup is one thread's view, and uses HIP. On the host it holds all the threads, and says
// in plain loops what each exchange means.
#pragma once

#include "values.h"

// THREADS, BLOCKS, INPUT_ROWS and OUTPUT_ROWS come from the program. A row has a word for each thread.
struct Thread {
    const u64* inputs;
    u64* outputs;
    u32 id;
    u64 history = 0;    // A hash of the values that this thread has noted.
    u32 where = 0;      // In the next exchange: the lane, distance or cell that it names,
    bool joins = true;  // and whether it takes part.

    template <class T>
    FUNCTION T own(u32 row) const {
        return shared<T>(row, id);
    }
    template <class T>
    FUNCTION T shared(u32 row, u32 column) const {
        return *reinterpret_cast<const T*>(inputs + row * THREADS + column);
    }
    template <class T>
    FUNCTION void note(T value) {
        history = history * 33 + bits(value);
    }
    template <class T>
    FUNCTION void put(u32 row, T value) const {
        outputs[row * THREADS + id] = bits(value);
    }
};

enum class Shuffle { index, up, down, butterfly };
enum class Vote { ballot, any, all };
enum class Memory { lds, global };
enum class Atomic { add, min, max, both, either, differ };

// A float that sums exactly, in any order.
template <class T>
FUNCTION T addend(T value) {
    if constexpr (is_float<T>) return T(i32(bits(value) % 1021) - 510);
    return value;
}

#ifdef __HIP__

template <class State>
struct Workgroup {
    State thread;
    u32x4* lds;

    template <void (State::*step)()>
    FUNCTION void each() {
        (thread.*step)();
    }

    template <Shuffle kind, int width, class T>
    FUNCTION void shuffle(T State::* to, T State::* from) {
        const u32 where = thread.where % width;
        if (kind == Shuffle::index) thread.*to = __shfl(thread.*from, where, width);
        if (kind == Shuffle::up) thread.*to = __shfl_up(thread.*from, where, width);
        if (kind == Shuffle::down) thread.*to = __shfl_down(thread.*from, where, width);
        if (kind == Shuffle::butterfly) thread.*to = __shfl_xor(thread.*from, where, width);
    }

    template <Vote kind>
    FUNCTION void vote() {
        if (!thread.joins) return;
        const bool yes = thread.where & 1;
        thread.note(kind == Vote::ballot ? u64(__ballot(yes)) : kind == Vote::any ? __any(yes) : __all(yes));
    }

    template <Memory memory, class T>
    FUNCTION void exchange(T State::* to, T State::* from) {
        T* cells = cells_in<memory, T>();
        cells[thread.id] = thread.*from;
        __syncthreads();
        if (thread.joins) thread.*to = cells[thread.where % THREADS];
        __syncthreads();
    }

    template <Memory memory, Atomic kind, int count, class T>
    FUNCTION void atomic(T State::* to, T State::* from) {
        T *cells = cells_in<memory, T>(), *cell = cells + thread.where % count;
        const T value = addend(thread.*from);
        if (thread.id < count) cells[thread.id] = addend(thread.*to);
        __syncthreads();
        if (thread.joins) {
            if constexpr (kind == Atomic::add) atomicAdd(cell, value);
            if constexpr (kind == Atomic::min) atomicMin(cell, value);
            if constexpr (kind == Atomic::max) atomicMax(cell, value);
            if constexpr (kind == Atomic::both) atomicAnd(cell, value);
            if constexpr (kind == Atomic::either) atomicOr(cell, value);
            if constexpr (kind == Atomic::differ) atomicXor(cell, value);
        }
        __threadfence();
        __syncthreads();
        thread.*to = cells[thread.id % count];
        __syncthreads();
    }

    // The outputs serve as global memory until the last step fills them.
    template <Memory memory, class T>
    FUNCTION T* cells_in() {
        return memory == Memory::lds ? reinterpret_cast<T*>(lds) : reinterpret_cast<T*>(thread.outputs);
    }
};

#define KERNEL(name, State)                                                                   \
    extern "C" __global__ void name(const u64* __restrict inputs, u64* outputs) {             \
        __shared__ u32x4 lds[THREADS];                                                        \
        Workgroup<State> group{{{inputs + blockIdx.x * INPUT_ROWS * THREADS,                  \
                                 outputs + blockIdx.x * OUTPUT_ROWS * THREADS, threadIdx.x}}, \
                               lds};                                                          \
        State::run(group);                                                                    \
    }

#else

#include <stdio.h>
#include <stdlib.h>

inline u32 wave_size;
inline u64 all_inputs[BLOCKS][INPUT_ROWS * THREADS];

template <class State>
struct Workgroup {
    State threads[THREADS];

    template <void (State::*step)()>
    void each() {
        for (State& thread : threads) (thread.*step)();
    }

    template <Shuffle kind, int width, class T>
    void shuffle(T State::* to, T State::* from) {
        const Workgroup before = *this;
        for (State& thread : threads) {
            const u32 where = thread.where % width, lane = thread.id % width;
            const u32 lanes[] = {where, lane - where, lane + where, lane ^ where}, source = lanes[int(kind)];
            thread.*to = before.threads[source < width ? thread.id - lane + source : thread.id].*from;
        }
    }

    template <Vote kind>
    void vote() {
        for (State* wave = threads; wave < threads + THREADS; wave += wave_size) {
            u64 voters = 0, yes = 0;
            for (u32 lane = 0; lane < wave_size; ++lane) {
                voters |= u64(wave[lane].joins) << lane;
                yes |= u64(wave[lane].joins && wave[lane].where & 1) << lane;
            }
            for (u32 lane = 0; lane < wave_size; ++lane) {
                if (wave[lane].joins)
                    wave[lane].note(kind == Vote::ballot ? yes
                                    : kind == Vote::any  ? yes != 0
                                                         : yes == voters);
            }
        }
    }

    template <Memory, class T>
    void exchange(T State::* to, T State::* from) {
        const Workgroup before = *this;
        for (State& thread : threads) {
            if (thread.joins) thread.*to = before.threads[thread.where % THREADS].*from;
        }
    }

    template <Memory, Atomic kind, int count, class T>
    void atomic(T State::* to, T State::* from) {
        T cells[count];
        for (int at = 0; at < count; ++at) cells[at] = addend(threads[at].*to);
        for (State& thread : threads) {
            if (!thread.joins) continue;
            T &cell = cells[thread.where % count], value = addend(thread.*from);
            if constexpr (kind == Atomic::add) cell += value;
            if constexpr (kind == Atomic::min) cell = least(cell, value);
            if constexpr (kind == Atomic::max) cell = greatest(cell, value);
            if constexpr (kind == Atomic::both) cell &= value;
            if constexpr (kind == Atomic::either) cell |= value;
            if constexpr (kind == Atomic::differ) cell ^= value;
        }
        for (State& thread : threads) thread.*to = cells[thread.id % count];
    }
};

template <class State>
void run_on_host() {
    for (const u64* inputs : all_inputs) {
        u64 outputs[OUTPUT_ROWS * THREADS];
        Workgroup<State> group{};
        for (u32 id = 0; id < THREADS; ++id) group.threads[id] = {{inputs, outputs, id}};
        State::run(group);
        fwrite(outputs, sizeof outputs, 1, stdout);
    }
}

inline void (*kernels[1000])();
inline int kernel_count;
#define KERNEL(name, State) const auto name = kernels[kernel_count++] = run_on_host<State>;

// PROGRAM WAVE_SIZE < input > output, as from launch.cpp with all the kernels.
int main(int, char** words) {
    wave_size = atoi(words[1]);
    if (fread(all_inputs, sizeof all_inputs, 1, stdin) != 1) return 1;
    for (int at = 0; at < kernel_count; ++at) kernels[at]();
}

#endif
