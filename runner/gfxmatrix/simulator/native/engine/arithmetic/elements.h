// Registers seen as a list of narrow numbers, for the instructions that take many of them in each lane.
#pragma once

#include <string_view>

#include "../wave.h"
#include "minifloats.h"

namespace gfxsim {

struct Element {
    enum class Kind : u8 { signed_integer, unsigned_integer, minifloat, bf16, xf32, f32, f64 };
    Kind kind;
    u8 bits;
    Minifloat format{};

    // By its name in mnemonics, such as "bf8" or "iu4". Throws Unsupported for any other.
    static Element named(std::string_view, Family);
    bool is_integer() const { return kind <= Kind::unsigned_integer; }
    unsigned registers(unsigned count) const { return (count * bits + 31) / 32; }
    ValueType register_type() const;  // Says what an inline constant means.
};

// `count` elements, one after the other from bit `first_bit` of `rows`, in every lane.
struct ElementList {
    Rows rows;
    Element element;
    u8 count;
    u8 first_bit = 0;
    u8 gap_bits = 0;  // Between one element and the next.
};

// Element e of lane l is values[e * wave.size + l]. Writing rounds to the nearest even value.
void read_elements(const Wave&, const ElementList&, f32* values);
void read_elements(const Wave&, const ElementList&, f64* values);
void read_elements(const Wave&, const ElementList&, i32* values);
void write_elements(Wave&, const ElementList&, const f32* values, u64 lanes);
void write_elements(Wave&, const ElementList&, const f64* values, u64 lanes);
void write_elements(Wave&, const ElementList&, const i32* values, u64 lanes);

}  // namespace gfxsim
