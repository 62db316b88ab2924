#include "translator.h"

#include <algorithm>

#include "observer.h"
#include "program.h"
#include "row_steps.h"

namespace gfxsim {
namespace {

using Kind = Operand::Kind;

[[noreturn]] void refuse(const Operand& operand) {
    throw Unsupported("the operand " + std::string(operand.text));
}

void expect(const Operand& operand, bool is_of_right_kind) {
    const bool is_modified = operand.negate || operand.absolute || operand.sign_extend;
    if (!is_of_right_kind || is_modified || operand.half != Operand::Half::whole) refuse(operand);
}

bool reads_result_of(const Instruction& reader, const Instruction& writer) {
    return std::any_of(reader.operands.begin() + 1, reader.operands.end(), [&](const Operand& source) {
        return source.kind == Kind::vector && source.index == writer.operands[0].index;
    });
}

// Every inline constant is a normal number in every format, and all but 1/(2 pi) are exact. That one is
// rounded for f16, and cut for bf16.
u64 inline_float_bits(f64 value, ValueType type) {
    if (type.element_bits == 64) return std::bit_cast<u64>(value);
    const u32 single = std::bit_cast<u32>(f32(value));
    if (type.element_bits == 32 || !type.is_float()) return single;
    if (type.kind == ValueType::Kind::brain_float) return single >> 16;
    return (single >> 16 & 0x8000) | ((single & 0x7fffffff) - 0x38000000 + 0x1000) >> 13;
}

}  // namespace

Translator::Translator(Program& program, Mode mode)
    : program_(program),
      family_(program.instruction_set().family()),
      wave_size_(program.wave_size()),
      mode_(mode) {
    steps_.reserve(2048);
}

Translator::~Translator() = default;

void Translator::translate(const Site& site) {
    site_ = &site;
    temporaries_ = 0;
    overwritten_ = saved_ = {};
    uses_.clear();
    accesses_.clear();
    const std::size_t start = effects_start_ = steps_.size();
    try {
        const std::string_view text = site.text;
        if (text.starts_with('?')) throw Unsupported("an instruction that the disassembler does not know");
        const std::size_t separator = text.find("::");
        parsed_[0].parse(text.substr(0, separator));
        if (separator == text.npos) {
            translate_one(parsed_[0]);
        } else {
            parsed_[1].parse(text.substr(separator + 2));
            translate_dual(parsed_[0], parsed_[1]);
        }
        if (program_.observer()) instrument(separator == text.npos ? 1 : 2);
    } catch (const Unsupported& lack) {
        steps_.resize(start);
        step_begins_.resize(start);
        const std::string* message = program_.keep("the simulator lacks " + std::string(lack.what()));
        emit([message, site = &site](Wave&) { throw WaveFault{Fault::Kind::unsupported, *message, site}; });
        end_run();
    }
}

// Both read their sources before either writes.
void Translator::translate_dual(Instruction& x, Instruction& y) {
    if (x.operands.empty() || y.operands.empty()) throw Unsupported("this dual instruction");
    const bool y_first = reads_result_of(y, x);
    if (y_first && reads_result_of(x, y)) {
        overwritten_ = vector_register(y.operands[0].index);
        saved_ = temporary(1);
        emit_copy(*this, saved_, overwritten_, 1, sgpr::ones);
    }
    translate_one(y_first ? y : x);
    translate_one(y_first ? x : y);
}

void Translator::translate_one(Instruction& instruction) {
    instruction_ = &instruction;
    const Definition* definition = program_.instruction_set().find(instruction.name);
    if (!definition) throw Unsupported("the instruction " + instruction.name);
    definition->translate(*this, *definition);
    if (!modifiers().empty())
        throw Unsupported("the modifier " + std::string(modifiers().first_name()) + " here");
}

// Steps can be moved, since none holds its own address or another's.
void Translator::instrument(std::size_t parts) {
    const std::size_t end = steps_.size();
    const std::vector<RegisterUse> uses = uses_;  // The observer may resolve operands too.
    program_.observer()->instrument(*this, {{parsed_, parts}, uses, accesses_});
    std::rotate(steps_.begin() + effects_start_, steps_.begin() + end, steps_.end());
    std::rotate(step_begins_.begin() + effects_start_, step_begins_.begin() + end, step_begins_.end());
}

void Translator::note(const Access& access) { accesses_.push_back(access); }

void* Translator::reserve(std::size_t bytes) {
    const std::size_t start = steps_.size();
    steps_.resize(start + bytes / sizeof(u64));
    step_begins_.resize(steps_.size());
    step_begins_[start] = true;
    return &steps_[start];
}

const Operand& Translator::operand(unsigned index) const {
    if (index >= operand_count()) throw Unsupported(instruction_->name + " with so few operands");
    return instruction_->operands[index];
}

u64 Translator::constant_bits(const Operand& operand, ValueType type) const {
    u64 bits = operand.value;
    if (operand.kind == Kind::real) {
        bits = inline_float_bits(std::bit_cast<f64>(bits), type);
    } else if (operand.kind == Kind::literal && type.element_bits == 64 && bits >> 32 == 0) {
        if (type.is_float()) bits <<= 32;
        if (type.kind == ValueType::Kind::signed_integer) bits = u64(i64(i32(bits)));
    }
    return type.bits() == 64 ? bits : u32(bits);
}

ScalarSource Translator::scalar_source(const Operand& operand, ValueType type) {
    expect(operand, operand.kind == Kind::scalar || operand.kind == Kind::null || operand.is_constant());
    if (operand.kind != Kind::scalar) return {.constant = constant_bits(operand, type)};
    note({RegisterUse::File::scalar, false, operand.index, operand.count});
    return {.index = ScalarRegister(operand.index)};
}

ScalarRegister Translator::scalar_destination(const Operand& operand) {
    expect(operand, operand.kind == Kind::scalar || operand.kind == Kind::null);
    if (operand.kind == Kind::null) return sgpr::discard;
    note({RegisterUse::File::scalar, true, operand.index, operand.count});
    return ScalarRegister(operand.index);
}

Rows Translator::vector_source(const Operand& operand) {
    expect(operand, operand.kind == Kind::vector);
    note({RegisterUse::File::vector, false, operand.index, operand.count});
    const Rows rows = vector_register(operand.index);
    return rows == overwritten_ ? saved_ : rows;
}

Rows Translator::vector_destination(const Operand& operand) {
    expect(operand, operand.kind == Kind::vector);
    note({RegisterUse::File::vector, true, operand.index, operand.count});
    return vector_register(operand.index);
}

Rows Translator::spread_source(const Operand& operand, ValueType type, unsigned registers) {
    if (operand.kind == Kind::vector) return vector_source(operand);
    const ScalarSource source = scalar_source(operand, type);
    if (operand.kind == Kind::scalar) {
        const Rows rows = temporary(registers);
        emit_spread(*this, rows, source.index, registers);
        return rows;
    }
    if (registers <= type.registers()) return constant(source.constant, type);
    std::vector<u32> lanes;
    for (unsigned row = 0; row < registers; ++row) {
        lanes.insert(lanes.end(), wave_size_, u32(source.constant >> 32 * (row % type.registers())));
    }
    return program_.constant(lanes);
}

Rows Translator::constant(u64 bits, ValueType type) {
    return program_.uniform_constant(type.bits() == 64 ? bits : u32(bits));
}

Rows Translator::temporary(unsigned rows) {
    if (temporaries_ + rows > temporary_rows) throw Unsupported("room for so many temporary values");
    temporaries_ += rows;
    return after({offsetof(Wave, rows)}, temporaries_ - rows);
}

Rows Translator::vector_register(unsigned index) const { return register_rows(index, wave_size_); }

}  // namespace gfxsim
