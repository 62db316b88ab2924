// Atomic updates of memory. The lanes of a wave take their turns in order.
#include <algorithm>
#include <cmath>

#include "../arithmetic/narrow.h"
#include "access.h"

namespace gfxsim {
namespace {

// The new value in memory. `second` is the value to compare with, or what mskor sets.
using Update = u64 (*)(u64 old, u64 data, u64 second);

struct Atomic {
    std::string_view names;     // Behind global_atomic_ and the like: gfx11's, then others.
    std::string_view ds_names;  // Behind ds_; those that return the old value have _rtn before the type.
    u8 bytes;
    Update update;
    bool has_second = false;
};

template <class Function, class T>
T operand_type(T (Function::*)(T, T) const);

template <class Function>
constexpr Atomic atomic(std::string_view names, std::string_view ds_names, Function) {
    using T = decltype(operand_type(&Function::operator()));
    return {names, ds_names, sizeof(T), [](u64 old, u64 data, u64) {
                const auto decode = [](u64 bits) { return Encoding<T>::decode(u32(bits), u32(bits >> 32)); };
                const T result = Function{}(decode(old), decode(data));
                return Encoding<T>::low(result) | (sizeof(T) == 8 ? u64(Encoding<T>::high(result)) << 32 : 0);
            }};
}

constexpr Update compare_and_swap = [](u64 old, u64 data, u64 expected) {
    return old == expected ? data : old;
};
constexpr Update mask_and_or = [](u64 old, u64 cleared, u64 set) { return (old & ~cleared) | set; };

// Unlike the host's, these order the zeros.
template <class T>
T smaller(T a, T b) {
    return a == b ? (std::signbit(a) ? a : b) : std::fmin(a, b);
}
template <class T>
T larger(T a, T b) {
    return -smaller(-a, -b);
}

constexpr Atomic atomics[] = {
    atomic("swap_b32 swap", "storexchg_b32 wrxchg_b32", [](u32, u32 data) { return data; }),
    atomic("swap_b64 swap_x2", "storexchg_b64 wrxchg_b64", [](u64, u64 data) { return data; }),
    {"cmpswap_b32 cmpswap", "cmpstore_b32 cmpst_b32", 4, compare_and_swap, true},
    {"cmpswap_b64 cmpswap_x2", "cmpstore_b64 cmpst_b64", 8, compare_and_swap, true},
    {"", "mskor_b32", 4, mask_and_or, true},
    {"", "mskor_b64", 8, mask_and_or, true},
    atomic("add_u32 add", "add_u32", [](u32 old, u32 data) { return old + data; }),
    atomic("add_u64 add_x2", "add_u64", [](u64 old, u64 data) { return old + data; }),
    atomic("sub_u32 sub", "sub_u32", [](u32 old, u32 data) { return old - data; }),
    atomic("sub_u64 sub_x2", "sub_u64", [](u64 old, u64 data) { return old - data; }),
    atomic("", "rsub_u32", [](u32 old, u32 data) { return data - old; }),
    atomic("", "rsub_u64", [](u64 old, u64 data) { return data - old; }),
    atomic("csub_u32 csub sub_clamp_u32", "sub_clamp_u32",
           [](u32 old, u32 data) { return old - std::min(old, data); }),
    atomic("cond_sub_u32", "cond_sub_u32", [](u32 old, u32 data) { return old >= data ? old - data : old; }),
    atomic("inc_u32 inc", "inc_u32", [](u32 old, u32 last) { return old >= last ? 0 : old + 1; }),
    atomic("inc_u64 inc_x2", "inc_u64", [](u64 old, u64 last) { return old >= last ? 0 : old + 1; }),
    atomic("dec_u32 dec", "dec_u32",
           [](u32 old, u32 last) { return old == 0 || old > last ? last : old - 1; }),
    atomic("dec_u64 dec_x2", "dec_u64",
           [](u64 old, u64 last) { return old == 0 || old > last ? last : old - 1; }),
    atomic("min_i32 smin", "min_i32", [](i32 old, i32 data) { return std::min(old, data); }),
    atomic("min_i64 smin_x2", "min_i64", [](i64 old, i64 data) { return std::min(old, data); }),
    atomic("min_u32 umin", "min_u32", [](u32 old, u32 data) { return std::min(old, data); }),
    atomic("min_u64 umin_x2", "min_u64", [](u64 old, u64 data) { return std::min(old, data); }),
    atomic("max_i32 smax", "max_i32", [](i32 old, i32 data) { return std::max(old, data); }),
    atomic("max_i64 smax_x2", "max_i64", [](i64 old, i64 data) { return std::max(old, data); }),
    atomic("max_u32 umax", "max_u32", [](u32 old, u32 data) { return std::max(old, data); }),
    atomic("max_u64 umax_x2", "max_u64", [](u64 old, u64 data) { return std::max(old, data); }),
    atomic("and_b32 and", "and_b32", [](u32 old, u32 data) { return old & data; }),
    atomic("and_b64 and_x2", "and_b64", [](u64 old, u64 data) { return old & data; }),
    atomic("or_b32 or", "or_b32", [](u32 old, u32 data) { return old | data; }),
    atomic("or_b64 or_x2", "or_b64", [](u64 old, u64 data) { return old | data; }),
    atomic("xor_b32 xor", "xor_b32", [](u32 old, u32 data) { return old ^ data; }),
    atomic("xor_b64 xor_x2", "xor_b64", [](u64 old, u64 data) { return old ^ data; }),
    atomic("add_f32", "add_f32", [](f32 old, f32 data) { return old + data; }),
    atomic("add_f64", "add_f64", [](f64 old, f64 data) { return old + data; }),
    atomic("min_f32 min_num_f32 fmin", "min_f32 min_num_f32",
           [](f32 old, f32 data) { return smaller(old, data); }),
    atomic("max_f32 max_num_f32 fmax", "max_f32 max_num_f32",
           [](f32 old, f32 data) { return larger(old, data); }),
    atomic("min_f64 fmin_x2", "min_f64 min_num_f64", [](f64 old, f64 data) { return smaller(old, data); }),
    atomic("max_f64 fmax_x2", "max_f64 max_num_f64", [](f64 old, f64 data) { return larger(old, data); }),
    atomic("pk_add_f16", "pk_add_f16",
           [](Pair<f16> old, Pair<f16> data) {
               return Pair<f16>{to_f16(widen(old.low) + widen(data.low)),
                                to_f16(widen(old.high) + widen(data.high))};
           }),
    atomic("pk_add_bf16", "pk_add_bf16",
           [](Pair<bf16> old, Pair<bf16> data) {
               return Pair<bf16>{to_bf16(widen(old.low) + widen(data.low)),
                                 to_bf16(widen(old.high) + widen(data.high))};
           }),
};

// The memory controllers of gfx908 and gfx90a know no f32 denormals.
u64 add_f32_flushing(u64 old, u64 data, u64) {
    const auto flushed = [](u64 bits) { return u32(bits & 0x7f800000 ? bits : bits & 0x80000000); };
    return flushed(std::bit_cast<u32>(std::bit_cast<f32>(flushed(old)) + std::bit_cast<f32>(flushed(data))));
}

struct AtomicStep {
    Access access;
    Update update;
    Rows second, result;

    template <class T>
    T update_lane(Wave& wave, unsigned lane, u64 data, u64 other) const {
        const Location at = access.locate(wave, lane);
        if (at.address % sizeof(T)) access.fault(lane, at, sizeof(T), "which is not aligned");
        T old;
        if (at.space == Space::global) {
            const bool host_shares =
                access.checked(wave, lane, at.address, sizeof(T)).kind != Allocation::Kind::device;
            T* value = reinterpret_cast<T*>(at.address);
            old = __atomic_load_n(value, __ATOMIC_RELAXED);
            if (!host_shares) return *value = T(update(old, data, other)), old;
            while (!__atomic_compare_exchange_n(value, &old, T(update(old, data, other)), false,
                                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
            }
        } else if (at.space == Space::lds && at.address + sizeof(T) <= wave.lds_bytes) {
            T& value = *reinterpret_cast<T*>(wave.lds + at.address);
            old = value;
            value = T(update(old, data, other));
        } else {
            access.read(wave, lane, reinterpret_cast<std::byte*>(&old));
            const T value = T(update(old, data, other));
            access.write(wave, lane, reinterpret_cast<const std::byte*>(&value));
        }
        return old;
    }

    template <class T>
    [[gnu::noinline]] void update_lanes(Wave& wave) const {
        const u32 *data = wave.read(access.data), *others = wave.read(second);
        u32* results = wave.write(result);
        const auto value = [&](const u32* row, unsigned lane) {
            return row[lane] | (sizeof(T) == 8 ? u64(row[wave.size + lane]) << 32 : 0);
        };
        for_each_lane(wave.exec(), [&](unsigned lane) {
            const u64 old = update_lane<T>(wave, lane, value(data, lane), value(others, lane));
            results[lane] = u32(old);
            if (sizeof(T) == 8) results[wave.size + lane] = u32(old >> 32);
        });
    }

    void operator()(Wave& wave) const {
        access.bytes == 8 ? update_lanes<u64>(wave) : update_lanes<u32>(wave);
    }
};

// Only LDS says so in the name.
bool returns_old_value(Translator& t, MemoryVariant variant) {
    if (variant.segment == Segment::ds) return variant.option;
    const Modifiers& modifiers = t.modifiers();
    return modifiers.has("glc") || modifiers.has("sc0") ||
           modifiers.peek("th").value_or("").ends_with("RETURN");
}

void translate_atomic(Translator& t, const Definition& definition) {
    const auto variant = std::bit_cast<MemoryVariant>(definition.variant);
    const Atomic& atomic = atomics[variant.row];
    const bool returns = returns_old_value(t, variant);
    const bool is_buffer = variant.segment == Segment::buffer, is_ds = variant.segment == Segment::ds;
    const unsigned address = is_buffer || returns, data = is_buffer ? 0 : address + 1;
    const unsigned data_operands = is_buffer ? 0 : 1 + (is_ds && atomic.has_second);

    AtomicStep step{
        decode_access(t, variant.segment, Access::Kind::atomic, atomic.bytes, address, data_operands),
        atomic.update,
        {},
        returns ? t.vector_destination(t.operand(0)) : t.temporary(2)};
    step.second = step.access.data = t.vector_source(t.operand(data));
    if (atomic.has_second) {
        step.second =
            is_ds ? t.vector_source(t.operand(data + 1)) : t.after(step.access.data, atomic.bytes / 4);
    }
    // Before gfx11 renamed it, LDS took the value to compare with first.
    if (t.instruction().name.starts_with("ds_cmpst_")) std::swap(step.access.data, step.second);
    if (t.family() <= Family::gfx90a && !is_ds && atomic.names == "add_f32") step.update = add_f32_flushing;
    t.note(step.access);
    t.emit(step);
}

// add_u32 becomes add_rtn_u32.
std::string returning(std::string_view names) {
    std::string all;
    while (!names.empty()) {
        const std::string_view name = names.substr(0, names.find(' '));
        names.remove_prefix(std::min(name.size() + 1, names.size()));
        all.append(name).insert(all.rfind('_'), "_rtn").append(names.empty() ? "" : " ");
    }
    return all;
}

}  // namespace

void define_atomics(InstructionSet& set) {
    for (u8 row = 0; row < std::size(atomics); ++row) {
        const auto define = [&](const std::string& names, Segment segment, bool returns) {
            set.custom(names, translate_atomic, std::bit_cast<u32>(MemoryVariant{segment, row, returns}));
        };
        for (const auto& [segment, prefix] : segment_names) {
            if (segment == Segment::ds) {
                define(with_affixes(prefix, atomics[row].ds_names), segment, false);
                define(with_affixes(prefix, returning(atomics[row].ds_names)), segment, true);
            } else if (segment != Segment::scratch && !atomics[row].names.empty()) {
                define(with_affixes(std::string(prefix) + "atomic_", atomics[row].names), segment, false);
            }
        }
    }
}

}  // namespace gfxsim
