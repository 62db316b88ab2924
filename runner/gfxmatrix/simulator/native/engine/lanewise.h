// Turns a function on one lane's values into a step. The step sees only rows and masks: whatever else an
// instruction asks for is done by steps before and after it, which all instructions share (lanewise.cpp).
#pragma once

#include <utility>

#include "step.h"

namespace gfxsim {

// A definition may take this as its first parameter.
struct Context {
    Mode mode;
    u16 modifiers[2];  // Those named by Definition::with, in that order; zero where absent.
};

inline constexpr unsigned max_sources = 4;

struct Signature {
    ValueType result;
    bool flagged = false;
    u8 source_count = 0;
    ValueType sources[max_sources];
};

struct LaneOperands {
    Rows destination;
    Rows sources[max_sources];
    ScalarRegister active;  // The lanes to write.
    ScalarRegister flags_in, flags_out;
    bool keeps_other_half;  // Of a 16-bit result's register.
    u8 destination_shift;   // These place 16-bit values.
    u8 source_shifts[max_sources];
    Context context;
};

struct ScalarOperands {
    ScalarSource sources[3];
    Context context;
    ScalarRegister destination;
};

// A definition's function, compiled.
struct Operation {
    Handler handler = nullptr;
    Signature signature;
};

namespace detail {

template <class T>
GFXSIM_INLINE T lane_value(const u32* row, unsigned lane, unsigned wave_size, unsigned shift, u32 flags) {
    if constexpr (std::is_same_v<T, bool>) {
        return flags & simd::lane_bit[lane];
    } else if constexpr (Encoding<T>::type.bits() == 64) {
        return Encoding<T>::decode(row[lane], (row + wave_size)[lane]);
    } else {
        return Encoding<T>::decode(Encoding<T>::type.bits() == 16 ? row[lane] >> shift : row[lane], 0);
    }
}

template <class T>
GFXSIM_INLINE T scalar_value(const Wave& wave, const ScalarSource& source) {
    if constexpr (std::is_same_v<T, bool>) {
        return wave.scalars[sgpr::scc];
    } else if constexpr (Encoding<T>::type.bits() == 64) {
        return std::bit_cast<T>(wave.read64(source));
    } else {
        return Encoding<T>::decode(wave.read32(source), 0);
    }
}

template <class Function, bool takes_context, class Result, class Indices, class... Sources>
struct Compiled;

template <class Function, bool takes_context, class Result, std::size_t... index, class... Sources>
struct Compiled<Function, takes_context, Result, std::index_sequence<index...>, Sources...> {
    static constexpr unsigned result_bits = Encoding<Result>::type.bits();
    static constexpr Signature signature{
        Encoding<Result>::type, is_flagged<Result>, sizeof...(Sources), {Encoding<Sources>::type...}};

    GFXSIM_INLINE static Result call([[maybe_unused]] Context context, Sources... values) {
        if constexpr (takes_context) {
            return Function{}(context, values...);
        } else {
            return Function{}(values...);
        }
    }

    [[gnu::flatten]] static const Step* on_lanes(Wave& wave, const Step* step) {
        const LaneOperands& operands = StepWith<LaneOperands>::of(step);
        const std::size_t size = wave.size;
        const u32* const rows[] = {wave.read(operands.sources[index])...};
        u32* const destination = wave.write(operands.destination);
        const u32 *const actives = &wave.scalars[operands.active], *const masks =
                                                                       &wave.scalars[operands.flags_in];
        u32* const results = &wave.scalars[operands.flags_out];
        std::size_t word = 0;
        do {
            const std::size_t first = word * simd::group;
            const u32 active = actives[word], flags_in = masks[word];
            alignas(64) u32 low[simd::group], high[simd::group], flags[simd::group];
            for (unsigned lane = 0; lane < simd::group; ++lane) {
                // Not const, or g++ 12 keeps a struct in memory and does not vectorise.
                Result result =
                    call(operands.context, lane_value<Sources>(rows[index] + first, lane, size,
                                                               operands.source_shifts[index], flags_in)...);
                if constexpr (result_bits == 0) flags[lane] = result ? ~0u : 0;
                if constexpr (is_flagged<Result>) flags[lane] = result.flag ? ~0u : 0;
                if constexpr (result_bits != 0) low[lane] = Encoding<Result>::low(result);
                if constexpr (result_bits == 64) high[lane] = Encoding<Result>::high(result);
            }
            if constexpr (result_bits == 16) {
                const u32 kept = operands.keeps_other_half ? 0xffff0000 >> operands.destination_shift : 0;
                for (unsigned lane = 0; lane < simd::group; ++lane) {
                    low[lane] =
                        low[lane] << operands.destination_shift | ((destination + first)[lane] & kept);
                }
            }
            if constexpr (result_bits != 0) simd::store_where(active, destination + first, low);
            if constexpr (result_bits == 64) simd::store_where(active, destination + size + first, high);
            if constexpr (result_bits == 0 || is_flagged<Result>) {
                results[word] = simd::mask_of(flags) & active;
            }
        } while (++word * simd::group < size);
        return StepWith<LaneOperands>::go_on(wave, step);
    }

    [[gnu::flatten]] static const Step* on_scalars(Wave& wave, const Step* step) {
        const ScalarOperands& operands = StepWith<ScalarOperands>::of(step);
        const Result result = call(operands.context, scalar_value<Sources>(wave, operands.sources[index])...);
        if constexpr (result_bits == 0) wave.scalars[sgpr::scc] = result;
        if constexpr (is_flagged<Result>) wave.scalars[sgpr::scc] = result.flag;
        if constexpr (result_bits != 0) wave.scalars[operands.destination] = Encoding<Result>::low(result);
        if constexpr (result_bits == 64)
            wave.scalars[operands.destination + 1] = Encoding<Result>::high(result);
        return StepWith<ScalarOperands>::go_on(wave, step);
    }
};

template <class Function, class Call = decltype(&Function::operator())>
struct Compile;

template <class Function, class Result, class... Sources>
struct Compile<Function, Result (Function::*)(Sources...) const>
    : Compiled<Function, false, Result, std::index_sequence_for<Sources...>, Sources...> {};

template <class Function, class Result, class... Sources>
struct Compile<Function, Result (Function::*)(Context, Sources...) const>
    : Compiled<Function, true, Result, std::index_sequence_for<Sources...>, Sources...> {};

// The function on Pairs that applies `Function` to the low halves and to the high halves.
template <class Function, class Call = decltype(&Function::operator())>
struct OnBothHalves;

template <class Function, class Result, class... Sources>
struct OnBothHalves<Function, Result (Function::*)(Sources...) const> {
    Pair<Result> operator()(Pair<Sources>... pairs) const {
        return {Function{}(pairs.low...), Function{}(pairs.high...)};
    }
};

template <class Function, class Result, class... Sources>
struct OnBothHalves<Function, Result (Function::*)(Context, Sources...) const> {
    Pair<Result> operator()(Context context, Pair<Sources>... pairs) const {
        return {Function{}(context, pairs.low...), Function{}(context, pairs.high...)};
    }
};

}  // namespace detail

template <class Function>
inline constexpr Operation lane_operation{detail::Compile<Function>::on_lanes,
                                          detail::Compile<Function>::signature};

template <class Function>
inline constexpr Operation scalar_operation{detail::Compile<Function>::on_scalars,
                                            detail::Compile<Function>::signature};

// The packed form of a function on single values.
template <class Function>
constexpr detail::OnBothHalves<Function> packed(Function) {
    return {};
}

}  // namespace gfxsim
