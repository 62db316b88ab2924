#include "elements.h"

#include "../instruction.h"

namespace gfxsim {
namespace {

using Kind = Element::Kind;

constexpr Element of(Minifloat format) { return {Kind::minifloat, format.width, format}; }

unsigned position_of(const ElementList& list, unsigned index) {
    return list.first_bit + index * (list.element.bits + list.gap_bits);
}

// `convert` gets each element in the low bits of a word. Those of 6 bits can straddle two registers.
template <class Value, class Convert>
void read_each(const Wave& wave, const ElementList& list, Value* __restrict values, Convert convert) {
    const unsigned size = wave.size;
    for (unsigned index = 0; index < list.count; ++index) {
        const unsigned position = position_of(list, index), shift = position % 32;
        const u32* low = wave.read(list.rows) + position / 32 * size;
        const u32* high = shift + list.element.bits > 32 ? low + size : low;
        for (std::size_t first = 0; first < size; first += simd::group, values += simd::group) {
            for (std::size_t lane = 0; lane < simd::group; ++lane) {
                values[lane] = convert(funnel_right(high[first + lane], low[first + lane], shift));
            }
        }
    }
}

template <class Value, class Convert>
void write_each(Wave& wave, const ElementList& list, const Value* values, u64 lanes, Convert convert) {
    const unsigned size = wave.size;
    const u64 ones = (u64(1) << list.element.bits) - 1;
    for (unsigned index = 0; index < list.count; ++index) {
        const unsigned position = position_of(list, index), shift = position % 32;
        for (unsigned part = 0; part * 32 < shift + list.element.bits; ++part) {
            u32* row = wave.write(list.rows) + (position / 32 + part) * size;
            const u32 mask = u32(ones << shift >> 32 * part);
            for (std::size_t first = 0; first < size; first += simd::group) {
                alignas(64) u32 merged[simd::group];
                for (std::size_t lane = 0; lane < simd::group; ++lane) {
                    const u32 code = convert(values[index * size + first + lane]);
                    merged[lane] =
                        choose_bits(mask, std::rotl(code & u32(ones), int(shift)), row[first + lane]);
                }
                simd::store_where(u32(lanes >> first), row + first, merged);
            }
        }
    }
}

}  // namespace

Element Element::named(std::string_view name, Family family) {
    const std::pair<std::string_view, Element> elements[] = {
        {"f64", {Kind::f64, 64}},
        {"f32", {Kind::f32, 32}},
        {"xf32", {Kind::xf32, 32}},
        {"bf16", {Kind::bf16, 16}},
        {"f16", of(minifloat::half)},
        {"fp8", of(minifloat::fp8(family))},
        {"bf8", of(minifloat::bf8(family))},
        {"fp6", of(minifloat::e2m3)},
        {"bf6", of(minifloat::e3m2)},
        {"fp4", of(minifloat::e2m1)},
        {"i32", {Kind::signed_integer, 32}},
        {"i8", {Kind::signed_integer, 8}},
        {"iu8", {Kind::unsigned_integer, 8}},
        {"iu4", {Kind::unsigned_integer, 4}},
    };
    for (const auto& [known, element] : elements) {
        if (known == name) return element;
    }
    throw Unsupported("elements of type " + std::string(name));
}

ValueType Element::register_type() const {
    if (bits == 16) return kind == Kind::bf16 ? Encoding<Pair<bf16>>::type : Encoding<Pair<f16>>::type;
    if (bits < 16 || is_integer()) return Encoding<u32>::type;
    return bits == 64 ? Encoding<f64>::type : Encoding<f32>::type;
}

void read_elements(const Wave& wave, const ElementList& list, f32* values) {
    const Element element = list.element;
    if (element.kind == Kind::minifloat) {
        return read_each(wave, list, values, [=](u32 code) { return decode(element.format, code); });
    }
    // The others are the high bits of an f32. An xf32 is stored whole, and loses 13 bits when it is read.
    const u32 shift = 32 - element.bits, kept = element.kind == Kind::xf32 ? ~0u << 13 : ~0u;
    read_each(wave, list, values, [=](u32 code) { return from_bits<f32>(code << shift & kept); });
}

void read_elements(const Wave& wave, const ElementList& list, i32* values) {
    const u32 bits = list.element.bits, sign = u32(list.element.kind == Kind::signed_integer) << (bits - 1);
    read_each(wave, list, values,
              [=](u32 code) { return i32((unsigned_element(code, bits, 0) ^ sign) - sign); });
}

void read_elements(const Wave& wave, const ElementList& list, f64* values) {
    const u32* row = wave.read(list.rows);
    for (unsigned index = 0; index < list.count; ++index, row += 2 * wave.size) {
        for (unsigned lane = 0; lane < wave.size; ++lane) {
            *values++ = Encoding<f64>::decode(row[lane], row[wave.size + lane]);
        }
    }
}

void write_elements(Wave& wave, const ElementList& list, const f32* values, u64 lanes) {
    if (list.element.kind == Kind::minifloat) {
        const auto convert = [format = list.element.format, saturates = wave.mode.saturates_f16()](
                                 f32 value) { return encode(format, value, to_nearest_even, saturates); };
        write_each(wave, list, values, lanes, convert);
    } else if (list.element.kind == Kind::bf16) {
        write_each(wave, list, values, lanes, [](f32 value) { return to_bf16(value).bits; });
    } else {
        write_each(wave, list, values, lanes, [](f32 value) { return bits_of(value); });
    }
}

void write_elements(Wave& wave, const ElementList& list, const i32* values, u64 lanes) {
    write_each(wave, list, values, lanes, [](i32 value) { return u32(value); });
}

void write_elements(Wave& wave, const ElementList& list, const f64* values, u64 lanes) {
    u32* row = wave.write(list.rows);
    for (unsigned index = 0; index < list.count; ++index, row += 2 * wave.size, values += wave.size) {
        for_each_lane(lanes, [&](unsigned lane) {
            row[lane] = Encoding<f64>::low(values[lane]);
            row[wave.size + lane] = Encoding<f64>::high(values[lane]);
        });
    }
}

}  // namespace gfxsim
