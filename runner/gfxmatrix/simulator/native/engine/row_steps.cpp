#include "row_steps.h"

#include <algorithm>

namespace gfxsim {
namespace {

// Where a float's parts are in the register that has its sign.
struct FloatLayout {
    u32 sign, exponent, fraction;

    FloatLayout(ValueType type, unsigned shift) {
        const unsigned width = std::min<unsigned>(type.element_bits, 32);
        const bool is_half = type.element_bits == 16 && type.kind == ValueType::Kind::ieee_float;
        const unsigned exponent_bits = type.element_bits == 64 ? 11 : is_half ? 5 : 8;
        sign = 1u << (width - 1) << shift;
        exponent = sign - (sign >> exponent_bits);
        fraction = (sign >> exponent_bits) - (1u << shift);
    }
    u32 exponent_unit() const { return exponent & -exponent; }
    u32 one() const { return exponent >> 1 & exponent; }
};

// `top` has the sign and the exponent; `rest` is the other word of an f64.
GFXSIM_INLINE void change_float(u32& top, u32& rest, FloatLayout layout, FloatChanges changes,
                                bool nan_to_zero) {
    u32 sign = top & layout.sign, magnitude = top & (layout.exponent | layout.fraction);
    const bool is_nan = (magnitude | (rest != 0)) > layout.exponent;
    const auto become = [&](bool condition, u32 value) {
        magnitude = condition ? value : magnitude;
        rest = condition ? 0 : rest;
    };
    become(changes.flush & (magnitude < layout.exponent_unit()), 0);

    const bool scales = (changes.exponent_step != 0) & (magnitude < layout.exponent);
    const u32 scaled = magnitude + u32(changes.exponent_step) * layout.exponent_unit();
    const bool vanishes = scales & (std::min(magnitude, scaled) < layout.exponent_unit());
    magnitude = scales ? scaled : magnitude;
    become(scales & (scaled >= layout.exponent), layout.exponent);
    become(vanishes, 0);

    const bool clamps = changes.clamp & (!is_nan | nan_to_zero);
    become(clamps & ((sign != 0) | is_nan), 0);
    become(clamps & (magnitude >= layout.one()), layout.one());
    sign = (clamps | vanishes) ? 0 : sign;
    top = (top & ~(layout.sign | layout.exponent | layout.fraction)) | sign | magnitude;
}

void emit_change_float(Translator& t, Rows top, Rows rest, FloatLayout layout, FloatChanges changes) {
    t.emit([=, nan_to_zero = t.mode().clamps_nan_to_zero()](Wave& wave) {
        u32* __restrict tops = wave.write(top);
        u32* __restrict rests = wave.write(rest);
        for (unsigned lane = 0; lane < wave.size; ++lane) {
            change_float(tops[lane], rests[lane], layout, changes, nan_to_zero);
        }
    });
}

// A register past the last is no fault: compilers index speculatively.
GFXSIM_INLINE std::optional<Rows> indexed(const Wave& wave, unsigned base, u32 index_bits, unsigned rows) {
    const u64 index = u64(base) + (wave.scalars[sgpr::m0] & index_bits);
    if (index + rows > vector_registers) return std::nullopt;
    return register_rows(unsigned(index), wave.size);
}

GFXSIM_INLINE void copy_rows(Wave& wave, Rows to, Rows from, unsigned rows, u64 lanes) {
    for (unsigned row = 0; row < rows; ++row) {
        wave.write_where(lanes, wave.write(to) + row * wave.size, wave.read(from) + row * wave.size);
    }
}

}  // namespace

void emit_copy(Translator& t, Rows to, Rows from, unsigned rows, ScalarRegister lanes) {
    t.emit([=](Wave& wave) { copy_rows(wave, to, from, rows, wave.pair(lanes)); });
}

void emit_insert(Translator& t, Rows to, Rows from, Field field, Surround surround, ScalarRegister lanes) {
    const u32 kept = surround == Surround::preserve ? ~field.mask() : 0;
    const u32 written = surround == Surround::sign ? ~0u << field.shift : field.mask();
    const u8 up = 32 - field.bits, down = up - field.shift;
    t.emit([=](Wave& wave) {
        for_each_group(wave, [&](std::size_t first) {
            u32* old = wave.write(to) + first;
            const u32* values = wave.read(from) + first;
            alignas(64) u32 merged[simd::group];
            for (unsigned lane = 0; lane < simd::group; ++lane) {
                merged[lane] = (u32(i32(values[lane] << up) >> down) & written) | (old[lane] & kept);
            }
            simd::store_where(wave.scalars[lanes + first / simd::group], old, merged);
        });
    });
}

void emit_indexed_write(Translator& t, unsigned base, u32 index_bits, Rows from, unsigned rows,
                        ScalarRegister lanes) {
    t.emit([=](Wave& wave) {
        if (const auto to = indexed(wave, base, index_bits, rows))
            copy_rows(wave, *to, from, rows, wave.pair(lanes));
    });
}

Rows emit_indexed_read(Translator& t, unsigned base, u32 index_bits, unsigned rows) {
    const Rows to = t.temporary(rows), first_register = t.vector_register(0);
    t.emit([=](Wave& wave) {
        copy_rows(wave, to, indexed(wave, base, index_bits, rows).value_or(first_register), rows, ~u64(0));
    });
    return to;
}

const Step* run_spread(Wave& wave, const Step* step) {
    const Spread& spread = StepWith<Spread>::of(step);
    for (unsigned row = 0; row < spread.rows; ++row) {
        u32* const lanes = wave.write(spread.to) + row * wave.size;
        const u32 value = wave.scalars[spread.from + row];
        simd::fill(lanes, value);
        if (wave.size > simd::group) simd::fill(lanes + simd::group, value);
    }
    return StepWith<Spread>::go_on(wave, step);
}

void emit_spread(Translator& t, Rows to, ScalarRegister from, unsigned rows) {
    if (rows > 2) throw Unsupported("a scalar for so wide an operand");
    t.emit(run_spread, Spread{to, from, u8(rows)});
}

const Step* run_extract(Wave& wave, const Step* step) {
    const Extract extract = StepWith<Extract>::of(step);
    const u32* values = wave.read(extract.from);
    const u32 kept = extract.sign_extends ? ~0u : ~0u >> extract.down;
    compute_row(wave, wave.write(extract.to), [&](std::size_t lane) {
        return u32(i32(values[lane] << extract.up) >> extract.down) & kept;
    });
    return StepWith<Extract>::go_on(wave, step);
}

Rows emit_extract(Translator& t, Rows from, Field field, bool sign_extend) {
    const Rows to = t.temporary(1);
    const u32 down = 32 - field.bits;
    t.emit(run_extract, Extract{to, from, down - field.shift, down, sign_extend});
    return to;
}

Rows emit_widen(Translator& t, Rows from, unsigned shift) {
    const Rows to = t.temporary(1);
    t.emit([=](Wave& wave) {
        const u32* values = wave.read(from);
        compute_row(wave, wave.write(to), [&](std::size_t lane) {
            return std::bit_cast<u32>(widen(f16{u16(values[lane] >> shift)}));
        });
    });
    return to;
}

Rows emit_pick_elements(Translator& t, Rows from, ValueType type, bool low_from_high, bool high_from_high) {
    const Rows to = t.temporary(type.registers());
    if (type.element_bits == 32) {
        t.emit([=, low = t.after(from, low_from_high), high = t.after(from, high_from_high)](Wave& wave) {
            wave.write_where(~u64(0), wave.write(to), wave.read(low));
            wave.write_where(~u64(0), wave.write(to) + wave.size, wave.read(high));
        });
        return to;
    }
    t.emit([=, low_shift = u8(16 * low_from_high), high_shift = u8(16 * high_from_high)](Wave& wave) {
        const u32* pairs = wave.read(from);
        compute_row(wave, wave.write(to), [&](std::size_t lane) {
            return (pairs[lane] >> low_shift & 0xffff) | pairs[lane] >> high_shift << 16;
        });
    });
    return to;
}

Rows emit_change_signs(Translator& t, Rows from, unsigned rows, u64 cleared, u64 flipped) {
    const Rows to = t.temporary(rows);
    t.emit([=](Wave& wave) {
        for (unsigned row = 0; row < rows; ++row) {
            const u32* values = wave.read(from) + row * wave.size;
            const u32 kept = ~u32(cleared >> 32 * row), flip = u32(flipped >> 32 * row);
            compute_row(wave, wave.write(to) + row * wave.size,
                        [&](std::size_t lane) { return (values[lane] & kept) ^ flip; });
        }
    });
    return to;
}

Rows emit_change_floats(Translator& t, Rows from, ValueType type, unsigned shift, FloatChanges changes) {
    const Rows to = t.temporary(type.registers());
    emit_copy(t, to, from, type.registers(), sgpr::ones);
    if (type.element_bits == 64) {
        emit_change_float(t, t.after(to, 1), to, {type, 0}, changes);
        return to;
    }
    const Rows no_rest = t.temporary(1);
    emit_spread(t, no_rest, sgpr::zero, 1);
    emit_change_float(t, to, no_rest, {type, shift}, changes);
    if (type.packed) {
        emit_change_float(t, t.after(to, type.registers() - 1), no_rest, {type, type.element_bits % 32u},
                          changes);
    }
    return to;
}

}  // namespace gfxsim
