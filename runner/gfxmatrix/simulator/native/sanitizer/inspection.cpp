#include "inspection.h"

#include "listing.h"
#include "state.h"

namespace gfxsim::sanitizer {
namespace {

bool has_index(Translator& t, std::string_view name) {
    return name.find("movrel") != name.npos || (t.mode().bits & Mode::indexing_bit && name.starts_with("v_"));
}

}  // namespace

Role role_of(const Effects& effects) {
    const std::string_view name = effects.parts[0].name;
    if (name.starts_with("v_")) return name == "v_illegal" ? Role::other : Role::computes;
    if (!effects.accesses.empty()) return Role::accesses;
    if (name.starts_with("ds_") && mentions(name, "permute swizzle")) return Role::shuffles;
    if (name.starts_with("s_cbranch")) return Role::branches;
    if (starts_with_any(name, "s_setpc s_swappc")) return Role::jumps;
    if (effects.registers.empty())
        return starts_with_any(name, "s_nop s_delay_alu s_wait_alu s_waitcnt_depctr") ? Role::computes
                                                                                      : Role::other;
    return name.starts_with("s_") && !starts_with_any(name, "s_call s_sleep s_set s_sendmsg s_mem s_getreg")
               ? Role::computes
               : Role::other;
}

RegisterSet Inspection::registers_of(Translator& t, const Effects& effects) {
    RegisterSet registers;
    const std::string_view name = effects.parts[0].name;
    for (const RegisterUse& use : effects.registers) registers.add(RegisterRange(use));
    if (name.starts_with("s_") && !effects.registers.empty()) registers.set(scalar_register(sgpr::scc), true);
    if (has_index(t, name)) std::ranges::fill(registers.words, ~u64(0));
    return registers;
}

Inspection::Inspection(Translator& t, const Effects& effects)
    : registers_(registers_of(t, effects)), site_(&t.site()), role_(role_of(effects)) {
    const Instruction& instruction = effects.parts[0];
    const std::string_view name = instruction.name;
    takes_halves_ =
        std::ranges::any_of(instruction.operands,
                            [](const Operand& each) { return each.half != Operand::Half::whole; }) ||
        (t.family() >= Family::gfx11 && mentions(name, "16 _b8"));
    is_indexed_ = has_index(t, name);
    is_lanewise_ = name.starts_with("v_") && instruction.form != Instruction::Form::dpp && !is_indexed_ &&
                   !mentions(name, "lane mfma wmma");
    overwrites_ =
        is_lanewise_ && instruction.form != Instruction::Form::sdwa && !mentions(name, "16 mix cvt_pk cvt_s");
    only_moves_ = std::ranges::all_of(effects.parts, [](const Instruction& part) {
        return mentions(
            part.name,
            "mov cndmask cselect perm swizzle lane accvgpr pack _and _or _lshlrev _lshl_b _lshl_or "
            "_lshr _bfe _bfi align swap");
    });
    if (mentions(name, "_cmp") && mentions(name, "_eq_ _ne_ _lg_ _neq_ _nlg_") &&
        instruction.operands.size() >= 2)
        compared_.assign(instruction.operands.end() - 2, instruction.operands.end());
    for (Operand& operand : compared_) {
        if (operand.kind == Operand::Kind::real && !name.ends_with("64"))
            operand.value = t.constant_bits(operand, Encoding<f32>::type);
    }

    for (const RegisterUse& use : effects.registers) involve(RegisterRange(use), use.written);
    named_ = involved_.size();
    for (Involved& each : involved_) {
        each.is_address = each.is_read && role_ == Role::accesses && !is_vector(each.which);
        for (const Access& access : effects.accesses) {
            for (const Rows rows : {access.low, access.high})
                each.is_address |= registers_at(rows, 1, t.wave_size()).has(each.which);
        }
    }
    if (role_ != Role::computes) return;
    if (name.starts_with("s_")) {
        involve({scalar_register(sgpr::scc), 1}, true);
        if (mentions(name, "cselect cmov addc subb _ci_")) involve({scalar_register(sgpr::scc), 1}, false);
    }
    if (instruction.writes_exec || mentions(name, "exec"))
        involve({scalar_register(sgpr::exec), t.wave_size() / 32}, true);
}

void Inspection::involve(RegisterRange range, bool is_written) {
    for (unsigned which = range.first; which < range.end(); ++which) {
        auto entry = std::ranges::find(involved_, which, &Involved::which);
        if (entry == involved_.end()) entry = involved_.insert(entry, {Register(which)});
        (is_written ? entry->is_written : entry->is_read) = true;
    }
}

void Inspection::inspect(Wave& wave) const {
    if (state_of(wave).counters.pending.meets(registers_)) check_waits(wave);
    UndefinedBits& undefined = state_of(wave).undefined;
    if (!undefined.any.meets(registers_)) return;
    if (role_ == Role::computes || role_ == Role::shuffles) return compute(wave);
    if (role_ == Role::branches) return check_branch(wave);
    for (const Involved& each : involved_) {
        if (each.is_address || (role_ == Role::jumps && each.is_read))
            require_defined(wave, *site_, each.which, is_vector(each.which) ? wave.exec() : 1, Use::address);
        if (role_ != Role::accesses && each.is_written) undefined.define(each.which, wave.all_lanes());
    }
}

void Inspection::check_waits(Wave& wave) const {
    WaveState& state = state_of(wave);
    for (const Involved& each : std::span(involved_).first(named_)) {
        // One load may follow another into a register.
        if (!state.counters.pending.has(each.which) ||
            (!each.is_read && (role_ == Role::accesses || role_ == Role::shuffles)))
            continue;
        const auto [counter, load] = state.counters.loader_of(each.which);
        if (takes_halves_ && mentions(load->text, "d16")) continue;
        state.workgroup->launch->log.add(
            Finding::Kind::missing_wait, *site_, load, [&, counter = counter, load = load] {
                const std::string name = name_of(each.which);
                return Finding{Finding::Kind::missing_wait,
                               {witness(wave, *site_, {}, (each.is_read ? "reads " : "overwrites ") + name),
                                witness(wave, *load, {}, "is still loading " + name)},
                               "On this arch, " +
                                   wait_for(counter, wave.program->instruction_set().family()) +
                                   " waits for that load."};
            });
        state.counters.forget({each.which, 1});
    }
}

// The test is for zero, which one defined bit that is set decides.
void Inspection::check_branch(Wave& wave) const {
    UndefinedBits& undefined = state_of(wave).undefined;
    for (const Involved& each : involved_) {
        if (wave.scalars[each.which - vector_registers] & ~undefined.at(each.which, 0)) return;
    }
    for (const Involved& each : involved_) require_defined(wave, *site_, each.which, 1, Use::branch);
}

}  // namespace gfxsim::sanitizer
