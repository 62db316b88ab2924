// Steps that move and adjust whole rows. Modifiers are made of these.
#pragma once

#include "translator.h"

namespace gfxsim {

// Some bits of a register.
struct Field {
    u8 shift = 0, bits = 32;

    u32 mask() const { return ~0u >> (32 - bits) << shift; }
};

// What becomes of a register's bits outside the field that is written.
enum class Surround : u8 { zero, sign, preserve };

// Changes to a float, in this order.
struct FloatChanges {
    bool flush = false;    // Denormals become zero.
    i8 exponent_step = 0;  // omod
    bool clamp = false;    // To [0, 1].

    bool any() const { return flush || exponent_step || clamp; }
};

// The two commonest of these steps have names, by which host code knows them.
struct Spread {
    Rows to;
    ScalarRegister from;
    u8 rows;
};
const Step* run_spread(Wave&, const Step*);

struct Extract {
    Rows to, from;
    u32 up, down;  // The shifts that leave the field.
    bool sign_extends;
};
const Step* run_extract(Wave&, const Step*);

// These write the lanes that are set in the mask at `lanes`.
void emit_copy(Translator&, Rows to, Rows from, unsigned rows, ScalarRegister lanes);
void emit_insert(Translator&, Rows to, Rows from, Field, Surround, ScalarRegister lanes);
// To or from the register that lies m0's `index_bits` above `base`.
void emit_indexed_write(Translator&, unsigned base, u32 index_bits, Rows from, unsigned rows,
                        ScalarRegister lanes);
Rows emit_indexed_read(Translator&, unsigned base, u32 index_bits, unsigned rows);

// These give a temporary.
void emit_spread(Translator&, Rows to, ScalarRegister from, unsigned rows);
Rows emit_extract(Translator&, Rows from, Field, bool sign_extend);
Rows emit_widen(Translator&, Rows from, unsigned shift);
Rows emit_pick_elements(Translator&, Rows from, ValueType, bool low_from_high, bool high_from_high);
Rows emit_change_signs(Translator&, Rows from, unsigned rows, u64 cleared, u64 flipped);
// `shift` places a single 16-bit value.
Rows emit_change_floats(Translator&, Rows from, ValueType, unsigned shift, FloatChanges);

// If the instruction is a DPP one: its first source, moved between lanes. The lanes to write are then in
// sgpr::dpp_mask.
Rows emit_dpp(Translator&, Rows from, unsigned rows);

}  // namespace gfxsim
