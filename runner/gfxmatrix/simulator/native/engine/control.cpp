// Branches, calls, barriers, traps, and the instructions that do nothing here.
#include "control.h"

#include <charconv>

#include "workgroup.h"

namespace gfxsim {
namespace {

using State = Wave::State;

const Entry& entry_at(Wave& wave, const Site& from, Address target) {
    if (const Entry* entry = wave.program->find(target, wave.mode)) return *entry;
    throw WaveFault{Fault::Kind::illegal, "jumps to " + hexadecimal(target) + ", where there is no code",
                    &from};
}

GFXSIM_INLINE const Step* go_on_or_yield(Wave& wave, const Entry& entry) {
    if (wave.instruction_balance + entry.site->position < wave.instruction_limit) [[likely]] {
        return entry.step;
    }
    return stop(wave, State::ready, entry.site, entry.step);
}

// A jump to a fixed address, which is looked up when a wave first takes it.
struct Link {
    mutable const Entry* entry;
    const Site* site;
    Address target;
    u32 position;              // Of the instruction behind the jump.
    ScalarRegister tested[2];  // A condition looks at the OR of these.
    bool is_backward;          // Only loops need to yield.

    [[gnu::noinline]] const Entry* resolve(Wave& wave) const {
        const Entry* found = &entry_at(wave, *site, target);
        __atomic_store_n(&entry, found, __ATOMIC_RELEASE);
        return found;
    }

    GFXSIM_INLINE const Step* follow(Wave& wave) const {
        const Entry* to = __atomic_load_n(&entry, __ATOMIC_ACQUIRE);
        if (!to) [[unlikely]] {
            to = resolve(wave);
        }
        wave.instruction_balance += i64(position) - to->site->position;
        return is_backward ? go_on_or_yield(wave, *to) : to->step;
    }
};

const Step* run_link(Wave& wave, const Step* step) { return StepWith<Link>::of(step).follow(wave); }

template <bool when_set>
const Step* run_branch(Wave& wave, const Step* step) {
    const Link& link = StepWith<Link>::of(step);
    const bool is_set = wave.scalars[link.tested[0]] | wave.scalars[link.tested[1]];
    return is_set == when_set ? link.follow(wave) : StepWith<Link>::go_on(wave, step);
}

Link branch_link(const Site& site) {
    const Address target = site.pc + 4 + 4 * i64(i16(site.immediate()));
    return {nullptr, &site, target, site.position + 1, {}, target <= site.pc};
}

// The definition's variant is the register to test.
template <bool when_set>
void translate_branch(Translator& t, const Definition& definition) {
    const u16 registers = definition.variant == sgpr::scc ? 1 : t.wave_size() / 32;
    t.note({RegisterUse::File::scalar, false, u16(definition.variant), registers});
    Link link = branch_link(t.site());
    link.tested[0] = ScalarRegister(definition.variant);
    link.tested[1] = ScalarRegister(definition.variant + registers - 1);
    t.emit(run_branch<when_set>, link);
}

struct Call {
    const Site* site;
    ScalarSource target;
    ScalarRegister return_address;
};

const Step* run_call(Wave& wave, const Step* step) {
    const Call& call = StepWith<Call>::of(step);
    const Address target = wave.read64(call.target);
    wave.set_pair(call.return_address, call.site->pc + call.site->bytes);
    return jump(wave, *call.site, target);
}

void emit_call(Translator& t, ScalarSource target, ScalarRegister return_address) {
    t.emit(run_call, Call{&t.site(), target, return_address});
    t.end_run();
}

void define_jumps(InstructionSet& set) {
    set.custom("s_branch", [](Translator& t, const Definition&) {
        t.emit(run_link, branch_link(t.site()));
        t.end_run();
    });
    set.custom("s_cbranch_scc0", translate_branch<false>, sgpr::scc);
    set.custom("s_cbranch_scc1", translate_branch<true>, sgpr::scc);
    set.custom("s_cbranch_vccz", translate_branch<false>, sgpr::vcc);
    set.custom("s_cbranch_vccnz", translate_branch<true>, sgpr::vcc);
    set.custom("s_cbranch_execz", translate_branch<false>, sgpr::exec);
    set.custom("s_cbranch_execnz", translate_branch<true>, sgpr::exec);
    set.custom("s_getpc_b64", [](Translator& t, const Definition&) {
        t.emit([to = t.scalar_destination(t.operand(0)), next = t.site().pc + 4](Wave& wave) {
            wave.set_pair(to, next);
        });
    });
    set.custom("s_setpc_b64", [](Translator& t, const Definition&) {
        emit_call(t, t.scalar_source(t.operand(0), Encoding<u64>::type), sgpr::discard);
    });
    set.custom("s_swappc_b64", [](Translator& t, const Definition&) {
        emit_call(t, t.scalar_source(t.operand(1), Encoding<u64>::type), t.scalar_destination(t.operand(0)));
    });
    set.custom("s_call_b64", [](Translator& t, const Definition&) {
        emit_call(t, {.constant = branch_link(t.site()).target}, t.scalar_destination(t.operand(0)));
    });
}

using SiteStep = StepWith<const Site*>;

template <State state>
const Step* run_stop(Wave& wave, const Step* step) {
    return stop(wave, state, SiteStep::of(step), SiteStep::after(step));
}

template <bool arrives>
const Step* run_barrier(Wave& wave, const Step* step) {
    if (arrives) wave.workgroup->barrier.arrive(wave);
    return wave.workgroup->barrier.holds(wave) ? run_stop<State::at_barrier>(wave, step)
                                               : SiteStep::go_on(wave, step);
}

const Step* run_wait_for_turn(Wave& wave, const Step* step) {
    return wave.has_turn ? SiteStep::go_on(wave, step) : run_stop<State::communicating>(wave, step);
}

// The phase at which the wave arrived is in its temporary register.
const Step* run_grid_wait(Wave& wave, const Step* step) {
    const bool is_held = wave.workgroup->grid_barrier->phase == wave.scalars[sgpr::temporary];
    return is_held ? stop(wave, State::sleeping, SiteStep::of(step), step) : SiteStep::go_on(wave, step);
}

// The operand says how many other waves take part, so ds_gws_init has nothing to add.
void translate_grid_barrier(Translator& t, const Definition&) {
    t.modifiers().take_flag("gds");
    emit_wait_for_turn(t);
    t.emit([others = t.vector_source(t.operand(0))](Wave& wave) {
        GridBarrier& barrier = *wave.workgroup->grid_barrier;
        wave.scalars[sgpr::temporary] = barrier.phase;
        if (barrier.arrived++ == wave.read(others)[std::countr_zero(wave.exec()) % 64])
            barrier = {0, barrier.phase + 1};
    });
    t.emit(run_grid_wait, &t.site());
}

void expect_workgroup_barrier(Translator& t) {
    if (!t.operand(0).is_constant() || u16(t.operand(0).value) != 0xffff) throw Unsupported("named barriers");
}

void define_waits(InstructionSet& set) {
    set.custom("s_barrier", [](Translator& t, const Definition&) { t.emit(run_barrier<true>, &t.site()); });
    set.custom("s_barrier_signal", [](Translator& t, const Definition&) {
        expect_workgroup_barrier(t);
        t.emit([](Wave& wave) { wave.workgroup->barrier.arrive(wave); });
    });
    set.custom("s_barrier_signal_isfirst", [](Translator& t, const Definition&) {
        expect_workgroup_barrier(t);
        t.emit([](Wave& wave) { wave.scalars[sgpr::scc] = wave.workgroup->barrier.arrive(wave); });
    });
    set.custom("s_barrier_wait", [](Translator& t, const Definition&) {
        expect_workgroup_barrier(t);
        t.emit(run_barrier<false>, &t.site());
    });
    set.custom("ds_gws_barrier", translate_grid_barrier);
    set.custom("ds_gws_init", [](Translator& t, const Definition&) { t.modifiers().take_flag("gds"); });
    set.custom("s_sleep s_sleep_var", [](Translator& t, const Definition&) {
        t.emit([periods = t.scalar_source(t.operand(0), Encoding<u32>::type)](Wave& wave) {
            wave.clock_offset += (wave.read32(periods) % 128 + 1) * 64 / cycles_per_tick;
        });
        t.emit(run_stop<State::sleeping>, &t.site());
    });
}

void emit_fault(Translator& t, Fault::Kind kind, const char* message) {
    t.emit([=, site = &t.site()](Wave&) { throw WaveFault{kind, message, site}; });
    t.end_run();
}

void define_endings(InstructionSet& set) {
    set.custom("s_endpgm", [](Translator& t, const Definition&) {
        t.emit(run_stop<State::ended>, &t.site());
        t.end_run();
    });
    set.custom("s_trap", [](Translator& t, const Definition&) {
        constexpr u16 debug_trap = 3;  // Without a debugger the wave goes on.
        if (t.site().immediate() != debug_trap) emit_fault(t, Fault::Kind::trap, "traps");
    });
    set.custom("s_sethalt s_sendmsghalt",
               [](Translator& t, const Definition&) { emit_fault(t, Fault::Kind::trap, "halts"); });
    set.custom("s_code_end v_illegal", [](Translator& t, const Definition&) {
        emit_fault(t, Fault::Kind::illegal, "runs past the end of its code");
    });
    set.custom("s_sendmsg", [](Translator& t, const Definition&) {
        const std::string_view message = t.operand(0).text;
        if (message == "sendmsg(MSG_DEALLOC_VGPRS)") return;
        if (message != "sendmsg(MSG_INTERRUPT)") throw Unsupported(std::string(message));
        t.emit([](Wave& wave) { wave.workgroup->signalled_host = true; });
    });
}

// Every instruction completes before the next begins, and there are no caches.
void define_no_operations(InstructionSet& set) {
    const auto nothing = [](Translator& t, const Definition&) { t.modifiers().clear(); };
    set.custom(
        "s_waitcnt s_waitcnt_vscnt s_waitcnt_vmcnt s_waitcnt_expcnt s_waitcnt_lgkmcnt s_waitcnt_depctr "
        "s_wait_idle "
        "s_wait_loadcnt s_wait_storecnt s_wait_samplecnt s_wait_bvhcnt s_wait_expcnt s_wait_dscnt "
        "s_wait_kmcnt "
        "s_wait_loadcnt_dscnt s_wait_storecnt_dscnt s_wait_alu s_wait_event",
        nothing);
    set.custom(
        "buffer_wbinvl1 buffer_wbinvl1_vol buffer_wbl2 buffer_invl2 buffer_inv buffer_gl0_inv buffer_gl1_inv "
        "global_inv global_wb global_wbinv s_dcache_inv s_dcache_inv_vol s_dcache_wb s_dcache_wb_vol "
        "s_gl1_inv "
        "s_icache_inv",
        nothing);
    set.custom(
        "s_nop v_nop ds_nop v_pipeflush s_clause s_delay_alu s_setprio s_wakeup s_inst_prefetch "
        "s_set_inst_prefetch_distance s_prefetch_inst s_prefetch_inst_pc_rel s_prefetch_data "
        "s_prefetch_data_pc_rel "
        "s_buffer_prefetch_data s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm s_version",
        nothing);
}

}  // namespace

const Step* jump(Wave& wave, const Site& from, Address target) {
    const Entry& entry = entry_at(wave, from, target);
    wave.instruction_balance += i64(from.position) + 1 - entry.site->position;
    return go_on_or_yield(wave, entry);
}

Handler branch_handler(bool when_set) { return when_set ? run_branch<true> : run_branch<false>; }

std::array<ScalarRegister, 2> branch_condition(const Step* step) {
    return std::to_array(StepWith<Link>::of(step).tested);
}

void emit_link(Translator& t, Address target, u32 position) {
    t.emit(run_link, Link{nullptr, &t.site(), target, position, {}, false});
    t.end_run();
}

void emit_wait_for_turn(Translator& t) {
    t.emit(run_wait_for_turn, &t.site());
    t.begin_effects();
}

std::string hexadecimal(u64 value) {
    char digits[16];
    return "0x" + std::string(digits, std::to_chars(digits, std::end(digits), value, 16).ptr);
}

void define_control(InstructionSet& set) {
    define_jumps(set);
    define_waits(set);
    define_endings(set);
    define_no_operations(set);
}

}  // namespace gfxsim
