#include "strip.h"

#include <algorithm>

namespace gfxsim {
namespace {

// What needs no code. Shifts of 64 bits by a constant are mostly this.
std::optional<Strip::Value> folded(x86::Opcode opcode, Strip::Value first, Strip::Value second) {
    const u32 *a = std::get_if<u32>(&first), *b = std::get_if<u32>(&second);
    if (a && b && opcode == x86::vpandd) return *a & *b;
    if (a && b && opcode == x86::vpsubd) return *a - *b;
    if (a && *a == 0 && opcode == x86::vpord) return second;
    const bool shifts = opcode == x86::vpsllvd || opcode == x86::vpsrlvd;
    if (b && *b >= 32 && shifts) return 0u;
    if (b && *b == 0 && (shifts || opcode == x86::vpord)) return first;
    return std::nullopt;
}

}  // namespace

// Flags gather in rax, and are stored last, since the scalars that they replace may be sources.
void Strip::write(CodeWriter& writer, const LaneOperands& operands, const Recipe& recipe) {
    writer.write_spreads(operands.sources);
    bool has_flags = false, holds_float = false;
    for (unsigned index = 0; index < writer.strips(); ++index) {
        Strip strip(writer, operands, index);
        recipe(strip);
        has_flags = strip.has_flags_;
        holds_float = strip.holds_float_;
    }
    if (has_flags) {
        writer.code.compute(writer.mask_width(), x86::Arithmetic::and_, x86::Gpr::rax,
                            writer.scalar(operands.active));
        holds_float ? writer.hand_back_if(x86::Condition::not_equal)
                    : writer.store(writer.mask_width(), operands.flags_out, x86::Gpr::rax);
    }
    for (unsigned index = 0; holds_float && index < writer.strips(); ++index) {
        Strip strip(writer, operands, index);
        strip.result(strip.held_float());
    }
    writer.drop_spreads();
}

Strip::Value Strip::raised_source(unsigned index) {
    return operands_.source_shifts[index] ? compute(x86::vpandd, source(index), 0xffff0000u)
                                          : compute(x86::vpsllvd, source(index), 16u);
}

x86::Mask Strip::flags_in() {
    const x86::Mask mask = new_mask();
    code_.load(mask, {x86::Gpr::rdi, writer_.scalar(operands_.flags_in).offset + 2 * i32(index_)});
    return mask;
}

Strip::Value Strip::compute(x86::Opcode opcode, Value first, Value second) {
    if (const std::optional<Value> known = folded(opcode, first, second)) return *known;
    const x86::Zmm left = in_register(first), to = new_register();
    code_.compute(opcode, to, left, operand(second));
    return to;
}

Strip::Value Strip::multiply_add(Value first, Value second, Value addend) {
    const x86::Zmm left = in_register(first), to = new_register();
    code_.load(to, operand(addend));
    code_.compute(x86::vfmadd231ps, to, left, operand(second));
    return to;
}

Strip::Value Strip::choose(x86::Mask mask, Value if_clear, Value if_set) {
    const x86::Zmm left = in_register(if_clear), to = new_register();
    code_.compute(x86::vpblendmd, to, left, operand(if_set), mask);
    return to;
}

x86::Mask Strip::compare(x86::Opcode opcode, x86::Relation relation, Value first, Value second,
                         x86::Mask within) {
    const x86::Zmm left = in_register(first);
    const x86::Mask to = new_mask();
    code_.compare(opcode, relation, to, left, operand(second), within);
    return to;
}

x86::Mask Strip::either(x86::Mask first, x86::Mask second) {
    code_.unite(first, second);
    return first;
}

void Strip::flags(x86::Mask mask) {
    has_flags_ = true;
    if (index_ == 0) return code_.move(x86::Gpr::rax, mask);
    code_.move(x86::Gpr::rdx, mask);
    code_.shift_left(x86::Gpr::rdx, u8(CodeWriter::strip_lanes * index_));
    code_.compute(x86::Width::pair, x86::Arithmetic::or_, x86::Gpr::rax, x86::Gpr::rdx);
}

void Strip::result(Value value) { write_row(operands_.destination, value); }

// The row is stored whole: a load would have to wait for a masked store.
void Strip::result(x86::Opcode opcode, Value first, Value second) {
    const x86::Mask active = writer_.active_lanes(operands_.active, index_);
    const x86::Memory to = writer_.lanes(operands_.destination, index_);
    const x86::Zmm left = in_register(first),
                   old = active == x86::Mask::all ? new_register() : in_register(to);
    code_.compute(opcode, old, left, operand(second), active);
    code_.store(to, old);
}

void Strip::result(Value low, Value high) {
    const x86::Zmm kept = in_register(high);  // It may lie where `low` goes.
    write_row(operands_.destination, low);
    write_row(next_row(operands_.destination), kept);
}

void Strip::float_result(Value value) {
    holds_float_ = true;
    code_.load(held_float(), operand(value));
    flags(compare(x86::vcmpps, x86::Relation::unordered, value, value));
}

Strip::Value Strip::row(Rows rows) {
    if (rows.is_constant()) {
        const u32* lanes = reinterpret_cast<const u32*>(writer_.program.constants_end() + rows.offset);
        const unsigned count = writer_.program.wave_size();
        if (std::equal(lanes + 1, lanes + count, lanes)) return lanes[0];
    }
    return writer_.lanes(rows, index_);
}

x86::Lanes Strip::operand(Value value) {
    if (const x86::Zmm* held = std::get_if<x86::Zmm>(&value)) return *held;
    const u32* number = std::get_if<u32>(&value);
    x86::Memory memory =
        number ? writer_.lanes(writer_.program.uniform_constant(*number), 0) : std::get<x86::Memory>(value);
    for (u8 index = 0; index < registers_; ++index) {
        if (loaded_[index] == memory) return x86::Zmm(index);
    }
    return memory;
}

x86::Zmm Strip::in_register(Value value) {
    const x86::Lanes lanes = operand(value);
    if (const x86::Zmm* held = std::get_if<x86::Zmm>(&lanes)) return *held;
    loaded_[registers_] = std::get<x86::Memory>(lanes);
    const x86::Zmm to = new_register();
    code_.load(to, lanes);
    return to;
}

void Strip::write_row(Rows to, Value value) {
    const x86::Mask active = writer_.active_lanes(operands_.active, index_);
    const x86::Memory row = writer_.lanes(to, index_);
    code_.store(row, in_register(active == x86::Mask::all ? value : choose(active, row, value)));
}

}  // namespace gfxsim
