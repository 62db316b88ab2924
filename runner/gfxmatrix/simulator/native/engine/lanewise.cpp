// Lowers a vector instruction: steps that prepare its sources, its definition's step, and steps that finish
// its result. An instruction without modifiers or scalar sources is the middle step alone.
#include <cfenv>

#include "instruction_set.h"
#include "row_steps.h"

namespace gfxsim {
namespace {

using Form = Instruction::Form;
using Half = Operand::Half;

// What s_set_gpr_idx_on can index: sources 0 to 2, then the destination.
constexpr unsigned indexed_destination = 3;
constexpr u32 gpr_index_bits = 0xff;

Field take_sdwa_field(Modifiers& modifiers, std::string_view name) {
    const std::string_view text = modifiers.take_text(name).value_or("DWORD");
    if (text == "DWORD") return {};
    const u8 bits = text.starts_with("BYTE_") ? 8 : 16;
    return {u8(bits * (text.back() - '0')), bits};
}

Surround take_sdwa_surround(Modifiers& modifiers) {
    const std::string_view text = modifiers.take_text("dst_unused").value_or("UNUSED_PAD");
    return text == "UNUSED_PAD"    ? Surround::zero
           : text == "UNUSED_SEXT" ? Surround::sign
                                   : Surround::preserve;
}

class VectorLowering {
  public:
    VectorLowering(Translator& translator, const Definition& definition)
        : t(translator),
          definition(definition),
          signature(definition.operation.signature),
          instruction(t.instruction()) {}

    void lower() {
        operands.active = sgpr::exec;
        operands.flags_in = sgpr::vcc;
        operands.context = take_context(t, definition);
        take_selectors();
        const bool is_compare = signature.result.kind == ValueType::Kind::flag;
        // RDNA's v_cmpx writes EXEC alone.
        const bool has_destination = !(instruction.writes_exec && t.family() >= Family::gfx10);
        prepare_sources(has_destination + signature.flagged);
        if (signature.flagged) operands.flags_out = t.scalar_destination(t.operand(1));
        is_compare ? finish_compare(has_destination) : finish_value();
    }

  private:
    // One bit for each source.
    void take_selectors() {
        if (t.modifiers().empty()) return;
        op_sel_entries = unsigned(t.modifiers().peek("op_sel").value_or("").size() / 2);
        op_sel = u32(t.modifiers().take_number("op_sel").value_or(0));
        op_sel_hi = t.modifiers().take_number("op_sel_hi");
        neg_lo = u32(t.modifiers().take_number("neg_lo").value_or(0));
        neg_hi = u32(t.modifiers().take_number("neg_hi").value_or(0));
    }

    bool destination_is_high() const {
        const bool by_op_sel = op_sel_entries > printed_values && op_sel >> (op_sel_entries - 1) & 1;
        return by_op_sel || definition.high_half || t.operand(0).half == Half::high;
    }

    bool is_indexed(const Operand& operand, unsigned role) const {
        return t.mode().bits & Mode::indexing_bit && t.mode().bits & Mode::indexing_bit << (1 + role) &&
               operand.kind == Operand::Kind::vector;
    }

    void prepare_sources(unsigned next) {
        const unsigned printed = signature.source_count - definition.reads_destination;
        for (unsigned position = 0; position < printed; ++position) {
            const unsigned slot = definition.reversed && position < 2 ? 1 - position : position;
            if (signature.sources[slot].kind != ValueType::Kind::flag) {
                prepare_source(t.operand(next++), printed_values++, slot);
            } else if (next < t.operand_count()) {
                operands.flags_in = mask_source(t.operand(next++));
            } else {
                t.note({RegisterUse::File::scalar, false, sgpr::vcc, u16(t.wave_size() / 32)});
            }
        }
        if (next != t.operand_count()) throw Unsupported(instruction.name + " with so many operands");
        if (definition.reads_destination) {
            Operand old = t.operand(0);
            if (signature.sources[printed].bits() == 16 && destination_is_high()) old.half = Half::high;
            prepare_source(old, printed, printed);
        }
    }

    ScalarRegister mask_source(const Operand& operand) {
        const ScalarSource source = t.scalar_source(operand, Encoding<u64>::type);
        if (source.constant == 0) return source.index;
        t.emit([source](Wave& wave) { wave.set_pair(sgpr::temporary, source.constant); });
        return sgpr::temporary;
    }

    void prepare_source(const Operand& operand, unsigned position, unsigned slot) {
        ValueType type = signature.sources[slot];
        const bool is_mixed = type.kind == ValueType::Kind::mixed;
        if (is_mixed)
            type = op_sel_hi.value_or(0) >> position & 1 ? Encoding<f16>::type : Encoding<f32>::type;
        const bool high = operand.half == Half::high || op_sel >> position & 1;
        if (high && type.bits() != 16 && !type.packed && !is_mixed)
            throw Unsupported("op_sel on this operand");

        Rows rows = is_indexed(operand, position)
                        ? emit_indexed_read(t, operand.index, gpr_index_bits, type.registers())
                        : t.spread_source(operand.unmodified(), type, type.registers());
        unsigned shift = high && type.bits() == 16 ? 16 : 0;
        if (position == 0 && instruction.form == Form::dpp) {
            rows = emit_dpp(t, rows, type.registers());
            operands.active = sgpr::dpp_mask;
        }
        if (position < 2 && instruction.form == Form::sdwa) {
            const Field field = take_sdwa_field(t.modifiers(), position == 0 ? "src0_sel" : "src1_sel");
            if (field.bits >= type.bits()) {
                shift = field.shift;
            } else if (field.bits < 32) {
                rows = emit_extract(t, rows, field, operand.sign_extend);
            }
        }
        if (type.packed) {
            const bool high_from_high = op_sel_hi.value_or(-1) >> position & 1;
            if (high || !high_from_high) rows = emit_pick_elements(t, rows, type, high, high_from_high);
        }
        rows = with_signs(rows, operand, position, type, shift);
        if (flushes(definition, type, t.mode().flushes_inputs(type.element_bits))) {
            rows = emit_change_floats(t, rows, type, shift, {.flush = true});
        }
        operands.sources[slot] = is_mixed && type.bits() == 16 ? emit_widen(t, rows, shift) : rows;
        operands.source_shifts[slot] = u8(shift);
    }

    Rows with_signs(Rows rows, const Operand& operand, unsigned position, ValueType type, unsigned shift) {
        const bool low = neg_lo >> position & 1, high = neg_hi >> position & 1;
        if (!operand.negate && !operand.absolute && !low && !high) return rows;
        const bool negates_integer = !type.is_float() && (low || high);
        if (negates_integer || (type.packed && (operand.negate || operand.absolute))) {
            throw Unsupported("a change of sign on " + std::string(operand.text));
        }
        const u64 sign = u64(1) << (type.element_bits - 1 + shift);
        if (type.packed) {
            return emit_change_signs(t, rows, type.registers(), 0,
                                     low * sign | high * (sign << type.element_bits));
        }
        // Beside packed sources, a single float takes neg_hi as abs.
        return emit_change_signs(t, rows, type.registers(), (operand.absolute || high) * sign,
                                 (operand.negate || low) * sign);
    }

    void finish_compare(bool has_destination) {
        const ScalarRegister named = has_destination ? t.scalar_destination(t.operand(0)) : sgpr::exec;
        operands.flags_out = instruction.writes_exec ? sgpr::exec : named;
        t.emit(definition.operation.handler, operands);
        if (named != operands.flags_out) t.emit([named](Wave& wave) { wave.set_pair(named, wave.exec()); });
    }

    // RDNA always keeps the other half. gfx9 clears it in the instructions that it inherited unchanged.
    bool keeps_other_half() const {
        if (t.family() >= Family::gfx10) return true;
        const bool is_inherited =
            instruction.form != Form::plain || instruction.name.find("legacy") != std::string::npos;
        return !is_inherited || definition.reads_destination;
    }

    FloatChanges take_float_changes() {
        const ValueType type = signature.result;
        if (!type.is_float()) return {};
        FloatChanges changes{.flush = flushes(definition, type, t.mode().flushes_results(type.element_bits))};
        if (t.modifiers().empty()) return changes;
        changes.clamp = t.modifiers().take_flag("clamp");
        changes.exponent_step =
            i8(t.modifiers().take_flag("div") ? -1 : t.modifiers().take_number("mul").value_or(0) / 2);
        // The generations disagree on what omod does in these modes, and compilers do not use it there.
        if (changes.exponent_step && (!changes.flush || (t.mode().ieee() && t.family() < Family::gfx12))) {
            throw Unsupported("omod with denormals or in IEEE mode");
        }
        return changes;
    }

    void finish_value() {
        const ValueType type = signature.result;
        const Operand& named = t.operand(0);
        const Rows destination = t.vector_destination(named.unmodified());
        const FloatChanges changes = take_float_changes();
        const bool saturates = definition.clamped_operation.handler && t.modifiers().take_flag("clamp");
        const Handler handler = (saturates ? definition.clamped_operation : definition.operation).handler;

        Field field;
        Surround surround = Surround::zero;
        if (instruction.form == Form::sdwa) {
            field = take_sdwa_field(t.modifiers(), "dst_sel");
            surround = take_sdwa_surround(t.modifiers());
        } else if (type.bits() == 16) {
            field = {u8(destination_is_high() ? 16 : 0), 16};
            surround = keeps_other_half() ? Surround::preserve : Surround::zero;
        } else if (destination_is_high() || named.half == Half::low) {
            throw Unsupported("a half of a register for this result");
        }

        const bool indexed = is_indexed(named, indexed_destination);
        const bool fits = field.bits == 32 || (field.bits == type.bits() && surround != Surround::sign);
        if (fits && !changes.any() && !indexed) {
            operands.destination = destination;
            operands.destination_shift = field.shift;
            operands.keeps_other_half = field.bits == 16 && surround == Surround::preserve;
            return emit_operation(handler);
        }
        Rows result = operands.destination = t.temporary(type.registers());
        // The carry may go to the mask of active lanes, which the last step still needs.
        if (signature.flagged && operands.flags_out == operands.active)
            throw Unsupported("a carry into EXEC here");
        emit_operation(handler);
        if (changes.any()) result = emit_change_floats(t, result, type, 0, changes);
        if (indexed) {
            if (field.bits != 32) throw Unsupported("an indexed part of a register");
            emit_indexed_write(t, named.index, gpr_index_bits, result, type.registers(), operands.active);
        } else if (field.bits == 32) {
            emit_copy(t, destination, result, type.registers(), operands.active);
        } else {
            emit_insert(t, destination, result, field, surround, operands.active);
        }
    }

    void emit_operation(Handler handler) {
        emit_host_rounding(t, signature.result, true);
        t.emit(handler, operands);
        emit_host_rounding(t, signature.result, false);
    }

    Translator& t;
    const Definition& definition;
    const Signature& signature;
    const Instruction& instruction;
    LaneOperands operands{};
    unsigned printed_values = 0, op_sel_entries = 0;
    u32 op_sel = 0, neg_lo = 0, neg_hi = 0;
    std::optional<i64> op_sel_hi;
};

}  // namespace

void translate_vector(Translator& t, const Definition& definition) { VectorLowering(t, definition).lower(); }

Context take_context(Translator& t, const Definition& definition) {
    Context context{t.mode(), {}};
    for (unsigned index = 0; index < 2 && !definition.own_modifiers[index].empty(); ++index) {
        context.modifiers[index] =
            u16(t.modifiers().take_number(definition.own_modifiers[index]).value_or(0));
    }
    return context;
}

void emit_host_rounding(Translator& t, ValueType result, bool entering) {
    const Rounding rounding = t.mode().rounding(result.element_bits);
    if (!result.is_float() || rounding == Rounding::nearest_even) return;
    constexpr int host_modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    t.emit([mode = entering ? host_modes[int(rounding)] : FE_TONEAREST](Wave&) { std::fesetround(mode); });
}

}  // namespace gfxsim
