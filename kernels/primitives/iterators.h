// Inputs that are computed rather than stored. Like a pointer, each is read with a 64-bit index.
#pragma once

#include "operators.h"

namespace gfx {

template <class T> struct CountingIterator {
    T start;
    __device__ T operator[](int64_t index) const { return Sum{}(start, convert<T>(index)); }
};

template <class T> struct ConstantIterator {
    T value;
    __device__ T operator[](int64_t) const { return value; }
};

template <class Input, class Function> struct TransformIterator {
    Input input;
    Function function;
    __device__ auto operator[](int64_t index) const { return function(input[index]); }
};

// Pairs each value with its index.
template <class Input> struct ArgIndexIterator {
    Input input;
    __device__ auto operator[](int64_t index) const {
        return KeyValue<std::decay_t<decltype(input[index])>>{index, input[index]};
    }
};

template <class To> struct ConvertTo {
    template <class From> __device__ To operator()(From value) const { return convert<To>(value); }
};

}  // namespace gfx
