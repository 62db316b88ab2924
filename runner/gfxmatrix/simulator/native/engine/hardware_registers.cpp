// MODE, the clocks, and the registers that say where a wave runs.
#include "control.h"
#include "row_steps.h"
#include "workgroup.h"

namespace gfxsim {
namespace {

// Rounding, denormals, clamp and IEEE modes, the enables of exceptions, and f16 overflow.
constexpr u32 visible_mode_bits = 0x00ffffff;
constexpr u32 indexed_operand_bits = 0xf0000000;

// gfx12 has no such bits, and behaves as if both were set.
u32 fixed_mode_bits(Family family) {
    return family >= Family::gfx12 ? Mode::dx10_clamp_bit | Mode::ieee_bit : 0;
}

// hwreg(HW_REG_NAME, shift, bits). Newer disassemblers put WAVE_ before some names.
struct HardwareField {
    std::string_view name;
    Field field;

    HardwareField(const Operand& operand, u16 immediate)
        : name(operand.text), field{u8(immediate >> 6 & 31), u8((immediate >> 11) + 1)} {
        for (const std::string_view prefix : {"hwreg(", "HW_REG_", "WAVE_"}) {
            if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
        }
        name = name.substr(0, name.find_first_of(",)"));
    }
};

struct ModeChange {
    const Site* site;
    ScalarSource value;
    u32 mask;
    u8 shift;
};

// The code behind a change of MODE is another translation.
const Step* run_mode_change(Wave& wave, const Step* step) {
    const ModeChange& change = StepWith<ModeChange>::of(step);
    wave.mode.bits =
        (wave.mode.bits & ~change.mask) | (wave.read32(change.value) << change.shift & change.mask);
    return jump(wave, *change.site, change.site->pc + change.site->bytes);
}

void emit_mode_change(Translator& t, ScalarSource value, u32 mask, u8 shift) {
    t.emit(run_mode_change, ModeChange{&t.site(), value, mask, shift});
    t.end_run();
}

void translate_setreg(Translator& t, const Definition&) {
    const HardwareField target(t.operand(0), t.site().immediate());
    const ScalarSource value = t.scalar_source(t.operand(1), Encoding<u32>::type);
    if (target.name == "MODE") {
        const u32 mask = target.field.mask() & visible_mode_bits & ~fixed_mode_bits(t.family());
        return emit_mode_change(t, value, mask, target.field.shift);
    }
    // A wave's scratch is found without the first two, and the last only relaxes the hardware's interlocks.
    if (target.name != "FLAT_SCR_LO" && target.name != "FLAT_SCR_HI" && target.name != "SCHED_MODE") {
        throw Unsupported("writing " + std::string(t.operand(0).text));
    }
}

using Reader = u32 (*)(const Wave&, const Site&);

Reader reader_of(std::string_view name, Family family) {
    if (name == "MODE") {
        return [](const Wave& wave, const Site&) {
            return wave.mode.bits & visible_mode_bits &
                   ~fixed_mode_bits(wave.program->instruction_set().family());
        };
    }
    if (name == "SHADER_CYCLES" && family < Family::gfx12) {
        return [](const Wave& wave, const Site& site) {
            return u32(ticks(wave, site) * cycles_per_tick) & 0xfffff;
        };
    }
    if (name == "SHADER_CYCLES_LO") {
        return [](const Wave& wave, const Site& site) { return u32(ticks(wave, site) * cycles_per_tick); };
    }
    if (name == "SHADER_CYCLES_HI") {
        return
            [](const Wave& wave, const Site& site) { return u32(ticks(wave, site) * cycles_per_tick >> 32); };
    }
    if (name == "SH_MEM_BASES") {
        return [](const Wave&, const Site&) { return shared_aperture | private_aperture >> 16; };
    }
    // Workgroups are dealt out to the first eight compute units (on RDNA, four pairs of them) of one engine.
    if (name == "HW_ID") {
        return [](const Wave& wave, const Site&) {
            return u32(wave.workgroup->number % 8) << 8 | wave.index % 4 << 4;
        };
    }
    if (name == "HW_ID1") {
        return [](const Wave& wave, const Site&) {
            return u32(wave.workgroup->number % 4) << 10 | wave.index % 4 << 8;
        };
    }
    if (name == "XCC_ID") return [](const Wave&, const Site&) { return 0u; };
    return nullptr;
}

void translate_getreg(Translator& t, const Definition&) {
    const HardwareField source(t.operand(1), t.site().immediate());
    const Reader read = reader_of(source.name, t.family());
    if (!read) throw Unsupported("reading " + std::string(t.operand(1).text));
    t.emit([read, field = source.field, to = t.scalar_destination(t.operand(0)), site = &t.site()](
               Wave& wave) { wave.scalars[to] = (read(wave, *site) & field.mask()) >> field.shift; });
}

// The variant is how many of its units a tick has.
void translate_clock(Translator& t, const Definition& definition) {
    if (t.operand_count() > 1 && t.operand(1).text != "sendmsg(MSG_RTN_GET_REALTIME)") {
        throw Unsupported(std::string(t.operand(1).text));
    }
    t.emit([to = t.scalar_destination(t.operand(0)), is_pair = t.operand(0).count == 2,
            scale = definition.variant, site = &t.site()](Wave& wave) {
        const u64 time = ticks(wave, *site) * scale;
        is_pair ? wave.set_pair(to, time) : void(wave.scalars[to] = u32(time));
    });
}

void emit_m0_field(Translator& t, ScalarSource value, Field field) {
    t.emit([=](Wave& wave) {
        u32& m0 = wave.scalars[sgpr::m0];
        m0 = (m0 & ~field.mask()) | (wave.read32(value) << field.shift & field.mask());
    });
}

void define_indexing(InstructionSet& set) {
    constexpr static Field index{0, 8}, indexed_operands{12, 4};
    set.custom("s_set_gpr_idx_on", [](Translator& t, const Definition&) {
        const u32 operands = t.site().immediate() >> 8 & 15;
        emit_m0_field(t, t.scalar_source(t.operand(0), Encoding<u32>::type), index);
        emit_m0_field(t, {.constant = operands}, indexed_operands);
        emit_mode_change(t, {.constant = Mode::indexing_bit | operands << 28},
                         Mode::indexing_bit | indexed_operand_bits, 0);
    });
    set.custom("s_set_gpr_idx_idx", [](Translator& t, const Definition&) {
        emit_m0_field(t, t.scalar_source(t.operand(0), Encoding<u32>::type), index);
    });
    set.custom("s_set_gpr_idx_mode", [](Translator& t, const Definition&) {
        emit_m0_field(t, {.constant = t.site().immediate()}, indexed_operands);
        emit_mode_change(t, {.constant = t.site().immediate()}, indexed_operand_bits, 28);
    });
    set.custom("s_set_gpr_idx_off", [](Translator& t, const Definition&) {
        emit_mode_change(t, {}, Mode::indexing_bit | indexed_operand_bits, 0);
    });
}

}  // namespace

void define_hardware_registers(InstructionSet& set) {
    set.custom("s_getreg_b32", translate_getreg);
    set.custom("s_setreg_b32 s_setreg_imm32_b32", translate_setreg);
    // The variant is where the four bits lie in MODE.
    const auto set_four_bits = [](Translator& t, const Definition& definition) {
        emit_mode_change(t, {.constant = t.site().immediate()}, 15 << definition.variant,
                         u8(definition.variant));
    };
    set.custom("s_round_mode", set_four_bits, 0);
    set.custom("s_denorm_mode", set_four_bits, 4);
    set.custom("s_memtime", translate_clock, cycles_per_tick);
    set.custom("s_memrealtime s_sendmsg_rtn_b32 s_sendmsg_rtn_b64", translate_clock, 1);
    define_indexing(set);
}

}  // namespace gfxsim
