// The instructions that the machine knows, by name. Most are one line:
//
//     set.vector("v_xor_b32", [](u32 a, u32 b) { return a ^ b; });
//
// The function captures nothing, and its types (values.h) stand for the operands in the order printed:
//
//     a bool parameter    the lane's bit of a mask operand, or of VCC if none is printed; for scalars, SCC
//     a bool result       a compare, which also defines its v_cmpx; for scalars, SCC
//     a Flagged result    a value, and a carry for the mask operand behind the destination; for scalars, SCC
//     Context, first      the MODE register, and modifiers that the definition reads itself
//
// It also runs on inactive lanes, so it must be defined for all values, and it is fastest without branches.
// The machine does the rest: constants, abs, neg, op_sel, halves, SDWA, DPP, dual issue, omod, the clamping
// of floats, flushing denormals as MODE asks, and setting the host's rounding to MODE's for a float result.
#pragma once

#include <memory>
#include <string_view>

#include "lanewise.h"
#include "translator.h"

namespace gfxsim {

struct Definition {
    enum class Denormals : u8 { by_mode, kept, flushed };

    void (*translate)(Translator&, const Definition&) = nullptr;
    Operation operation, clamped_operation;
    u32 variant = 0;  // Tells apart the definitions that share a `translate`.
    Denormals denormals = Denormals::by_mode;
    bool reads_destination = false, reversed = false, high_half = false;
    std::string_view own_modifiers[2];

    // What `clamp` does, for an integer result. Without this, `clamp` on one is unsupported.
    template <class Function>
    Definition& clamped(Function) {
        clamped_operation = lane_operation<Function>;
        return *this;
    }
    // The last parameter is the destination's old value.
    Definition& accumulates() { return reads_destination = true, *this; }
    // The first two sources are swapped, so that v_subrev shares v_sub's compiled function.
    Definition& swaps_sources() { return reversed = true, *this; }
    // The 16-bit result always goes to the high half.
    Definition& writes_high_half() { return high_half = true, *this; }
    // These two hold whatever MODE says, for float sources and results alike.
    Definition& keeps_denormals() { return denormals = Denormals::kept, *this; }
    Definition& flushes_denormals() { return denormals = Denormals::flushed, *this; }
    // The machine leaves these modifiers to the function, in Context::modifiers.
    Definition& with(std::string_view first, std::string_view second = {}) {
        own_modifiers[0] = first;
        own_modifiers[1] = second;
        return *this;
    }
};

void translate_vector(Translator&, const Definition&);
void translate_scalar(Translator&, const Definition&);

// What those two share.
Context take_context(Translator&, const Definition&);
void emit_host_rounding(Translator&, ValueType result, bool entering);
inline bool flushes(const Definition& definition, ValueType type, bool mode_flushes) {
    if (!type.is_float() || definition.denormals == Definition::Denormals::kept) return false;
    return definition.denormals == Definition::Denormals::flushed ||
           (mode_flushes && type.kind != ValueType::Kind::brain_float);
}

// `names` are separated by spaces: one instruction, as the generations call it. No name is defined twice.
class InstructionSet {
  public:
    explicit InstructionSet(const Target&);
    ~InstructionSet();

    Family family() const { return family_; }
    // ECC covers whole registers, so with it a load into one half clears the other.
    bool loads_keep_other_half() const { return !has_sram_ecc_; }
    const Definition* find(std::string_view name) const;

    template <class Function>
    Definition& vector(std::string_view names, Function) {
        return add(names, translate_vector, lane_operation<Function>);
    }
    template <class Function>
    Definition& scalar(std::string_view names, Function) {
        return add(names, translate_scalar, scalar_operation<Function>);
    }
    // Any other instruction: `translate` resolves its operands and emits its steps.
    Definition& custom(std::string_view names, void (*translate)(Translator&, const Definition&),
                       u32 variant = 0);

  private:
    Definition& add(std::string_view names, void (*translate)(Translator&, const Definition&),
                    const Operation&);

    struct Table;
    Family family_;
    bool has_sram_ecc_;
    std::unique_ptr<Table> table_;
};

// PREFIX + STEM + SUFFIX, for each of the space-separated stems.
std::string with_affixes(std::string_view prefix, std::string_view stems, std::string_view suffix = {});

// Each of these defines one group of instructions.
void define_arithmetic(InstructionSet&);
void define_scalar_integers(InstructionSet&);
void define_control(InstructionSet&);
void define_hardware_registers(InstructionSet&);
void define_moves(InstructionSet&);
void define_cross_lane(InstructionSet&);
void define_memory(InstructionSet&);

}  // namespace gfxsim
