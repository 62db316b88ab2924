#include "instrumenter.h"

#include "checks.h"
#include "listing.h"
#include "state.h"

namespace gfxsim::sanitizer {
namespace {

// Nearly every instruction has this step, so it tests only the words of a RegisterSet that matter to it.
template <unsigned words>
struct RegisterWatch {
    u64 masks[words];
    u8 indices[words];
    const Site* site;
    Instrumenter* instrumenter;
    mutable const Inspection* inspection;

    [[gnu::noinline]] static const Step* inspect(Wave& wave, const Step* step) {
        const RegisterWatch& watch = StepWith<RegisterWatch>::of(step);
        if (!watch.inspection) watch.inspection = &watch.instrumenter->inspection_of(wave, *watch.site);
        watch.inspection->run(wave);
        return StepWith<RegisterWatch>::go_on(wave, step);
    }

    static const Step* run(Wave& wave, const Step* step) {
        const RegisterWatch& watch = StepWith<RegisterWatch>::of(step);
        const WaveState& state = state_of(wave);
        u64 found = 0;
        for (unsigned word = 0; word < words; ++word) {
            const unsigned index = watch.indices[word];
            found |=
                (state.counters.pending.words[index] | state.undefined.any.words[index]) & watch.masks[word];
        }
        return found ? inspect(wave, step) : StepWith<RegisterWatch>::go_on(wave, step);
    }

    static void emit(Translator& t, const RegisterSet& registers, Instrumenter* instrumenter) {
        RegisterWatch watch{{}, {}, &t.site(), instrumenter, nullptr};
        for (unsigned index = 0, word = 0; index < RegisterSet::word_count; ++index) {
            if (!registers.words[index]) continue;
            watch.masks[word] = registers.words[index];
            watch.indices[word++] = u8(index);
        }
        t.emit(run, watch);
    }
};

void emit_wait(Translator& t, Wait wait) {
    t.emit([wait, of_stores = t.family() < Family::gfx10 ? vector_loads : vector_stores](Wave& wave) {
        WaveState& state = state_of(wave);
        for (unsigned counter = 0; counter < counter_count; ++counter) {
            if (wait.left[counter] == Wait::any) continue;
            const Counters::Completed completed = state.counters.wait(Counter(counter), wait.left[counter]);
            if (counter == of_stores && wait.left[counter] == 0) state.order.waited_for_stores(completed);
        }
    });
}

void emit_issue(Translator& t, Counter counter, const Effects& effects) {
    const auto written = std::ranges::find(effects.registers, true, &RegisterUse::written);
    const RegisterRange result =
        written == effects.registers.end() ? RegisterRange{} : RegisterRange(*written);
    t.emit([=, site = &t.site()](Wave& wave) {
        state_of(wave).counters.issue(counter, {site, result, forever, false});
    });
}

void watch_barriers(Translator& t, std::string_view name) {
    if (name == "s_endpgm") t.emit([](Wave& wave) { state_of(wave).order.end(); });
    if (name == "s_barrier" || name.starts_with("s_barrier_signal"))
        t.emit([](Wave& wave) { state_of(wave).order.arrive(); });
    if (name == "s_barrier" || name == "s_barrier_wait") {
        t.emit([](Wave& wave) {
            WaveState& state = state_of(wave);
            if (const LocalClock* common = state.order.await_barrier())
                state.workgroup->lds_races.settle(*common);
        });
    }
    if (name != "ds_gws_barrier") return;
    t.emit([](Wave& wave) {
        WaveState& state = state_of(wave);
        state.order.meet_grid(
            state.workgroup->launch->grid_barriers[wave.workgroup->grid_barrier->phase % 2]);
    });
}

void watch_caches(Translator& t, const Effects& effects, std::string_view name) {
    const Scope named = scope_in(t.site().text, t.family());
    if (name == "buffer_wbl2") t.emit([](Wave& wave) { state_of(wave).order.write_back(); });
    if (name == "buffer_wbl2" || name == "global_inv") emit_issue(t, vector_loads, effects);
    if (name.starts_with("global_wb")) emit_issue(t, vector_stores, effects);
    if (!starts_with_any(name,
                         "buffer_wbinvl1 buffer_inv buffer_gl0_inv buffer_gl1_inv global_inv global_wbinv"))
        return;
    const Scope scope =
        starts_with_any(name, "buffer_wbinvl1 buffer_invl2 buffer_gl1_inv") ? Scope::device : named;
    t.emit([scope](Wave& wave) { state_of(wave).order.invalidate(scope); });
}

}  // namespace

void Instrumenter::instrument(Translator& t, const Effects& effects) {
    if (is_inspecting_) {
        inspected_ = &inspections_.emplace(t.site().pc, Inspection(t, effects))->second;
        return;
    }
    watch_registers(t, effects);
    const std::string_view name = effects.parts[0].name;
    if (name.starts_with("v_")) return;
    if (!effects.accesses.empty()) return watch_accesses(t, effects);
    if (const std::optional<Wait> wait = wait_in(effects.parts[0], t.site(), t.family()))
        return emit_wait(t, *wait);
    watch_barriers(t, name);
    if (name.starts_with("ds_")) return emit_issue(t, lds_accesses, effects);
    if (name.starts_with("s_mem") || name.starts_with("s_sendmsg_rtn"))
        return emit_issue(t, scalar_loads, effects);
    if (!name.starts_with("s_")) watch_caches(t, effects, name);
}

void Instrumenter::watch_registers(Translator& t, const Effects& effects) {
    const RegisterSet registers = Inspection::registers_of(t, effects);
    switch (std::ranges::count_if(registers.words, [](u64 word) { return word != 0; })) {
        case 0:
            return;
        case 1:
            return RegisterWatch<1>::emit(t, registers, this);
        case 2:
            return RegisterWatch<2>::emit(t, registers, this);
        case 3:
        case 4:
            return RegisterWatch<4>::emit(t, registers, this);
        default:
            return RegisterWatch<RegisterSet::word_count>::emit(t, registers, this);
    }
}

void Instrumenter::watch_accesses(Translator& t, const Effects& effects) {
    for (const Access& access : effects.accesses) {
        const WatchedAccess* watched =
            &accesses_.emplace(t.site().pc, WatchedAccess(access, t, effects))->second;
        // A load into LDS counts as a load alone, and has not yet worked out where its lanes go.
        const bool ends_in_lds = access.segment != effects.accesses[0].segment;
        if (ends_in_lds) emit_lds_addresses(t, access.low, access.bytes);
        const bool is_last = &access == &effects.accesses.back() && !ends_in_lds;
        t.emit([=](Wave& wave) { check_access(wave, *watched, is_last); });
    }
}

const Inspection& Instrumenter::inspection_of(const Wave& wave, const Site& site) {
    is_inspecting_ = true;
    std::vector<u64> steps = translate_alone(*wave.program, wave.mode, site);
    is_inspecting_ = false;
    inspected_->steps = std::move(steps);
    return *inspected_;
}

void Instrumenter::forget(Address begin, Address end) {
    accesses_.erase(accesses_.lower_bound(begin), accesses_.lower_bound(end));
    inspections_.erase(inspections_.lower_bound(begin), inspections_.lower_bound(end));
}

}  // namespace gfxsim::sanitizer
