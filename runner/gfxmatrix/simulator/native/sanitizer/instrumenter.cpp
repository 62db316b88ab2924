#include "instrumenter.h"

#include "checks.h"
#include "listing.h"
#include "state.h"

namespace gfxsim::sanitizer {
namespace {

void emit_wait(Translator& t, Wait wait) {
    const Counter of_stores = t.family() < Family::gfx10 ? vector_loads : vector_stores;
    for (const Counter counter : {vector_loads, vector_stores, lds_accesses, scalar_loads}) {
        const u8 left = wait.left[counter];
        if (counter == of_stores && left == 0) {
            t.emit([counter](Wave& wave) {
                WaveState& state = state_of(wave);
                state.order.waited_for_stores(state.counters.wait(counter, 0));
            });
        } else if (left != Wait::any) {
            t.emit([=](Wave& wave) { state_of(wave).counters.wait(counter, left); });
        }
    }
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
        state.order.meet_grid(state.workgroup->launch->grid_barriers[wave.workgroup->grid_barrier->phase % 2],
                              state.workgroup->launch->records->releases);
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

void Instrumenter::Stretch::add(const RegisterSet& registers) {
    for (u8 index = 0; index < RegisterSet::word_count; ++index) {
        if (!registers.words[index]) continue;
        const unsigned word = unsigned(std::find(indices, indices + words, index) - indices);
        if (word == words) indices[words] = index, masks[words++] = 0;
        masks[word] |= registers.words[index];
    }
}

const Step* Instrumenter::Stretch::run(Wave& wave, const Step* step) {
    Stretch& stretch = *StepWith<Stretch*>::of(step);
    const WaveState& state = state_of(wave);
    u64 found = 0;
    for (unsigned word = 0; word < stretch.words; ++word) {
        const unsigned index = stretch.indices[word];
        found |=
            (state.counters.pending.words[index] | state.undefined.any.words[index]) & stretch.masks[word];
    }
    return found ? stretch.run_closely(wave, step) : StepWith<Stretch*>::go_on(wave, step);
}

[[gnu::noinline]] const Step* Instrumenter::Stretch::run_closely(Wave& wave, const Step* step) {
    for (std::size_t index = 0; index < members.size(); ++index) {
        auto& [site, inspection] = members[index];
        if (!inspection) inspection = &instrumenter->inspection_of(wave, *site);
        inspection->inspect(wave);
        if (index < replayed) inspection->execute(wave);
    }
    return reinterpret_cast<const Step*>(reinterpret_cast<const std::byte*>(step) + (end - begin));
}

void Instrumenter::watch_registers(Translator& t, const Effects& effects) {
    const Role role = role_of(effects);
    const std::size_t begin = begin_of_steps(t), own_bytes = end_of_steps(t) - begin;
    // Behind a wait for its turn, an instruction's steps do not begin where the stretch ends.
    Stretch* stretch = open_ && open_->end == begin ? open_ : nullptr;
    has_joined_ = stretch && role != Role::accesses && role != Role::shuffles && role != Role::other;
    open_ = nullptr;
    if (!has_joined_) {
        if (effects.registers.empty()) return;
        stretch = &stretches_.emplace(t.site().pc, Stretch{})->second;
        stretch->instrumenter = this;
        stretch->begin = begin;
        stretch->end = begin + sizeof(StepWith<Stretch*>);
        t.emit(Stretch::run, stretch);
    }
    if (!effects.registers.empty() || own_bytes) {
        stretch->members.push_back({&t.site()});
        stretch->add(Inspection::registers_of(t, effects));
    }
    if (role != Role::computes) return;
    stretch->replayed = stretch->members.size();
    stretch->end += own_bytes;
    open_ = stretch;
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
    open_ = nullptr;
    stretches_.erase(stretches_.lower_bound(begin), stretches_.lower_bound(end));
    accesses_.erase(accesses_.lower_bound(begin), accesses_.lower_bound(end));
    inspections_.erase(inspections_.lower_bound(begin), inspections_.lower_bound(end));
}

}  // namespace gfxsim::sanitizer
