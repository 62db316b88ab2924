// Sixteen lanes of one vector step, which is what a recipe computes with. Each call writes host code.
#pragma once

#include <functional>

#include "writer.h"

namespace gfxsim {

class Strip {
  public:
    // A number is the same in all lanes, and known now.
    using Value = std::variant<u32, x86::Zmm, x86::Memory>;
    using Recipe = std::function<void(Strip&)>;

    // Writes the code of a whole step.
    static void write(CodeWriter&, const LaneOperands&, const Recipe&);

    Value source(unsigned index) { return row(operands_.sources[index]); }
    Value high_source(unsigned index) { return row(next_row(operands_.sources[index])); }
    // A 16-bit source in the upper half of a word, where it compares as it would by itself.
    Value raised_source(unsigned index);
    x86::Mask flags_in();

    Value compute(x86::Opcode, Value, Value);
    Value multiply_add(Value, Value, Value);
    Value choose(x86::Mask, Value if_clear, Value if_set);
    x86::Mask compare(x86::Opcode, x86::Relation, Value, Value, x86::Mask within = x86::Mask::all);
    x86::Mask either(x86::Mask, x86::Mask);

    // A recipe ends with its flags, its result, or both in that order.
    void flags(x86::Mask);
    void result(Value);
    void result(x86::Opcode, Value, Value);
    void result(Value low, Value high);
    // Which NaN comes out is for the step's own handler to say.
    void float_result(Value);

  private:
    static constexpr u8 free_registers = 28;  // The other four hold floats.

    Strip(CodeWriter& writer, const LaneOperands& operands, unsigned index)
        : writer_(writer), code_(writer.code), operands_(operands), index_(index) {}

    Rows next_row(Rows rows) const { return rows.after(1, writer_.program.wave_size()); }
    Value row(Rows);
    x86::Lanes operand(Value);
    x86::Zmm in_register(Value);
    x86::Zmm new_register() { return x86::Zmm(registers_++); }
    x86::Mask new_mask() { return x86::Mask(masks_++); }
    x86::Zmm held_float() const { return x86::Zmm(free_registers + index_); }
    void write_row(Rows to, Value);

    CodeWriter& writer_;
    x86::Assembler& code_;
    const LaneOperands& operands_;
    unsigned index_;
    u8 registers_ = 0;
    u8 masks_ = 5;  // Up to three, behind those of the active lanes.
    std::optional<x86::Memory> loaded_[free_registers];
    bool has_flags_ = false, holds_float_ = false;
};

}  // namespace gfxsim
