#include "workgroup.h"

#include <algorithm>

#include "control.h"
#include "observer.h"

namespace gfxsim {
namespace {

using State = Wave::State;

// In instructions.
constexpr i64 wave_slice = 8'000;
constexpr i64 turn_slice = 250;
constexpr u64 workgroup_slice = 64'000;

// LDS starts with junk, as on a GPU, but always with the same.
constexpr int lds_junk = 0xcd;
// Above this, it is cheaper to give scratch's pages back than to clear them.
constexpr std::size_t largest_cleared_scratch = 256 << 10;

std::vector<u32> lane_ids(Dim3 size) {
    std::vector<u32> ids;
    for (u32 z = 0; z < size[2]; ++z) {
        for (u32 y = 0; y < size[1]; ++y) {
            for (u32 x = 0; x < size[0]; ++x) ids.push_back(x | y << 10 | z << 20);
        }
    }
    ids.resize(ids.size() + max_wave_size);  // For the last wave's idle lanes.
    return ids;
}

i64 instructions_of(const Wave& wave) { return wave.instruction_balance + wave.site->position; }

}  // namespace

Grid::Grid(const Dispatch& dispatch, const KernelDescriptor& kernel, Program& program,
           const AddressSpace& memory, u64 seed)
    : dispatch(dispatch),
      kernel(kernel),
      program(program),
      memory(memory),
      seed(seed),
      scalars(kernel.shared_scalars(dispatch)),
      ids(lane_ids(dispatch.workgroup_size)) {
    for (unsigned axis = 0; axis < 3; ++axis) {
        const u64 size = dispatch.workgroup_size[axis];
        workgroups[axis] = size ? u32((dispatch.work_items[axis] + size - 1) / size) : 0;
    }
}

void Workgroup::start(Grid& grid, u64 its_number) {
    const KernelDescriptor& kernel = grid.kernel;
    number = its_number;
    seed_ = grid.seed;
    grid_barrier = &grid.grid_barrier;
    fault.reset();
    Dim3 size;
    for (unsigned axis = 0; axis < 3; ++axis) {
        id_[axis] = u32(its_number % grid.workgroups[axis]);
        its_number /= grid.workgroups[axis];
        const u32 whole = grid.dispatch.workgroup_size[axis];
        size[axis] = std::min(whole, grid.dispatch.work_items[axis] - id_[axis] * whole);
    }
    const std::vector<u32> partial_ids =
        size == grid.dispatch.workgroup_size ? std::vector<u32>{} : lane_ids(size);
    const u32* ids = (partial_ids.empty() ? grid.ids : partial_ids).data();
    const u32 lanes = size[0] * size[1] * size[2], wave_size = kernel.wave_size();
    const u32 wave_count = (lanes + wave_size - 1) / wave_size;
    const u32 lds_bytes = kernel.lds_bytes(grid.dispatch.dynamic_lds_bytes),
              scratch_bytes = kernel.scratch_bytes();

    barrier = Barrier(wave_count);
    waves_.clear();
    const Entry* entry = grid.program.find(kernel.entry(), kernel.mode());
    if (!entry) {
        fault =
            Fault{Fault::Kind::illegal, "starts where there is no code", "", {kernel.entry(), id_, 0}, {}};
        return;
    }
    provide_memory(lds_bytes, std::size_t(scratch_bytes) * wave_size * wave_count);
    for (u32 index = 0; index < wave_count; ++index) {
        if (index == storage_.size()) storage_.push_back(std::make_unique_for_overwrite<Wave>());
        Wave& wave = *waves_.emplace_back(storage_[index].get());
        std::ranges::copy(grid.scalars, wave.scalars);
        wave.set_pair(sgpr::exec, ~u64(0) >> (64 - std::min(wave_size, lanes - index * wave_size)));
        wave.size = wave_size;
        wave.mode = entry->mode;
        wave.to_constants =
            reinterpret_cast<u64>(grid.program.constants_end()) - reinterpret_cast<u64>(&wave);
        wave.instruction_balance = -i64(entry->site->position);
        wave.resume = entry->step;
        wave.site = entry->site;
        wave.state = State::ready;
        wave.has_turn = false;
        wave.index = index;
        wave.barrier_phase = 0;
        wave.workgroup = this;
        wave.program = &grid.program;
        wave.memory = &grid.memory;
        wave.lds = lds_.data();
        wave.lds_bytes = lds_bytes;
        wave.scratch_bytes = scratch_bytes;
        wave.scratch = scratch_bytes ? reinterpret_cast<u32*>(scratch_->data()) +
                                           std::size_t(index) * wave_size * (scratch_bytes / 4)
                                     : nullptr;
        kernel.start(wave, id_, wave_count, ids + index * wave_size);
    }
    for (u32 index = 1; seed_ && index < wave_count; ++index) {
        std::swap(waves_[index], waves_[scrambled(seed_, number * wave_count + index) % (index + 1)]);
    }
    if (Observer* observer = grid.program.observer()) observer->started(*this);
}

void Workgroup::provide_memory(u32 lds_bytes, std::size_t scratch_bytes) {
    if (lds_.size() < lds_bytes) lds_.resize(lds_bytes);
    if (lds_bytes) std::memset(lds_.data(), lds_junk, lds_bytes);
    if (scratch_bytes == 0) return;
    if (!scratch_ || scratch_->size() < scratch_bytes) {
        scratch_ = std::make_unique<Pages>(scratch_bytes);
    } else if (scratch_bytes > largest_cleared_scratch) {
        scratch_->discard();
    } else {
        std::memset(scratch_->data(), 0, scratch_bytes);
    }
}

void Workgroup::run(Wave& wave, i64 slice) {
    const i64 before = instructions_of(wave);
    wave.instruction_limit = before + slice;
    wave.clock_offset = i64(clock) - before;
    try {
        for (const Step* step = wave.resume; step;) step = step->run(wave, step);
    } catch (WaveFault& thrown) {
        wave.site = thrown.site;
        fault = Fault{thrown.kind,
                      std::move(thrown.message),
                      thrown.site->text,
                      {thrown.site->pc, id_, wave.index},
                      thrown.lane};
    }
    instructions += u64(instructions_of(wave) - before) + (wave.state == State::ended);
    clock = ticks(wave, *wave.site);
    if (wave.state != State::ended) return;
    barrier.leave(wave);
    if (Observer* observer = wave.program->observer(); observer && has_ended()) observer->ended(*this);
}

bool Workgroup::can_run(const Wave& wave) const {
    return wave.state == State::ready || (wave.state == State::at_barrier && !barrier.holds(wave));
}

void Workgroup::run_apart(u64 now) {
    clock = now;
    for (Wave* wave : waves_) {
        if (wave->state == State::sleeping) wave->state = State::ready;
    }
    for (bool goes_on = true; goes_on && !fault && !has_ended() && instructions < workgroup_slice;) {
        for (Wave* wave : waves_) {
            if (!fault && can_run(*wave)) run(*wave, wave_slice);
            goes_on &= wave->state != State::communicating && wave->state != State::sleeping;
        }
    }
}

void Workgroup::take_turn() {
    for (Wave* wave : waves_) {
        if (fault || wave->state != State::communicating) continue;
        wave->has_turn = true;
        run(*wave, turn_slice);
        wave->has_turn = false;
    }
}

bool Workgroup::only_waits() const {
    return std::ranges::none_of(waves_, [&](const Wave* wave) { return can_run(*wave); });
}

void Workgroup::describe(std::vector<WaveStatus>& statuses) const {
    using Activity = WaveStatus::Activity;
    for (const Wave* wave : waves_) {
        if (wave->state == State::ended) continue;
        const bool is_held = wave->state == State::at_barrier && barrier.holds(*wave);
        const bool sleeps = wave->state == State::sleeping;
        statuses.push_back({{wave->site->pc, id_, wave->index},
                            is_held  ? Activity::at_barrier
                            : sleeps ? Activity::sleeping
                                     : Activity::running});
    }
}

}  // namespace gfxsim
